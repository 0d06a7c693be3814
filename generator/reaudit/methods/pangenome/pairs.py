"""One Mantel test on square arrays.

The permutations are crossed: `a` orders of x meet `b` orders of the other matrices, so a + b
shuffled copies and one matrix product give a × b statistics. The observed one is a cell of that
grid, and under the null every cell is as likely as any other to be the largest, so p is exact.
Any two cells are independent given the data, so p is as precise as from a × b separate shuffles.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from scipy import sparse, stats
from scipy.spatial.distance import squareform

from reaudit.errors import AnalysisError
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.stats.inference import permutation_p
from reaudit.methods.stats.moments import covariances, jackknife_se, partial_r, r_interval
from reaudit.methods.stats.nulls import skewed_p

_TIE = 1e-8
_FEW_HITS = 5


@dataclass(frozen=True)
class MantelTest:
    """`se` is the spread of r over the permutations."""

    r: float
    ci_low: float
    ci_high: float
    p: float
    se: float
    permutations: int


def ranked(matrix: np.ndarray) -> np.ndarray:
    # Rounding keeps distances tied that differ only by the error of computing them.
    values = squareform(matrix, checks=False)
    return squareform(stats.rankdata((values / (values.max() or 1)).round(13)))


def statistic(matrices: Sequence[np.ndarray]) -> float:
    """The partial correlation of the first two matrices, given the others."""
    alone = np.zeros(len(matrices[0]), np.intp)
    return float(partial_r(covariances(_moments(_typed(matrices), alone)[0])))


def mantel(
    matrices: Sequence[np.ndarray],
    blocks: np.ndarray,
    strata: np.ndarray,
    rng: np.random.Generator,
    permutations: int = 999,
    alternative: str = "greater",
) -> MantelTest:
    """`matrices` are x, which is permuted, then y and the controls."""
    total, shares = _moments(_typed(matrices), blocks)
    r = float(partial_r(covariances(total)))
    if math.isnan(r):
        raise AnalysisError("x or y does not vary, or not beyond what is given")
    shuffled = _shuffled_moments(matrices, total, blocks, strata, permutations, rng)
    low, high = r_interval(r, jackknife_se(total, shares), len(shares) - 1)
    values = partial_r(covariances(shuffled))
    se = float(np.nanstd(values))
    return MantelTest(r, low, high, _p(values, alternative), se, len(shuffled) - 1)


def follows(
    x: np.ndarray, y: np.ndarray, blocks: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The plain r of two matrices, and a p that has no floor."""
    total = _moments(_typed([x, y]), blocks)[0]
    values = partial_r(covariances(_shuffled_moments([x, y], total, blocks, strata, 999, rng)))
    return float(partial_r(covariances(total))), _unbounded_p(values)


def by_site(matrix: np.ndarray, blocks: np.ndarray) -> bool:
    """Whether genomes share blocks, and those that do have the same distances."""
    first = np.unique(blocks, return_index=True)[1][blocks]
    later = np.flatnonzero(first != np.arange(len(blocks)))
    tolerance = 1e-12 * matrix[0].max()
    return len(later) > 0 and all(
        np.abs(matrix[i] - matrix[first[i]]).max() <= tolerance for i in later
    )


def _p(values: np.ndarray, alternative: str) -> float:
    """The first value is the observed one. A shuffle with no statistic counts against it."""
    signed = {"greater": values, "less": -values, "two-sided": np.abs(values)}[alternative]
    return float(permutation_p((~(signed[1:] < signed[0] - _TIE)).sum(), len(values) - 1))


def _unbounded_p(values: np.ndarray) -> float:
    """Beyond the last few permutations, a curve takes over, so that p can survive any correction."""
    p, null = _p(values, "greater"), values[1:][~np.isnan(values[1:])]
    if p * len(values) > _FEW_HITS or not np.ptp(null):
        return p
    scores = (null - null.mean()) / null.std()
    return min(p, skewed_p((values[0] - null.mean()) / null.std(), (scores**3).mean(), "greater"))


def _shuffled_moments(
    matrices: Sequence[np.ndarray],
    total: np.ndarray,
    blocks: np.ndarray,
    strata: np.ndarray,
    permutations: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """`total` under each permutation of x, starting with none."""
    x, *others = matrices
    rows, columns = _grid(permutations + 1, len(others))
    moments = np.tile(total, (rows * columns, 1, 1))

    def crossed(left: np.ndarray, right: Sequence[np.ndarray]) -> np.ndarray:
        sums = _crossed(_typed([left])[0], _typed(right), orders[:rows], orders[rows:])
        return sums.reshape(rows * columns, len(right))

    orders = _orders(blocks, strata, rows + columns, rng)
    orders[[0, rows]] = np.arange(orders.shape[1])
    if np.array_equal(blocks, np.arange(len(blocks))):
        moments[:, 1, 2:] = moments[:, 2:, 1] = crossed(x, others)
        return moments
    # Blocks of any sizes trade their mean distances in x, which are x itself if it describes sites.
    member = sparse.csr_array((np.ones(len(blocks)), (blocks, np.arange(len(blocks)))))
    pairs = np.outer(*[np.bincount(blocks).astype(float)] * 2)
    x = member @ (member @ x).T / pairs
    np.fill_diagonal(x, 0)
    sums = crossed(x, [pairs, *(member @ (member @ other).T for other in others)])
    moments[:, 1, 0] = moments[:, 0, 1] = sums[:, 0]
    moments[:, 1, 2:] = moments[:, 2:, 1] = sums[:, 1:]
    moments[:, 1, 1] = crossed(x * x, [pairs])[:, 0]
    return moments


def _orders(
    blocks: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Independent random orders of the blocks. One trades places with those in the same strata."""
    held = np.zeros((blocks.max() + 1, strata.max() + 1), bool)
    held[blocks, strata] = True
    alike = np.unique(held, axis=0, return_inverse=True)[1] if strata.any() else held[:, 0] * 0
    places = np.argsort(alike, kind="stable")
    permutations = Permutations(alike[places], places, count, rng)
    drawn = np.vstack(list(permutations))
    if permutations.exact:
        drawn = drawn[rng.integers(len(drawn), size=count)]
    orders = np.empty(drawn.shape, np.uint32)
    orders[:, places] = places[drawn]
    return orders


def _grid(cells: int, others: int) -> tuple[int, int]:
    """Sides that need few shuffled copies, with exactly `cells` cells if any nearby have."""
    best = max(1, round(math.sqrt(cells / others)))
    near = range(best // 2 + 1, 2 * best + 1)
    columns = min(near, key=lambda side: (cells % side != 0, abs(side - best)))
    return -(-cells // columns), columns


def _typed(matrices: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Arrays of one numba type."""
    views = [np.ascontiguousarray(matrix, dtype=float).view() for matrix in matrices]
    for view in views:
        view.flags.writeable = False
    return tuple(views)


@numba.njit(cache=True, nogil=True)
def _crossed(
    x: np.ndarray, others: tuple[np.ndarray, ...], left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Σ over pairs i > j of x[a[i], a[j]] × other[b[i], b[j]], for each a, b and other."""
    sums = np.zeros((len(left), len(right) * len(others)))
    product = np.empty_like(sums)
    room = np.empty(sums.shape[0] * len(x)), np.empty(sums.shape[1] * len(x))
    for i in range(1, len(x)):
        first = room[0][: sums.shape[0] * i].reshape(-1, i)
        second = room[1][: sums.shape[1] * i].reshape(-1, i)
        for a in range(len(left)):
            _gather(x[left[a, i]], left[a], first[a])
        for b in range(len(right)):
            for k in range(len(others)):
                _gather(others[k][right[b, i]], right[b], second[b * len(others) + k])
        sums += np.dot(first, second.T, product)
    return sums


@numba.njit(cache=True, nogil=True, inline="always")
def _gather(row: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = row[order[j]]


@numba.njit(cache=True, nogil=True)
def _moments(matrices: tuple[np.ndarray, ...], blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums of products of (1, *matrices) over all pairs, and over those that touch each block."""
    n, width = len(blocks), len(matrices) + 1
    total, shares = np.zeros((width, width)), np.zeros((blocks.max() + 1, width, width))
    row = np.empty((width, n))
    for i in range(n):
        row[0] = 1.0
        row[0, i] = 0.0
        for k in range(1, width):
            _copy(matrices[k - 1][i], row[k])
        # A pair inside a block is met from both of its ends.
        weights = np.where(blocks == blocks[i], 0.5, 1.0)
        for a in range(width):
            for b in range(a + 1):
                whole, share = _products(row[a], row[b], weights)
                total[a, b] += whole / 2
                shares[blocks[i], a, b] += share
                total[b, a], shares[blocks[i], b, a] = total[a, b], shares[blocks[i], a, b]
    return total, shares


@numba.njit(cache=True, nogil=True, inline="always")
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = source[j]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _products(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    whole = weighted = 0.0
    for j in range(len(first)):
        whole += first[j] * second[j]
        weighted += first[j] * second[j] * weights[j]
    return whole, weighted
