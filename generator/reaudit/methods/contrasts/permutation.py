"""A studentised permutation test within studies (Janssen 1997; Chung and Romano 2013)."""

from collections.abc import Sequence

import numba
import numpy as np

from reaudit.methods.contrasts.cells import Cell, Pooled
from reaudit.methods.inference import permutation_p

_FIRST_BATCH = 500
_ENOUGH_HITS = 100


def permutation_test(cells: Sequence[Cell], pooled: Pooled, draws: int, seed: int) -> np.ndarray:
    """Twice the smaller tail of effect / se, over shuffles of the arms within each cell.

    A feature stops drawing once both tails hold 100 hits, which keeps its p valid (Besag and
    Clifford 1991) and spends the draws on the small p-values. With covariates, the shuffled
    values are the residuals from them.
    """
    values = np.vstack([cell.adjusted for cell in cells])
    sizes = np.array([(cell.case.sum(), (~cell.case).sum()) for cell in cells])
    # Keeps the statistic finite when the arms separate perfectly.
    floor = 1e-9 * (values**2).mean(axis=0)
    active = np.flatnonzero(floor > 0)
    observed = pooled.effect * np.abs(pooled.effect) / np.maximum(pooled.se**2, floor + 1e-300)
    hits, p = np.zeros((2, len(floor)), int), np.ones(len(floor))
    rng, done = np.random.default_rng(seed), 0
    while done < draws and len(active):
        batch = min(max(_FIRST_BATCH, done), draws - done)
        subset = np.ascontiguousarray(values[:, active])
        hits[:, active] += _tails(subset, sizes, observed[active], floor[active], batch, rng)
        done += batch
        smaller = hits[:, active].min(axis=0)
        p[active] = np.minimum(1, 2 * permutation_p(smaller, done))
        active = active[smaller < _ENOUGH_HITS]
    return p


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _tails(
    values: np.ndarray,
    sizes: np.ndarray,
    observed: np.ndarray,
    floor: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Count the shuffles at or below, and at or above, each observed signed square of t.

    Values sum to zero in each cell, so the smaller arm's sum and sum of squares say everything.
    """
    m = values.shape[1]
    ends = np.cumsum(sizes.sum(axis=1))
    starts = ends - sizes.sum(axis=1)
    squares = np.zeros((len(sizes), m))
    for cell in range(len(sizes)):
        squares[cell] = (values[starts[cell] : ends[cell]] ** 2).sum(axis=0)
    least = floor * (sizes[:, 0] * sizes[:, 1] / sizes.sum(axis=1)).sum() ** 2
    tie = 1e-7 * (1 + np.abs(observed))
    order, hits = np.arange(len(values)), np.zeros((2, m), np.int64)
    total, square = np.empty(m), np.empty(m)
    top, robust, plain = np.empty(m), np.empty(m), np.empty(m)
    for _ in range(draws):
        top[:], robust[:], plain[:] = 0, 0, 0
        for cell in range(len(sizes)):
            small, large = min(sizes[cell, 0], sizes[cell, 1]), max(sizes[cell, 0], sizes[cell, 1])
            total[:], square[:] = 0, 0
            for i in range(starts[cell], starts[cell] + small):
                swap = i + int(rng.random() * (ends[cell] - i))
                row = order[swap]
                order[swap], order[i] = order[i], row
                for j in range(m):
                    total[j] += values[row, j]
                    square[j] += values[row, j] * values[row, j]
            sign, weight = (
                (1.0 if small == sizes[cell, 0] else -1.0),
                small * large / (small + large),
            )
            per_small, per_large = 1 / small, 1 / large
            in_small, in_large = (
                weight**2 * per_small / (small - 1),
                weight**2 * per_large / (large - 1),
            )
            in_both = weight / (small + large - 2)
            for j in range(m):
                inside = square[j] - total[j] * total[j] * per_small
                outside = squares[cell, j] - square[j] - total[j] * total[j] * per_large
                top[j] += sign * total[j]
                robust[j] += inside * in_small + outside * in_large
                plain[j] += (inside + outside) * in_both
        for j in range(m):
            statistic = top[j] * abs(top[j]) / max(robust[j], plain[j], least[j])
            hits[0, j] += statistic <= observed[j] + tie[j]
            hits[1, j] += statistic >= observed[j] - tie[j]
    return hits
