"""scikit-learn's k-means, draw for draw, without its overhead of some milliseconds a fit.

Choosing k takes 60 fits of a few dozen genomes, for each of hundreds of species.
"""

import math
from functools import lru_cache

import numba
import numpy as np

_MOST_ITERATIONS = 300
_TOLERANCE = 1e-4


def kmeans(points: np.ndarray, k: int, starts: int, seed: int) -> np.ndarray:
    """The centres of `sklearn.cluster.KMeans(k, n_init=starts, random_state=seed)`."""
    trials = 2 + int(math.log(k))
    uniforms = _uniforms(seed, starts, 1 + (k - 1) * trials)
    tolerance = _TOLERANCE * points.var(axis=0).mean()
    return _best_of_starts(np.ascontiguousarray(points, float), k, trials, uniforms, tolerance)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    labels = np.empty(len(points), np.intp)
    _assign(np.ascontiguousarray(points, float), centres, labels)
    return labels


@lru_cache(maxsize=256)
def _uniforms(seed: int, starts: int, each: int) -> np.ndarray:
    return np.random.RandomState(seed).random_sample((starts, each))


@numba.njit(cache=True, nogil=True)
def _best_of_starts(
    points: np.ndarray, k: int, trials: int, uniforms: np.ndarray, tolerance: float
) -> np.ndarray:
    best, least = np.empty((k, points.shape[1])), np.inf
    labels = np.empty(len(points), np.intp)
    for draws in uniforms:
        centres = _seeded(points, k, trials, draws)
        for _ in range(_MOST_ITERATIONS):
            _assign(points, centres, labels)
            if _recentre(points, centres, labels) <= tolerance:
                break
        # A later start that finds the same groups must not rename them.
        inertia = _assign(points, centres, labels)
        if inertia < least * (1 - 1e-12):
            best, least = centres, inertia
    return best


@numba.njit(cache=True, nogil=True)
def _seeded(points: np.ndarray, k: int, trials: int, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007)."""
    n = len(points)
    centres, closest = np.empty((k, points.shape[1])), np.full(n, np.inf)
    chosen = int(draws[0] * n)
    for centre in range(k):
        least = np.inf
        for trial in range(trials if centre else 0):
            target, candidate = draws[1 + (centre - 1) * trials + trial] * closest.sum(), 0
            while candidate < n - 1 and target > closest[candidate]:
                target -= closest[candidate]
                candidate += 1
            potential = 0.0
            for i in range(n):
                potential += min(closest[i], _squared(points, i, points, candidate))
            if potential < least:
                chosen, least = candidate, potential
        for axis in range(points.shape[1]):
            centres[centre, axis] = points[chosen, axis]
        for i in range(n):
            closest[i] = min(closest[i], _squared(points, i, points, chosen))
    return centres


@numba.njit(cache=True, nogil=True)
def _assign(points: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    """Fill in each point's nearest centre, and give the sum of squared distances."""
    inertia = 0.0
    for i in range(len(points)):
        least = np.inf
        for centre in range(len(centres)):
            distance = _squared(points, i, centres, centre)
            if distance < least:
                labels[i], least = centre, distance
        inertia += least
    return inertia


@numba.njit(cache=True, nogil=True)
def _recentre(points: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    """Move each centre to its points' mean, and give the squared shift. An empty one stays."""
    sums, sizes, shift = np.zeros(centres.shape), np.zeros(len(centres)), 0.0
    for i in range(len(points)):
        sizes[labels[i]] += 1
        for axis in range(points.shape[1]):
            sums[labels[i], axis] += points[i, axis]
    for centre in range(len(centres)):
        for axis in range(points.shape[1] if sizes[centre] else 0):
            mean = sums[centre, axis] / sizes[centre]
            shift += (mean - centres[centre, axis]) ** 2
            centres[centre, axis] = mean
    return shift


@numba.njit(cache=True, nogil=True, inline="always")
def _squared(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    total = 0.0
    for axis in range(first.shape[1]):
        total += (first[i, axis] - second[j, axis]) ** 2
    return total
