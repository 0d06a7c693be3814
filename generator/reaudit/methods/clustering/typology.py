"""Ecotypes: named groups of samples, with their markers and how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, require_choice, unknown
from reaudit.methods.clustering.agreement import adjusted_rand, matched_share
from reaudit.methods.clustering.choice import choose_k
from reaudit.methods.clustering.clustering import BASE_METHODS, METHODS, Clustering, Fit
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.clustering.projection import Projection, project
from reaudit.methods.design.alignment import Columns, align, with_abundances
from reaudit.methods.repeats import repeat, single_threaded
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.transforms import proportions

MOST_GROUPS = 50
_OTHER_SEEDS = 3
_MARKERS = 8


@dataclass(frozen=True)
class Ecotypes:
    """The result of `ecotypes`. Pass it to `differential_abundance` as `within`.

    Attributes:
        k: The number of groups; 1 means that no clusters were found.
        groups: Per group, its samples, subjects and leading marker.
        markers: Per group and feature, the mean proportion inside and outside the group.
        agreement: With each other method, the adjusted Rand index and the matched share.
        seed_ari: The mean adjusted Rand index against the same method under other seeds.
        k_choice: The scores of each candidate k, where k was chosen.
        left_out: Dropped samples, counted by reason.
    """

    k: int
    groups: pd.DataFrame
    markers: pd.DataFrame
    agreement: pd.DataFrame
    seed_ari: float
    k_choice: pd.DataFrame | None
    left_out: Mapping[str, int]
    grouping: Grouping
    fit: Fit

    @property
    def labels(self) -> pd.Series:
        """Each sample's group."""
        return self.grouping.labels

    @property
    def sizes(self) -> pd.Series:
        """Samples per group."""
        return self.groups["n_samples"]

    def project(self, table: pd.DataFrame, aliases: Mapping[str, str] | None = None) -> Projection:
        """Assign another table's samples, matching features by name."""
        return project(self.grouping, self.fit, table, aliases)


def ecotypes(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    method: str = "lda",
    k: int | Sequence[int] = 4,
    subject: Columns = None,
    names: Mapping[str, str] | None = None,
    starts: int = 10,
    components: int = 10,
    seed: int = 0,
) -> Ecotypes:
    """Cluster samples into ecotypes, named E1, E2, ... from the largest down.

    Args:
        table: Samples × features: counts, proportions, percentages, or gene presence as 0 and 1.
        metadata: One row per sample; needed only for `subject`.
        method: "lda", "gmm", "kmeans", or "consensus" (their majority vote).
        k: The number of groups, or candidates to choose from, such as `range(2, 7)`.
        subject: The metadata columns that say who was sampled.
        names: Group name to marker feature. The name goes to the group richest in the marker.
        starts: Random starts, of which the best is kept.
        components: Principal components for "gmm" and "kmeans".
        seed: Seeds the starts.

    Example:
        >>> from reaudit.methods import simulate_cohorts
        >>> data = simulate_cohorts(ecotypes=3, affected=0)
        >>> ecotypes(data.table, method="kmeans", k=range(2, 6)).k
        3
    """
    require_choice("method", method, METHODS)
    candidates = [int(k)] if isinstance(k, int | np.integer) else list(k)
    if not candidates or not 1 <= min(candidates) <= max(candidates) <= MOST_GROUPS:
        raise InputError(f"k must be between 1 and {MOST_GROUPS}, not {k}", key=("k",))
    data = with_abundances(align(table, metadata, subject))
    values, subjects = data.table.to_numpy(dtype=float), pd.factorize(data.subjects, sort=True)[0]
    clustering, k_choice = Clustering(method, max(candidates), starts, components, seed), None
    if len(set(candidates)) > 1:
        chosen, k_choice = choose_k(values, subjects, clustering, candidates)
        clustering = replace(clustering, k=chosen)
    fit = single_threaded(clustering.fit, values)

    shares = pd.DataFrame(proportions(values), data.table.index, data.table.columns)
    labels = pd.Series(fit.labels, data.table.index, name="group")
    labels = labels.map(_group_names(shares, labels, names or {}))
    markers = _markers(shares, labels)
    groups = data.subjects.groupby(labels).agg(n_samples="size", n_subjects="nunique")
    groups["marker"] = markers.reset_index("feature").query("rank == 1")["feature"]

    others = [other for other in BASE_METHODS if other != method]
    jobs = [replace(clustering, method=other) for other in others]
    jobs += [replace(clustering, seed=seed + 1 + i) for i in range(_OTHER_SEEDS)]
    refits = repeat(partial(_labels, values), jobs, "other methods and seeds")
    agreement = pd.DataFrame(
        [_agreement(fit.labels, refit, seed) for refit in refits[: len(others)]],
        index=pd.Index(others, name="method"),
    )
    return Ecotypes(
        k=len(groups),
        groups=groups,
        markers=markers,
        agreement=agreement,
        seed_ari=float(np.mean([adjusted_rand(fit.labels, r) for r in refits[len(others) :]])),
        k_choice=k_choice,
        left_out=data.left_out,
        grouping=Grouping(
            labels, data.table, clustering, () if k_choice is None else tuple(candidates)
        ),
        fit=fit,
    )


def _labels(values: np.ndarray, clustering: Clustering) -> np.ndarray:
    return clustering.fit(values).labels


def _agreement(first: np.ndarray, second: np.ndarray, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    chance = np.mean([matched_share(first, rng.permutation(second)) for _ in range(100)])
    return {
        "ari": adjusted_rand(first, second),
        "ari_chance": 0.0,
        "share": matched_share(first, second),
        "share_chance": float(chance),
    }


def _group_names(
    shares: pd.DataFrame, labels: pd.Series, names: Mapping[str, str]
) -> dict[int, str]:
    by_size = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    means = shares.groupby(labels).mean()
    named: dict[int, str] = {}
    for name, marker in names.items():
        if marker not in means:
            raise InputError(unknown("feature", marker, means), key=("names", name))
        ranked = means[marker].sort_values(ascending=False)
        if len(ranked) > 1 and ranked.iloc[0] <= 2 * ranked.iloc[1]:
            raise AnalysisError(
                f'the name "{name}" is ambiguous: {marker} is not twice as abundant in one group '
                f"({ranked.iloc[0]:.2%}) as in the next ({ranked.iloc[1]:.2%})"
            )
        if (group := ranked.index[0]) in named:
            raise AnalysisError(f'the names "{named[group]}" and "{name}" point to the same group')
        named[group] = name
    spare = (f"E{i}" for i in range(1, 2 * MOST_GROUPS) if f"E{i}" not in names)
    return {group: named.get(group) or next(spare) for group in by_size}


def _markers(shares: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """The features whose mean proportion is furthest above their mean in the other samples."""
    tables = {}
    for group, members in shares.groupby(labels):
        rest = ratio(
            (shares.sum() - members.sum()).to_numpy(), np.array(len(shares) - len(members))
        )
        table = pd.DataFrame({"inside": members.mean(), "outside": rest})
        excess = table.inside - table.outside.fillna(0)
        top = table.loc[excess.nlargest(_MARKERS).index]
        tables[group] = top.assign(rank=range(1, len(top) + 1))
    return pd.concat(tables, names=["group", "feature"])
