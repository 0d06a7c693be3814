"""The Mann-Whitney test, stratified as van Elteren (1960) proposed."""

from collections.abc import Sequence

import numba
import numpy as np

from reaudit.methods.abundance.cells import Cell
from reaudit.methods.stats.inference import ratio


def rank_statistic(cells: Sequence[Cell]) -> np.ndarray:
    """z, corrected for ties and continuity. One cell gives the usual Mann-Whitney test."""
    excess, variance, step = 0.0, 0.0, 1.0
    for cell in cells:
        n, cases = len(cell.case), cell.case.sum()
        total, squares = _rank_sums(cell.values, cell.case)
        excess = excess + total / (n + 1)
        variance = variance + cases * (n - cases) / (n * (n - 1)) * squares / (n + 1) ** 2
        step = min(step, 1 / (n + 1))
    corrected = np.sign(excess) * np.maximum(np.abs(excess) - step / 2, 0)
    return ratio(corrected, np.sqrt(variance), otherwise=0)


def _rank_sums(values: np.ndarray, case: np.ndarray) -> np.ndarray:
    """Per feature: the cases' sum of centred midranks, and everyone's sum of their squares."""
    # Rounding keeps values tied that differ only by the error of averaging.
    by_feature = values.T.round(11, out=np.empty(values.shape[::-1]))
    return _tied_sums(
        np.sort(by_feature, axis=1), np.sort(by_feature.compress(case, axis=1), axis=1)
    )


@numba.njit(cache=True, nogil=True)
def _tied_sums(everyone: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Walks both sorted lists together, since sorting values is far quicker than ranking them."""
    sums, n = np.zeros((2, len(everyone))), everyone.shape[1]
    for feature in range(len(everyone)):
        start = seen = 0
        for end in range(1, n + 1):
            if end == n or everyone[feature, end] != everyone[feature, start]:
                centred, before = (start + end - n) / 2, seen
                while seen < cases.shape[1] and cases[feature, seen] == everyone[feature, start]:
                    seen += 1
                sums[0, feature] += (seen - before) * centred
                sums[1, feature] += (end - start) * centred**2
                start = end
    return sums
