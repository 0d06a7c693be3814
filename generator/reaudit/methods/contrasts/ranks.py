"""The Mann-Whitney test, stratified as van Elteren (1960) proposed."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from reaudit.methods.contrasts.cells import Cell
from reaudit.methods.inference import ratio


def rank_statistic(cells: Sequence[Cell]) -> np.ndarray:
    """z, corrected for ties and continuity. One cell gives the usual Mann-Whitney test."""
    excess, variance, step = 0.0, 0.0, 1.0
    for cell in cells:
        n, cases = len(cell.case), cell.case.sum()
        # Rounding keeps values tied that differ only by the error of averaging.
        scores = stats.rankdata(cell.values.round(11).T, axis=1) / (n + 1) - 0.5
        excess = excess + scores @ cell.case
        variance = variance + cases * (n - cases) / (n * (n - 1)) * (scores**2).sum(axis=1)
        step = min(step, 1 / (n + 1))
    corrected = np.sign(excess) * np.maximum(np.abs(excess) - step / 2, 0)
    return ratio(corrected, np.sqrt(variance), otherwise=0)
