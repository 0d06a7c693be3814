"""Carrier abundance against community trait scores, without the taxa that feed both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, listed, under
from reaudit.methods.association.correlation import correlate
from reaudit.methods.association.units import Units, group_means, units
from reaudit.methods.design.alignment import Columns, align, with_abundances
from reaudit.methods.design.shuffles import Shuffles
from reaudit.methods.pangenome import cohort
from reaudit.methods.pangenome.genes import numeric
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.inference import draws_needed, permutation_p, q_values
from reaudit.methods.stats.ranks import correlations, ranked
from reaudit.methods.stats.transforms import proportions
from reaudit.readers.names import match_features

_CELLS_AT_ONCE = 2_000_000
_TIE = 1e-10


@dataclass(frozen=True)
class Coupling:
    """The result of `coupling`.

    Attributes:
        traits: Per trait: `rho` without carriers, with its interval over samples; `p_samples` and
            `p_taxa`; `p`, the larger; `q`; `shared`, by which the usual rho is higher; and
            `coverage`, the mean share of a sample that lies in the taxa scored.
        naive: Per trait: the usual `rho`, `p` and `q`; `rho_without_carriers`, which is not yet
            renormalised; and `n_shared`, the carriers that feed both scores.
        carriers, absent: The carriers that the table has, and those that it lacks.
        shared: The carriers that have a trait, and so feed both of the usual scores.
    """

    n: int
    traits: pd.DataFrame
    naive: pd.DataFrame
    carriers: list[str]
    absent: list[str]
    shared: list[str]
    n_matched: int
    permutations: int
    samples: pd.Index
    left_out: Mapping[str, int]


def coupling(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    carriers: Sequence[str],
    traits: pd.DataFrame,
    aliases: Mapping[str, str] | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    permutations: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> Coupling:
    """Correlate the carriers' share of each sample with the mean trait of its other taxa.

    Args:
        table: Samples × taxa, as counts or proportions.
        metadata: One row per sample, for the design's columns.
        carriers: The taxa whose summed abundance is one score.
        traits: Taxa × traits. A taxon with no value is left out of that trait's score.
        aliases: Other spellings of taxa.
        subject, study, block: The design's columns.
        permutations: By default 999; never under 2 × traits / alpha.
        alpha: The false discovery rate that the permutations must be enough for.
        seed: Seeds the permutations.

    Example:
        >>> from reaudit.methods.simulators.communities import simulate_communities
        >>> data = simulate_communities(coupling=0.8, traits=1)
        >>> found = coupling(
        ...     data.table,
        ...     carriers=data.companions["carriers"].table.index,
        ...     traits=data.companions["traits"].table,
        ... )
        >>> found.traits["p"].item() < 0.05
        True
    """
    data = with_abundances(align(table, metadata, subject, study))
    taxa, wanted = data.table.columns, sorted(set(carriers))
    found = match_features(wanted, taxa, aliases)
    if not found:
        raise InputError(
            f"none of the carriers {listed(wanted, 5)} is among the taxa {listed(taxa, 5)}",
            key=("carriers",),
        )
    with under("traits"):
        numeric(traits)
        matches = match_features(traits.index, taxa, aliases)
        if len(matches) < 5:
            raise InputError(
                f"only {len(matches)} taxa have traits. The traits' rows are "
                f"{listed(traits.index, 3)}, and the taxa are {listed(taxa, 3)}"
            )
    values = traits.loc[list(matches)].rename(index=matches).reindex(taxa).sort_index(axis=1)
    carrier, shares = taxa.isin(found.values()), proportions(data.table.to_numpy(dtype=float))
    used = units(shares, data.metadata, subject, study, block)
    shares = shares if used.kept.all() else shares[used.kept]
    draws = max(permutations or 999, draws_needed(values.shape[1], alpha))

    def test(name: str) -> tuple[dict[str, float], dict[str, float]]:
        trait = values[name].to_numpy(dtype=float)
        rng = cohort.generator(seed, str(name))
        return _sound(used, carrier, trait, draws, rng), _usual(shares, carrier, trait)

    index = values.columns.rename("trait")
    sound, naive = (
        pd.DataFrame(rows, index) for rows in zip(*repeat(test, index, "traits"), strict=True)
    )
    if naive["rho"].isna().all():
        raise AnalysisError("the carriers' share, or every trait score, is the same in all samples")
    sound = sound.reindex(
        columns=["n", "coverage", "rho", "ci_low", "ci_high", "p_samples", "p_taxa", "p"]
    )
    return Coupling(
        n=len(used.values),
        traits=sound.assign(q=q_values(sound["p"].to_numpy()), shared=naive["rho"] - sound["rho"]),
        naive=naive.assign(q=q_values(naive["p"].to_numpy())),
        carriers=sorted(set(found.values())),
        absent=[name for name in wanted if name not in found],
        shared=list(taxa[carrier & values.notna().any(axis=1)]),
        n_matched=len(matches),
        permutations=draws,
        samples=used.samples,
        left_out={**data.left_out, **used.left_out},
    )


def _usual(shares: np.ndarray, carrier: np.ndarray, trait: np.ndarray) -> dict[str, float]:
    known, load = np.nan_to_num(trait), shares @ carrier
    usual, without = (
        correlate(np.column_stack([load, shares @ weights]), "spearman")
        for weights in (known, known * ~carrier)
    )
    return {
        "rho": usual.r,
        "p": usual.p,
        "rho_without_carriers": without.r,
        "n_shared": int((carrier & ~np.isnan(trait)).sum()),
    }


def _sound(
    used: Units, carrier: np.ndarray, trait: np.ndarray, draws: int, rng: np.random.Generator
) -> dict[str, float]:
    scored = ~carrier & ~np.isnan(trait)
    totals = used.values @ scored
    rows = totals > 0
    weights, load = proportions(used.values[np.ix_(rows, scored)]), (used.values @ carrier)[rows]
    studies, blocks = (
        np.unique(c[rows], return_inverse=True)[1] for c in (used.studies, used.blocks)
    )
    trait = trait[scored]
    ranks = ranked(np.array([load, weights @ trait])).T
    found = correlate(ranks, "spearman", studies, blocks)
    size = {"n": found.n, "coverage": float(totals.mean())}
    if np.isnan(found.r):
        return size

    centred = ranks - group_means(ranks, studies)[studies]
    x, y = np.ascontiguousarray((centred / np.linalg.norm(centred, axis=0)).T)
    over_samples = [y.take(orders) @ x for orders in Shuffles(studies, blocks).batches(rng, draws)]
    over_taxa, each = [], max(1, _CELLS_AT_ONCE // len(x))
    for orders in Shuffles(np.zeros(len(trait), np.intp)).batches(rng, draws):
        for start in range(0, len(orders), each):
            scores = trait.take(orders[start : start + each]) @ weights.T
            over_taxa.append(correlations(ranked(scores), x, studies))
    null = np.abs([np.concatenate(over_samples), np.concatenate(over_taxa)])
    hits = (null >= abs(found.r) - _TIE).sum(axis=1)
    p_samples, p_taxa = permutation_p(hits, draws)
    interval = {"rho": found.r, "ci_low": found.ci_low, "ci_high": found.ci_high}
    return size | interval | {"p_samples": p_samples, "p_taxa": p_taxa, "p": max(p_samples, p_taxa)}
