"""Rank tests of units × features."""

import numpy as np
from scipy import stats

from reaudit.methods.stats.inference import ratio


def stratum_ranks(values: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """Van Elteren's (1960) scores: midranks within each stratum, over one more than its size."""
    parts = np.split(values, np.flatnonzero(np.diff(stratum)) + 1)
    return np.vstack([_ranks(part) / (len(part) + 1) for part in parts])


def pooled_rank_z(values: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The usual normal approximation: Mann-Whitney's for two arms, and otherwise Spearman's."""
    two_arms = len(np.unique(exposure)) == 2
    x = exposure == exposure.max() if two_arms else stats.rankdata(exposure)
    x, ranks = x - x.mean(), _ranks(values) - (len(values) + 1) / 2
    score, variance = x @ ranks, (x @ x) * np.einsum("ij,ij->j", ranks, ranks) / (len(x) - 1)
    corrected = np.sign(score) * np.maximum(np.abs(score) - (0.5 if two_arms else 0), 0)
    return ratio(corrected, np.sqrt(variance))


def _ranks(values: np.ndarray) -> np.ndarray:
    # Rounding keeps values tied that differ only by the error of averaging.
    return stats.rankdata(values.T.round(11), axis=1).T
