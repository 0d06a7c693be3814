"""Permutations that keep to strata and move blocks whole."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np


def codes(labels: Sequence[object] | np.ndarray) -> np.ndarray:
    """Labels as 0, 1, ... in order of first appearance."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)


def shuffles(
    rng: np.random.Generator, count: int, strata: np.ndarray, blocks: np.ndarray | None = None
) -> np.ndarray:
    """`count` orders of the units. A block trades places only with one of its own size and strata."""
    members = defaultdict(list)
    for unit in np.argsort(strata, kind="stable").tolist():
        members[unit if blocks is None else blocks[unit]].append(unit)
    alike, stratum = defaultdict(list), strata.tolist()
    for units in members.values():
        alike[tuple(stratum[unit] for unit in units)].append(units)
    orders = np.empty((count, len(strata)), np.uint32)
    for places in (np.array(same) for same in alike.values()):
        moves = rng.permuted(np.tile(np.arange(len(places)), (count, 1)), axis=1)
        orders[:, places.ravel()] = places[moves].reshape(count, -1)
    return orders
