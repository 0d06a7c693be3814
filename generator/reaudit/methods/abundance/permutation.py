"""A studentised permutation test within studies (Janssen 1997; Chung and Romano 2013)."""

from collections.abc import Sequence

import numba
import numpy as np

from reaudit.methods.abundance.cells import Cell, Pooled
from reaudit.methods.stats.inference import permutation_p

_FIRST_BATCH = 500
_ENOUGH_HITS = 100
_LANES = 16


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
        # Whole vectors of features run faster than fewer features with a remainder.
        padded = np.resize(active, len(active) + (-len(active) % _LANES) * (len(active) > 2))
        tails = _tails(
            values.take(padded, axis=1), sizes, observed[padded], floor[padded], batch, rng
        )
        hits[:, active] += tails[:, : len(active)]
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
    small, large = np.minimum(sizes[:, 0], sizes[:, 1]), np.maximum(sizes[:, 0], sizes[:, 1])
    ends, weight = np.cumsum(small + large), small * large / (small + large)
    starts, sign = ends - small - large, np.where(small == sizes[:, 0], 1.0, -1.0)
    # Each variance is a constant, plus multiples of the smaller arm's sum of squares and squared sum.
    in_small, in_large = weight**2 / (small * (small - 1)), weight**2 / (large * (large - 1))
    in_both = weight / (small + large - 2)
    by_square, by_total = in_small - in_large, in_small / small + in_large / large
    robust_base, plain_base = np.zeros(m), np.zeros(m)
    for cell in range(len(sizes)):
        squares = (values[starts[cell] : ends[cell]] ** 2).sum(axis=0)
        robust_base += in_large[cell] * squares
        plain_base += in_both[cell] * squares
    least, tie = floor * weight.sum() ** 2, 1e-6 * (1 + np.abs(observed))
    order, hits = np.arange(len(values)).astype(np.uint32), np.zeros((2, m), np.int64)
    total, square, top, robust, plain = (
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
    )
    for _ in range(draws):
        for cell in range(len(sizes)):
            first, last = starts[cell], starts[cell] + small[cell]
            _shuffle_front(order, first, last, ends[cell], rng)
            for i in range(first, last - 3, 4):
                a, b, c, d = order[i], order[i + 1], order[i + 2], order[i + 3]
                for j in range(m):
                    w, x, y, z = values[a, j], values[b, j], values[c, j], values[d, j]
                    total[j] += (w + x) + (y + z)
                    square[j] += (w * w + x * x) + (y * y + z * z)
            for i in range(last - small[cell] % 4, last):
                a = order[i]
                for j in range(m):
                    total[j] += values[a, j]
                    square[j] += values[a, j] * values[a, j]
            w, x, y, z = sign[cell], by_square[cell], by_total[cell], in_both[cell] / weight[cell]
            for j in range(m):
                top[j] += w * total[j]
                robust[j] += x * square[j] - y * total[j] * total[j]
                plain[j] -= z * total[j] * total[j]
                total[j] = square[j] = 0
        for j in range(m):
            variance = max(robust_base[j] + robust[j], plain_base[j] + plain[j], least[j])
            statistic = top[j] * abs(top[j]) / variance
            hits[0, j] += statistic <= observed[j] + tie[j]
            hits[1, j] += statistic >= observed[j] - tie[j]
            top[j] = robust[j] = plain[j] = 0
    return hits


@numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _shuffle_front(
    order: np.ndarray, first: int, last: int, end: int, rng: np.random.Generator
) -> None:
    """Fill order[first:last] with a random draw from order[first:end] (Fisher and Yates)."""
    for i in range(first, last):
        swap = np.uint32(i + int(rng.random() * (end - i)))
        order[np.uint32(i)], order[swap] = order[swap], order[np.uint32(i)]
