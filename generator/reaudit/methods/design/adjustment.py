"""Take a design's strata and covariates out of values that have a row per unit."""

import numpy as np
from scipy import linalg

from reaudit.methods.design.design import Design
from reaudit.methods.stats.transforms import centred


def basis_of(columns: np.ndarray, before: np.ndarray) -> np.ndarray:
    """An orthonormal basis of residual columns, without those that are rounding error of `before`."""
    length = np.linalg.norm(columns, axis=0)
    left = length > 1e-9 * np.linalg.norm(before, axis=0)
    return linalg.orth(columns[:, left] / length[left], 1e-9) if left.any() else columns[:, :0]


class Adjustment:
    """Least squares on the strata and covariates of a design, and on any `further` columns.

    Units whose stratum holds one value of the outcome take no part, and get zeros.
    """

    def __init__(self, design: Design, *further: np.ndarray) -> None:
        self.stratum = design.units.stratum
        self.counted = design.used[design.units.first_sample]
        columns = np.column_stack([design.unit_covariates, *further])
        self.basis = basis_of(self._centred(columns), columns)
        n_strata = len(np.unique(self.stratum[self.counted]))
        self.df = int(self.counted.sum()) - n_strata - self.basis.shape[1]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        left = self._centred(values)
        return left - self.basis @ (self.basis.T @ left)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return (centred(np.asarray(values, float), self.stratum).T * self.counted).T
