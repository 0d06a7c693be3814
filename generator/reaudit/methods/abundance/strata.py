"""Designs for testing inside groups that may have been built from the tested data."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reaudit.methods.abundance.blinding import Blinding
from reaudit.methods.abundance.cells import Slot
from reaudit.methods.abundance.comparison import Comparison, Features
from reaudit.methods.abundance.estimators import (
    COLUMNS,
    EFFECT,
    HIGH,
    LOW,
    P_EQUIVALENCE,
    P,
    difference_p,
)
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.repeats import repeat
from reaudit.readers.names import match_features

STRATA = ("guarded", "outcome_blind", "held_out", "as_given")


@dataclass(frozen=True)
class Tested:
    """Results inside groups.

    `columns` is COLUMNS × groups × features, missing where a group could not be tested.
    `differs` is the p-value that a feature's effect differs between groups. `slots` has the
    subjects under each set of labels that was used, and `refit_ari` how like the declared labels
    those are.
    """

    columns: np.ndarray
    differs: np.ndarray
    slots: dict[str, list[Slot]]
    refit_ari: float


@dataclass(frozen=True)
class Designs:
    """One comparison inside one set of groups. Each design is computed once, when asked for.

    `draws` overrides the number of permutations, and `differences` adds the test between groups.
    """

    comparison: Comparison
    grouping: Grouping
    folds: int = 5
    draws: int | None = None
    differences: bool = False

    @cached_property
    def as_given(self) -> Tested:
        return self.inside(self.grouping.codes, "as_given")

    @cached_property
    def outcome_blind(self) -> Tested:
        return self.inside(self._blinding.blind(), "outcome_blind")

    @cached_property
    def guarded(self) -> Tested:
        return weaker(self.inside(self._blinding.corrected(), "corrected"), self.outcome_blind)

    @cached_property
    def held_out(self) -> Tested:
        """Each fold of features is tested inside groups fitted on the other folds."""
        m = len(self.comparison.features)
        order = np.random.default_rng(self.comparison.settings.seed).permutation(m)
        parts = [np.sort(part) for part in np.array_split(order, min(self.folds, m))]
        refits = repeat(
            partial(refit_without, self.comparison, self.grouping), parts, "held-out folds"
        )
        tested = [self.inside(codes, f"fold {i + 1}", parts[i]) for i, codes in enumerate(refits)]
        back = np.argsort(np.concatenate(parts))
        return Tested(
            np.concatenate([fold.columns for fold in tested], axis=2)[:, :, back],
            np.concatenate([fold.differs for fold in tested])[back],
            {name: slots for fold in tested for name, slots in fold.slots.items()},
            float(np.mean([fold.refit_ari for fold in tested])),
        )

    def inside(self, codes: np.ndarray, name: str = "", features: Features = slice(None)) -> Tested:
        """Test inside the groups that `codes` gives to the samples of the grouping."""
        slots = self.slots(codes)
        estimates = self.comparison.estimates(slots, features, self.draws)
        m = len(self.comparison.features[features])
        columns, differs = (
            np.full((len(COLUMNS), len(self.grouping.names), m), np.nan),
            np.full(m, np.nan),
        )
        for group, estimate in estimates.items():
            columns[:, group] = estimate.columns
        if self.differences and len(estimates) > 1:
            differs = difference_p(list(estimates.values()))
        return Tested(columns, differs, {name: slots}, self.grouping.agreement(codes))

    def slots(self, codes: np.ndarray) -> list[Slot]:
        return self.comparison.slots(codes[self._rows])

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.grouping.labels.index.get_indexer(self.comparison.samples)

    @cached_property
    def _blinding(self) -> Blinding:
        return Blinding(self.comparison, self.grouping)


def weaker(first: Tested, second: Tested) -> Tested:
    """The weaker of two results: the larger p (1 if the signs differ), and both intervals."""
    a, b = first.columns, second.columns
    columns = np.where(a[P] >= b[P], a, b)
    columns[LOW], columns[HIGH] = np.minimum(a[LOW], b[LOW]), np.maximum(a[HIGH], b[HIGH])
    columns[P] = np.where(a[EFFECT] * b[EFFECT] > 0, columns[P], 1)
    columns[P_EQUIVALENCE] = np.maximum(a[P_EQUIVALENCE], b[P_EQUIVALENCE])
    columns[:, np.isnan(a[P] + b[P])] = np.nan
    differs = np.maximum(first.differs, second.differs)
    return Tested(
        columns, differs, first.slots | second.slots, min(first.refit_ari, second.refit_ari)
    )


def refit_without(
    comparison: Comparison, grouping: Grouping, features: np.ndarray, seed: int | None = None
) -> np.ndarray:
    """The groups, fitted from scratch without some of the tested features."""
    assert grouping.table is not None
    held = match_features(comparison.features[features], grouping.table.columns)
    return grouping.refit(grouping.values, ~grouping.table.columns.isin(list(held.values())), seed)
