"""Groups of samples that count as independent, though they share an outcome and resemble each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from reaudit.methods.design.adjustment import Adjustment

_FEWEST_LEVELS, _MANY_LEVELS = 4, 8
# A variance that is a fifth too small turns a level of 5% into one of over 7%.
_LEAST_DESIGN_EFFECT = 1.2
_MOSTLY, _WHOLLY, _ALIKE = 0.5, 0.8, 0.2
_FALSE_ALARMS = 0.005


@dataclass(frozen=True)
class Sharing:
    """A candidate grouping of the units, by codes with −1 for none. `outcome` is adjusted.

    With no outcome to compare, it is None. `measured` marks a column of numbers.
    """

    codes: np.ndarray
    adjustment: Adjustment
    outcome: np.ndarray | None
    measured: bool = False

    @cached_property
    def members(self) -> sparse.csr_array:
        """Levels × units. A unit with no level is one of its own."""
        units = np.flatnonzero(self.adjustment.counted)
        level = np.where(self.codes < 0, -1 - np.arange(len(self.codes)), self.codes)[units]
        level = np.unique(level, return_inverse=True)[1]
        shape = level.max() + 1, len(self.codes)
        return sparse.csr_array((np.ones(len(units)), (level, units)), shape)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.members.sum(axis=1)

    @property
    def n_levels(self) -> int:
        return len(np.unique(self.codes[self.adjustment.counted & (self.codes >= 0)]))

    @cached_property
    def _mates(self) -> float:
        """How many others share a unit's level, on average."""
        return float(self.sizes @ self.sizes / self.sizes.sum() - 1)

    @cached_property
    def nesting(self) -> float:
        """The outcome's correlation within levels: 1 where each lies within an arm."""
        if self.outcome is None or not self._mates:
            return 1.0
        sums = self.members @ self.outcome
        return float((sums @ sums / (self.outcome @ self.outcome) - 1) / self._mates)

    @property
    def lies_within_arms(self) -> bool:
        return self.nesting >= _WHOLLY

    @property
    def could_matter(self) -> bool:
        """Judged without the table, so that most columns cost little."""
        if self.n_levels < _FEWEST_LEVELS or self.design_effect(1) < _LEAST_DESIGN_EFFECT:
            return False
        if self.outcome is None:
            return self.n_levels >= _MANY_LEVELS
        # Equal ages are no unit, even where age acts on the outcome and the features.
        if self.measured:
            return self.lies_within_arms
        return self.nesting >= _MOSTLY or self.n_levels >= _MANY_LEVELS

    def design_effect(self, resemblance: float) -> float:
        """Moulton's (1986) factor, by which the variance of an effect is understated."""
        return 1 + self._mates * self.nesting * resemblance

    def resemblance(
        self, residuals: np.ndarray, model: Adjustment, n_tried: int
    ) -> tuple[float, float]:
        """The columns' mean intraclass correlation and the log of its p-value; zeros if it is harmless.

        `residuals` are those of `model`, which holds the outcome. The F test pools the columns, with
        Greenhouse and Geisser's count of how many independent ones they are worth.
        """
        length = np.linalg.norm(residuals, axis=0)
        residuals = residuals[:, length > 1e-9] / length[length > 1e-9]
        strata = sparse.csr_array(
            (model.counted * 1.0, (np.arange(len(model.stratum)), model.stratum))
        )
        fitted = (self.members @ strata).power(2) @ (1 / np.bincount(model.stratum))
        fitted += np.sum((self.members @ model.basis) ** 2, axis=1)
        df_between = np.sum(1 - fitted / self.sizes)
        df_within = model.df - df_between
        if not residuals.size or df_between < 1 or df_within < 1:
            return 0, 0
        between = np.mean((1 / self.sizes) @ (self.members @ residuals) ** 2)
        f = between / df_between / (max(1 - between, 1e-12) / df_within)
        worth = residuals.shape[1] ** 2 / np.sum((residuals.T @ residuals) ** 2)
        p = special.fdtrc(df_between * worth, df_within * worth, f)
        correlation = float((f - 1) / (f - 1 + model.df / df_between))
        shared = self.outcome is not None and self.nesting >= _MOSTLY
        if p >= _FALSE_ALARMS / n_tried or not (shared or correlation >= _ALIKE):
            return 0, 0
        if self.design_effect(correlation) < _LEAST_DESIGN_EFFECT:
            return 0, 0
        return correlation, float(np.log(max(p, 1e-300)))


def identical_rows(values: np.ndarray) -> np.ndarray:
    """Codes that are shared by equal rows, or −1 for a row too plain for that to mean anything."""
    values = np.nan_to_num(values)
    rich = np.count_nonzero(np.diff(np.sort(values, axis=1), axis=1), axis=1) >= 5
    keys = (values * np.random.default_rng(0).normal(size=values.shape[1])).sum(axis=1)
    return np.where(rich, np.unique(keys, return_inverse=True)[1], -1)
