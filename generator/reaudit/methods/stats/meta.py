"""Inverse-variance meta-analysis of studies × features, and how far the studies agree.

A study with no estimate has a NaN variance, and no weight.
"""

import numpy as np

from reaudit.methods.stats.inference import ratio


def inverse_variance(
    effects: np.ndarray, variances: np.ndarray, *, random: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The pooled effect and its standard error; random effects follow DerSimonian and Laird."""
    weights = ratio(np.ones(1), variances, otherwise=0)
    if random and len(effects) > 1:
        scale = weights.sum(axis=0) - ratio((weights**2).sum(axis=0), weights.sum(axis=0))
        between = ratio(cochran_q(effects, weights) - (len(effects) - 1), scale, otherwise=0)
        weights = ratio(np.ones(1), variances + np.maximum(between, 0), otherwise=0)
    return _mean(effects, weights), np.sqrt(ratio(np.ones(1), weights.sum(axis=0), otherwise=0))


def i_squared(effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The share of variation between studies beyond chance; missing for one study."""
    if len(effects) < 2:
        return np.full(effects.shape[1], np.nan)
    cochran = cochran_q(effects, ratio(np.ones(1), variances, otherwise=0))
    return np.maximum(ratio(cochran - (len(effects) - 1), cochran, otherwise=0), 0)


def _mean(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio((weights * np.nan_to_num(effects)).sum(axis=0), weights.sum(axis=0), otherwise=0)


def cochran_q(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * (np.nan_to_num(effects) - _mean(effects, weights)) ** 2).sum(axis=0)
