"""Inverse-variance meta-analysis of studies × features, and how far the studies agree."""

from collections.abc import Sequence

import numpy as np

from reaudit.methods.abundance.cells import Cell, pool
from reaudit.methods.stats.inference import ratio

_FLOOR = 0.5


def study_effects(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Each study's effect and variance.

    A study in which a feature is nearly absent has almost no variance, and would seize the
    weight. So no study's subjects count as less than half as variable as all studies' together.
    """
    common = np.average([c.residual_variance for c in cells], axis=0, weights=[c.df for c in cells])
    variances = [np.maximum(pool([c]).se ** 2, _FLOOR * common / c.weight) for c in cells]
    return np.array([cell.effect for cell in cells]), np.array(variances)


def inverse_variance(
    effects: np.ndarray, variances: np.ndarray, *, random: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The pooled effect and its standard error; random effects follow DerSimonian and Laird."""
    weights = ratio(np.ones(1), variances, otherwise=0)
    if random and len(effects) > 1:
        scale = weights.sum(axis=0) - ratio((weights**2).sum(axis=0), weights.sum(axis=0))
        between = ratio(_cochran(effects, weights) - (len(effects) - 1), scale, otherwise=0)
        weights = ratio(np.ones(1), variances + np.maximum(between, 0), otherwise=0)
    return _mean(effects, weights), np.sqrt(ratio(np.ones(1), weights.sum(axis=0), otherwise=0))


def i_squared(effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The share of variation between studies beyond chance; missing for one study."""
    if len(effects) < 2:
        return np.full(effects.shape[1], np.nan)
    cochran = _cochran(effects, ratio(np.ones(1), variances, otherwise=0))
    return np.maximum(ratio(cochran - (len(effects) - 1), cochran, otherwise=0), 0)


def _mean(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio((weights * effects).sum(axis=0), weights.sum(axis=0), otherwise=0)


def _cochran(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * (effects - _mean(effects, weights)) ** 2).sum(axis=0)
