"""Designs for testing inside groups that may have been built from the tested data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reaudit.errors import AnalysisError
from reaudit.methods.contrasts.cells import pool
from reaudit.methods.contrasts.comparison import Comparison, Slot
from reaudit.methods.contrasts.estimators import COLUMNS, difference_p
from reaudit.methods.groups.agreement import adjusted_rand
from reaudit.methods.groups.grouping import Grouping
from reaudit.methods.inference import q_values, ratio, two_sided_p
from reaudit.methods.repeats import repeat
from reaudit.methods.scales import nonzero_logs, proportions, size_factors

STRATA = ("guarded", "outcome_blind", "held_out", "as_given")
EFFECT, LOW, HIGH, P, P_EQUIVALENCE = range(5)


@dataclass(frozen=True)
class Tested:
    """Results inside groups.

    `columns` is COLUMNS × groups × features, missing where a group could not be tested.
    `differs` is the p-value that a feature's effect differs between groups. `slots` has the
    subjects under each set of labels that was used, and `refit_ari` how like the declared labels
    the refitted ones are.
    """

    columns: np.ndarray
    differs: np.ndarray
    slots: dict[str, list[Slot]]
    refit_ari: float | None = None


def run_design(
    strata: str, comparison: Comparison, grouping: Grouping, folds: int = 5
) -> tuple[Tested, Tested | None]:
    """A design's result and, for "guarded", the outcome-blind half of it."""
    if strata == "guarded":
        blind = outcome_blind(comparison, grouping)
        return guarded(as_given(comparison, grouping), blind), blind
    if strata == "held_out":
        return held_out(comparison, grouping, folds), None
    return (as_given if strata == "as_given" else outcome_blind)(comparison, grouping), None


def run_in_groups(
    comparison: Comparison,
    grouping: Grouping,
    codes: np.ndarray,
    name: str,
    features: np.ndarray | slice = slice(None),
) -> Tested:
    """Test inside the groups that `codes` gives to the samples of `grouping`."""
    rows = grouping.labels.index.get_indexer(comparison.samples)
    slots = comparison.slots(np.where(rows >= 0, codes[rows], -1))
    estimates = comparison.estimates(slots, features)
    m = len(comparison.features[features])
    columns = np.full((len(COLUMNS), len(grouping.names), m), np.nan)
    for group, estimate in estimates.items():
        columns[:, group] = estimate.columns
    differs = difference_p(list(estimates.values())) if len(estimates) > 1 else np.full(m, np.nan)
    labelled = codes >= 0
    refitted = codes is not grouping.codes
    ari = adjusted_rand(codes[labelled], grouping.codes[labelled]) if refitted else None
    return Tested(columns, differs, {name: slots}, ari)


def as_given(comparison: Comparison, grouping: Grouping) -> Tested:
    return run_in_groups(comparison, grouping, grouping.codes, "as_given")


def outcome_blind(comparison: Comparison, grouping: Grouping) -> Tested:
    codes = grouping.refit(blinded(comparison, grouping))
    return run_in_groups(comparison, grouping, codes, "outcome_blind")


def guarded(given: Tested, blind: Tested) -> Tested:
    """The weaker of two results: the larger p (1 if the signs differ), and both intervals."""
    a, b = given.columns, blind.columns
    columns = np.where(a[P] >= b[P], a, b)
    columns[LOW], columns[HIGH] = np.minimum(a[LOW], b[LOW]), np.maximum(a[HIGH], b[HIGH])
    columns[P] = np.where(a[EFFECT] * b[EFFECT] > 0, columns[P], 1)
    columns[P_EQUIVALENCE] = np.maximum(a[P_EQUIVALENCE], b[P_EQUIVALENCE])
    columns[:, np.isnan(a[P] + b[P])] = np.nan
    differs = np.maximum(given.differs, blind.differs)
    return Tested(columns, differs, given.slots | blind.slots, blind.refit_ari)


def held_out(comparison: Comparison, grouping: Grouping, folds: int) -> Tested:
    """Test each fold of features inside groups fitted on the other folds."""
    m = len(comparison.features)
    order = np.random.default_rng(comparison.settings.seed).permutation(m)
    parts = [np.sort(part) for part in np.array_split(order, min(folds, m))]
    tested = repeat(partial(without_features, comparison, grouping), parts, "held-out folds")
    back = np.argsort(np.concatenate(parts))
    return Tested(
        np.concatenate([fold.columns for fold in tested], axis=2)[:, :, back],
        np.concatenate([fold.differs for fold in tested])[back],
        {f"fold {i}": fold.slots["held_out"] for i, fold in enumerate(tested, start=1)},
        float(np.mean([fold.refit_ari or 0 for fold in tested])),
    )


def without_features(comparison: Comparison, grouping: Grouping, features: np.ndarray) -> Tested:
    """Refit the groups without some features, and test just those."""
    assert grouping.table is not None
    kept = ~grouping.table.columns.isin(comparison.features[features])
    codes = grouping.refit(grouping.values[:, kept])
    return run_in_groups(comparison, grouping, codes, "held_out", features)


def blinded(comparison: Comparison, grouping: Grouping) -> np.ndarray:
    """The clustered table, with what the outcome does to it taken out.

    Each feature's within-study difference among non-zero values is divided out of the cases,
    and features whose presence differs between the arms are dropped.
    """
    rows = grouping.labels.index.get_indexer(comparison.samples)
    # Every study with two subjects in each arm says something about the effect.
    lenient = replace(comparison, settings=replace(comparison.settings, min_subjects=2))
    slots = [slot for slot in lenient.slots(np.where(rows >= 0, 0, -1)) if not slot.excluded]
    values = proportions(grouping.values)
    if not slots:
        return values
    present = (values[rows] > 0).astype(float)
    logs = np.nan_to_num(nonzero_logs(values[rows] / size_factors(values[rows])[:, None]))
    values[rows[comparison.case & (rows >= 0)]] /= np.exp(_nonzero_effect(slots, logs, present))
    presence = pool([replace(slot.design, values=slot.average @ present) for slot in slots])
    p = two_sided_p(ratio(presence.effect, presence.se, otherwise=0), presence.df)
    kept = q_values(p) >= 0.05
    if kept.sum() < 2:
        raise AnalysisError("nearly every feature's presence differs, so no blind groups exist")
    return values[:, kept]


def _nonzero_effect(slots: Sequence[Slot], logs: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The pooled difference in mean log abundance, among the subjects who carry each feature."""
    top, total = np.zeros(logs.shape[1]), np.zeros(logs.shape[1])
    for slot in slots:
        seen = slot.average @ present
        means, case = ratio(slot.average @ logs, seen, otherwise=0), slot.design.case
        n1, n0 = (seen[case] > 0).sum(axis=0), (seen[~case] > 0).sum(axis=0)
        top += ratio(n0 * means[case].sum(axis=0) - n1 * means[~case].sum(axis=0), n1 + n0, 0)
        total += ratio(n1 * n0, n1 + n0, otherwise=0)
    return ratio(top, total, otherwise=0)
