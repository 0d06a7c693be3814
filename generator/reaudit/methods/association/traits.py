"""Carrier abundance against community trait scores, without the taxa that feed both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, listed, under
from reaudit.methods.association.correlation import correlate
from reaudit.methods.design.alignment import Columns, align, with_abundances
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.design.units import codes, group_means
from reaudit.methods.pangenome.genes import numeric
from reaudit.methods.pangenome.species import generator
from reaudit.methods.parameters import Alpha, Seed, checked
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.inference import draws_needed, q_values, ratio
from reaudit.methods.stats.moments import fisher_z
from reaudit.methods.stats.nulls import critical_value
from reaudit.methods.stats.ranks import correlations, ranked
from reaudit.methods.stats.transforms import proportions
from reaudit.readers.names import match_features

_CELLS_AT_ONCE = 2_000_000
_TIE = 1e-10
_FEWEST_SUBJECTS = 4


@dataclass(frozen=True)
class Coupling:
    """The result of `coupling`.

    Attributes:
        traits: Per trait: `rho` without carriers, with its interval over samples and taxa;
            `p_samples` and `p_taxa`; `p`, the larger; `q`; `shared`, by which the usual rho is higher; and
            `coverage`, the mean share of a sample that lies in the taxa scored.
        naive: Per trait: the usual `rho`, `p` and `q`; `rho_without_carriers`, which is not yet
            renormalised; and `n_shared`, the carriers that feed both scores.
        carriers, absent: The carriers that the table has, and those that it lacks.
        shared: The carriers that have a trait, and so feed both of the usual scores.
        load, scores: Per subject, the carriers' share, and each trait's mean over the other taxa.
    """

    n: int
    traits: pd.DataFrame
    naive: pd.DataFrame
    carriers: list[str]
    absent: list[str]
    shared: list[str]
    n_matched: int
    permutations: int
    family: TestFamily
    design: Design
    load: pd.Series
    scores: pd.DataFrame

    @property
    def samples(self) -> pd.Index:
        return self.design.samples

    @property
    def left_out(self) -> Mapping[str, int]:
        return self.design.left_out


@checked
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
    alpha: Alpha = 0.05,
    seed: Seed = 0,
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
    design = design_of(with_abundances(align(table, metadata, subject, study, block)))
    data = design.data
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
    people = replace(design, block=None)
    subjects, means = design.take(people.units.first_sample), people.unit_values(shares)
    draws = max(permutations or 999, draws_needed(values.shape[1], alpha))

    def test(name: str) -> tuple[dict[str, float], dict[str, float]]:
        trait = values[name].to_numpy(dtype=float)
        rng = generator(seed, str(name))
        return _sound(subjects, means, carrier, trait, draws, rng), _usual(shares, carrier, trait)

    index = values.columns.rename("trait")
    sound, naive = (
        pd.DataFrame(rows, index) for rows in zip(*repeat(test, index, "traits"), strict=True)
    )
    if naive["rho"].isna().all():
        raise AnalysisError("the carriers' share, or every trait score, is the same in all samples")
    sound = sound.reindex(
        columns=["n", "coverage", "rho", "ci_low", "ci_high", "p_samples", "p_taxa", "p"]
    )
    family = TestFamily(sound[["p"]], alpha, max(1 / (draws + 1), design.smallest_p))
    others = values.astype(float).mask(pd.Series(carrier, taxa), axis=0)
    return Coupling(
        n=len(means),
        traits=sound.assign(q=family.table["q"], shared=naive["rho"] - sound["rho"]),
        naive=naive.assign(q=q_values(naive["p"].to_numpy())),
        carriers=sorted(set(found.values())),
        absent=[name for name in wanted if name not in found],
        shared=list(taxa[carrier & values.notna().any(axis=1)]),
        n_matched=len(matches),
        permutations=draws,
        family=family,
        design=design,
        load=pd.Series(means @ carrier, subjects.samples),
        scores=pd.DataFrame(
            ratio(means @ others.fillna(0).to_numpy(), means @ others.notna().to_numpy()),
            subjects.samples,
            index,
        ),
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
    subjects: Design,
    shares: np.ndarray,
    carrier: np.ndarray,
    trait: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> dict[str, float]:
    """`shares` has a row for each of the `subjects`."""
    scored = ~carrier & ~np.isnan(trait)
    totals = shares @ scored
    rows = totals > 0
    size = {"n": int(rows.sum()), "coverage": float(totals.mean())}
    if rows.sum() < _FEWEST_SUBJECTS:
        return size
    weights, load = proportions(shares[np.ix_(rows, scored)]), (shares @ carrier)[rows]
    subjects, trait = subjects.take(rows), trait[scored]
    studies = codes(subjects.study)
    ranks = ranked(np.array([load, weights @ trait]))
    x, y = (row - group_means(row, studies)[studies] for row in ranks)
    if not (x.any() and y.any()):
        return size
    x /= np.linalg.norm(x)
    rho = x @ y / np.linalg.norm(y)

    over_samples = subjects.permutations(draws, rng)
    # Blocks of unequal sizes repeat or lose samples as they trade places, so ranks are taken anew.
    dealt = (ranks[1].take(subjects.donors(orders)) for orders in over_samples)
    samples_null = [correlations(ranked(scores), x, studies) for scores in dealt]
    over_taxa = Permutations(np.zeros(len(trait), np.intp), trait, draws, rng)
    taxa_null, each = [], max(1, _CELLS_AT_ONCE // len(x))
    for orders in over_taxa:
        for start in range(0, len(orders), each):
            scores = trait.take(orders[start : start + each]) @ weights.T
            taxa_null.append(correlations(ranked(scores), x, studies))
    p_values, critical = [], 0.0
    for permutations, batches in ((over_samples, samples_null), (over_taxa, taxa_null)):
        null = np.abs(np.concatenate(batches)) + _TIE
        p_values.append(float(permutations.p_value((null >= abs(rho)).sum())))
        critical = max(critical, float(critical_value(null, permutations.exact)))
    # The margin is what chance gives in the wider null, so zero is excluded just when p ≤ 0.05.
    margin = np.arctanh(critical) if critical < 1 else np.inf
    low, high = np.tanh(fisher_z(rho) + np.array([-margin, margin]))
    tests = {"p_samples": p_values[0], "p_taxa": p_values[1], "p": max(p_values)}
    return size | {"rho": rho, "ci_low": low, "ci_high": high} | tests
