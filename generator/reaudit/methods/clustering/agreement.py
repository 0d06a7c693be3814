"""Agreement between two labellings of the same samples. Labels are 0, 1, 2, ..."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def contingency(first: np.ndarray, second: np.ndarray, k: int = 0) -> np.ndarray:
    """A square table of how many samples have each pair of labels."""
    k = max(k, first.max() + 1, second.max() + 1)
    return np.bincount(first.astype(int) * k + second, minlength=k * k).reshape(k, k)


def pairs(counts: np.ndarray) -> np.ndarray:
    """How many pairs each count makes."""
    return counts * (counts - 1.0) / 2


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index: 1 for the same partition, and 0 by chance."""
    table = contingency(first, second)
    rows, columns = pairs(table.sum(axis=1)).sum(), pairs(table.sum(axis=0)).sum()
    chance, most = rows * columns / max(float(pairs(table.sum())), 1), (rows + columns) / 2
    return 1.0 if most == chance else float((pairs(table).sum() - chance) / (most - chance))


def matching(labels: np.ndarray, reference: np.ndarray, k: int = 0) -> np.ndarray:
    """For each label, the reference label that it stands for, one to one, by shared samples."""
    return linear_sum_assignment(contingency(labels, reference, k), maximize=True)[1]


def matched_share(first: np.ndarray, second: np.ndarray) -> float:
    """The share of samples with the same label, after matching the labels."""
    return float((matching(first, second)[first] == second).mean())
