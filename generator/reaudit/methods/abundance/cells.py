"""A cell is one study's subjects in one group. Its difference between arms is the unit of pooling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from scipy import linalg, sparse

from reaudit.methods.stats.inference import ratio


@dataclass(frozen=True)
class Cell:
    """Subjects × features, with each subject's arm, covariates and code.

    The effect is the coefficient of `case` in a regression on it and the covariates. With no
    covariates that is the difference in means, and `weight` is n₁n₀/(n₁+n₀).
    """

    values: np.ndarray
    case: np.ndarray
    covariates: np.ndarray
    subjects: np.ndarray

    @cached_property
    def _basis(self) -> np.ndarray:
        ones = np.ones((len(self.case), 1))
        if not self.covariates.size:
            return ones / np.sqrt(len(ones))
        centred = self.covariates - self.covariates.mean(axis=0)
        spread = centred.std(axis=0)
        varying = spread > 1e-9 * np.abs(self.covariates).max(axis=0)
        return linalg.orth(np.hstack([ones, centred[:, varying] / spread[varying]]))

    @cached_property
    def adjusted(self) -> np.ndarray:
        """The values, less what the covariates explain. A constant feature is exactly zero."""
        fitted = self._basis @ (self._basis.T @ self.values)
        residuals = np.subtract(self.values, fitted, out=fitted)
        residuals[:, np.einsum("ij,ij->j", residuals, residuals) < 1e-20 * len(residuals)] = 0
        return residuals

    @cached_property
    def exposure(self) -> np.ndarray:
        return self.case - self._basis @ (self._basis.T @ self.case)

    @property
    def leverage(self) -> np.ndarray:
        """Each subject's leverage on the fit of the covariates alone."""
        return (self._basis**2).sum(axis=1)

    @cached_property
    def weight(self) -> float:
        return float(self.exposure @ self.exposure)

    @property
    def df(self) -> int:
        return len(self.case) - self._basis.shape[1] - 1

    @property
    def estimable(self) -> bool:
        """False where the covariates determine the arm, or use up the subjects."""
        return self.weight > 1e-8 and self.df > 0

    @cached_property
    def effect(self) -> np.ndarray:
        return self.exposure @ self.adjusted / self.weight

    @property
    def residuals(self) -> np.ndarray:
        return self.adjusted - np.outer(self.exposure, self.effect)

    @property
    def residual_variance(self) -> np.ndarray:
        return self.squares[0] / self.df

    @cached_property
    def squares(self) -> np.ndarray:
        """Sums of squares: of the residuals, and of the cases' and of the controls' influence."""
        weights = np.array(
            [np.ones(len(self.case)), *(arm * self._pull**2 for arm in (self.case, ~self.case))]
        )
        return _weighted_squares(self.adjusted, self.exposure, self.effect, weights)

    @property
    def influence(self) -> np.ndarray:
        """Each subject's share of the error in weight × effect."""
        return self._pull[:, None] * self.residuals

    @property
    def _pull(self) -> np.ndarray:
        """The exposure, corrected for leverage (HC2)."""
        leverage = self.leverage + self.exposure**2 / self.weight
        return self.exposure / np.sqrt(np.maximum(1 - leverage, 1e-8))


@numba.njit(cache=True, nogil=True)
def _weighted_squares(
    values: np.ndarray, exposure: np.ndarray, effect: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    sums = np.zeros((3, len(effect)))
    for i in range(len(values)):
        x, first, second, third = exposure[i], weights[0, i], weights[1, i], weights[2, i]
        for j in range(len(effect)):
            square = (values[i, j] - x * effect[j]) ** 2
            sums[0, j] += first * square
            sums[1, j] += second * square
            sums[2, j] += third * square
    return sums


@dataclass(frozen=True)
class Slot:
    """One study's subjects in one group. `average` takes samples to subject means."""

    group: int
    study: int
    n_samples: int
    average: sparse.csr_array
    design: Cell
    excluded: str | None


@dataclass(frozen=True)
class Pooled:
    """An effect over cells. With one cell, `robust` is Welch's variance and `plain` Student's."""

    effect: np.ndarray
    robust: np.ndarray
    plain: np.ndarray
    df: np.ndarray

    @property
    def se(self) -> np.ndarray:
        """The larger of the two: Welch's fails on sparse features, Student's on unequal spread."""
        return np.sqrt(np.maximum(self.robust, self.plain))


def pool(cells: Sequence[Cell]) -> Pooled:
    """Average the cells' effects by their weights, with Satterthwaite's degrees of freedom."""
    total = sum(cell.weight for cell in cells)
    arms = [(cell, arm) for cell in cells for arm in (cell.case, ~cell.case)]
    parts = np.vstack([cell.squares[1:] for cell in cells]) / total**2
    dfs = np.array([(arm.sum() - 1) * cell.df / (len(arm) - 2) for cell, arm in arms])
    robust = parts.sum(axis=0)
    return Pooled(
        effect=np.sum([cell.weight * cell.effect for cell in cells], axis=0) / total,
        robust=robust,
        plain=np.sum([cell.weight * cell.residual_variance for cell in cells], axis=0) / total**2,
        df=ratio(robust**2, (parts**2 / dfs[:, None]).sum(axis=0), otherwise=dfs.sum()),
    )
