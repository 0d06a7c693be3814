"""Scales on which compositions are compared. Rows are samples."""

import numpy as np

PSEUDO = 1e-5


def proportions(values: np.ndarray) -> np.ndarray:
    """Each sample divided by its total. An empty sample stays empty."""
    totals = values.sum(axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, 1)


def clr(values: np.ndarray) -> np.ndarray:
    """Centred log-ratios of the proportions."""
    logs = proportions(values)
    logs += PSEUDO
    np.log(logs, out=logs)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs


def nonzero_logs(values: np.ndarray) -> np.ndarray:
    """Logarithms, with NaN for zeros."""
    return np.log(values, out=np.full(values.shape, np.nan), where=values > 0)


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's values other than NaN; NaN where it has none."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    rows = np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2


def centred(values: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Less the mean of each stratum. `stratum` is sorted."""
    if not values.size:
        return values
    _, starts, owner, sizes = np.unique(stratum, True, True, True)
    return values - (np.add.reduceat(values, starts).T / sizes).T[owner]
