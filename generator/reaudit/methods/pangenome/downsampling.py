"""What the number and the choice of genomes do to a Mantel correlation."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np


def subsets(
    spread: np.ndarray, sizes: Sequence[int], repeats: int, rng: np.random.Generator
) -> Iterator[tuple[str, int, np.ndarray]]:
    """Genomes picked at random, and as far apart in `spread` as can be, from random starts."""
    most = min(max(sizes), len(spread))
    for _ in range(repeats):
        order = rng.permutation(len(spread))
        for sampling, picked in (
            ("random", order),
            ("farthest", _farthest(spread, order[0], most)),
        ):
            for size in sizes:
                yield sampling, size, np.sort(picked[:size])


def downsampled(
    estimate: Callable[[np.ndarray], float],
    spread: np.ndarray,
    sizes: Sequence[int],
    repeats: int,
    rng: np.random.Generator,
) -> dict[tuple[str, int], list[float]]:
    """The estimate in each repeat, by sampling and size. A size past the end takes every genome."""
    found: dict[tuple[str, int], list[float]] = {}
    known: dict[bytes, float] = {}
    for sampling, size, picked in subsets(spread, sizes, repeats, rng):
        if (key := picked.tobytes()) not in known:
            known[key] = estimate(picked)
        found.setdefault((sampling, size), []).append(known[key])
    return found


def _farthest(distances: np.ndarray, start: int, count: int) -> np.ndarray:
    picked, nearest = [start], distances[start].copy()
    for _ in range(count - 1):
        nearest[picked[-1]] = -1
        picked.append(int(nearest.argmax()))
        np.minimum(nearest, distances[picked[-1]], out=nearest)
    return np.array(picked)
