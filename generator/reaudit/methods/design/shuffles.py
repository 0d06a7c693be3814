"""Permutations that keep to strata and move blocks whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numba
import numpy as np

_CELLS_AT_ONCE = 500_000


def codes(labels: Sequence[object] | np.ndarray) -> np.ndarray:
    """Labels as 0, 1, ... in order of first appearance."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)


class Shuffles:
    """Random orders of units. A block trades places only with one of its own size and strata."""

    def __init__(self, strata: np.ndarray, blocks: np.ndarray | None = None) -> None:
        units = np.argsort(strata, kind="stable")
        if blocks is None or len(np.unique(blocks)) == len(blocks):
            edges = np.flatnonzero(np.diff(strata[units])) + 1
            kinds = [places[:, None] for places in np.split(units, edges)]
        else:
            members, alike = defaultdict(list), defaultdict(list)
            for unit, block in zip(units.tolist(), blocks[units].tolist(), strict=True):
                members[block].append(unit)
            for block_units in members.values():
                alike[strata[block_units].tobytes()].append(block_units)
            kinds = [np.array(same) for same in alike.values()]
        self.places = np.concatenate([kind.ravel() for kind in kinds]).astype(np.uint32)
        self.shapes = np.array([kind.shape for kind in kinds])

    def orders(self, rng: np.random.Generator, count: int) -> np.ndarray:
        bits = rng.bit_generator.random_raw((count, -(-self.shapes[:, 0].sum() // 2)))
        return _shuffled(self.places, self.shapes, bits.view(np.uint32))

    def batches(self, rng: np.random.Generator, draws: int) -> Iterator[np.ndarray]:
        """`draws` orders in all, a few at a time."""
        size = max(1, _CELLS_AT_ONCE // len(self.places))
        return (self.orders(rng, min(size, draws - done)) for done in range(0, draws, size))


@numba.njit(cache=True, nogil=True)
def _shuffled(places: np.ndarray, shapes: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Fisher and Yates's shuffle, for each kind of block: `shapes` has their number and size."""
    orders = np.empty((len(bits), len(places)), np.uint32)
    moves = np.empty(len(places), np.uint32)
    for draw in range(len(bits)):
        order, start, used = orders[draw], 0, 0
        for count, size in shapes:
            own, random = places[start : start + count * size], bits[draw, used : used + count]
            for i in range(count):
                j = (np.uint64(random[i]) * np.uint64(i + 1)) >> np.uint64(32)
                moves[i] = moves[j]
                moves[j] = i
            for member in range(size):
                slots = own[member::size]
                for i in range(count):
                    order[slots[i]] = slots[moves[i]]
            start, used = start + count * size, used + count
    return orders
