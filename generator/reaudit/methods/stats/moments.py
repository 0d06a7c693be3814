"""Partial correlations from sums of products, which a jackknife or a permutation can update."""

import numpy as np

from reaudit.methods.stats.inference import interval, ratio

# A variable with less than this share of its variance left is taken to have none.
_NOTHING_LEFT = 1e-10


def covariances(moments: np.ndarray) -> np.ndarray:
    """Centred sums of products, from the raw ones of (1, x, y, controls...)."""
    sums, squares = moments[..., 0, 1:], moments[..., 1:, 1:]
    centred = squares - sums[..., :, None] * ratio(sums, moments[..., :1, 0], 0)[..., None, :]
    varies = _diagonal(centred) > _NOTHING_LEFT * 1e-3 * _diagonal(squares)
    return centred * (varies[..., :, None] & varies[..., None, :])


def partial_r(covariance: np.ndarray) -> np.ndarray:
    """The correlation of the first two variables given the others; NaN if either has nothing left."""
    floor = _NOTHING_LEFT * _diagonal(covariance)
    for last in range(covariance.shape[-1] - 1, 1, -1):
        pivot, along = covariance[..., last, last], covariance[..., last, :last]
        slopes = ratio(along, (pivot * (pivot > floor[..., last]))[..., None], 0)
        covariance = covariance[..., :last, :last] - along[..., :, None] * slopes[..., None, :]
    left = _diagonal(covariance)
    spread = np.sqrt((left * (left > floor[..., :2])).prod(axis=-1).clip(min=0))
    return np.clip(ratio(covariance[..., 0, 1], spread), -1, 1)


def fisher_z(r: np.ndarray | float) -> np.ndarray:
    return np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))


def jackknife_se(total: np.ndarray, shares: np.ndarray) -> float:
    """The standard error of Fisher's z, leaving out each block's share of the moments in turn."""
    z = fisher_z(partial_r(covariances(total - shares)))
    return float(np.sqrt((len(z) - 1) * z.var())) if len(z) > 2 else np.nan


def r_interval(r: float, se: float, df: float) -> tuple[float, float]:
    low, high = interval(fisher_z(r), np.asarray(se), df)
    return float(np.tanh(low)), float(np.tanh(high))


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.diagonal(matrices, axis1=-2, axis2=-1)
