"""P-values and intervals that are read from one null distribution, and so agree."""

import math

import numpy as np
from scipy import optimize, special

LEVEL = 0.05


def skewed_p(z: float, skewness: float, alternative: str) -> float:
    """The p-value of a standardised statistic, from the gamma distribution of that skewness."""
    shape = 4 / max(skewness, 1e-3) ** 2
    greater = float(special.gammaincc(shape, max(shape + z * shape**0.5, 0)))
    # The gamma's lower tail ends abruptly, so the normal's is the safer one.
    less = max(1 - greater, float(special.ndtr(z)))
    tails = {"greater": greater, "less": less, "two-sided": min(1.0, 2 * min(greater, less))}
    return tails[alternative]


def quadratic_form_p(value: float, weights: np.ndarray) -> float:
    """The chance that Σ weights × χ²₁ exceeds a value well above its mean (Kuonen 1999)."""
    limit = (1 - 1e-12) / (2 * weights.max())
    tilt = optimize.brentq(lambda t: (weights / (1 - 2 * t * weights)).sum() - value, 0, limit)
    w = math.sqrt(2 * tilt * value + np.log1p(-2 * tilt * weights).sum())
    u = tilt * math.sqrt(2 * ((weights / (1 - 2 * tilt * weights)) ** 2).sum())
    return float(special.ndtr(-w - math.log(u / w) / w))


def agreeing(low: float, high: float, p: float) -> tuple[float, float]:
    """A 95% interval, stretched to reach zero unless its test rejects zero."""
    if p <= LEVEL:
        return float(low), float(high)
    return float(np.minimum(low, 0)), float(np.maximum(high, 0))


def critical_value(null: np.ndarray, exact: bool = False, level: float = LEVEL) -> np.ndarray:
    """What a statistic must exceed for a permutation p of at most `level`, along the last axis.

    It is infinite if the draws are too few. An `exact` null includes the observed order.
    """
    added = 0 if exact else 1
    most_hits = math.floor(level * (null.shape[-1] + added) + 1e-9) - added
    if most_hits < 1 - added:
        return np.full(null.shape[:-1], np.inf)
    return np.partition(null, -most_hits - 1, axis=-1)[..., -most_hits - 1]
