"""Shuffled annotations that keep genes of one category as linked as the real ones are.

Operons and islands are gained and lost whole, so a category rests on fewer events than it has
genes. Random sets of single genes would then make too narrow a null.
"""

import numba
import numpy as np

from reaudit.methods.pangenome.genes import chain

# Roary's bounds between cloud, shell and soft-core genes.
_FREQUENCY_CLASSES = (0.15, 0.95)


class Reannotation:
    """Deals a species's annotations out again, among genes of like frequency, `run` at a time.

    `present` is genes × genomes, and `leading` is each gene's first category.
    """

    def __init__(self, present: np.ndarray, leading: np.ndarray, run: int = 1) -> None:
        frequency = present.mean(axis=1)
        classes = np.digitize(frequency, _FREQUENCY_CLASSES)
        self.size, self.run, self.classes = len(present), run, []
        # Core genes are all alike, so they stay where they are.
        for genes in (np.flatnonzero((classes == c) & (frequency < 1)) for c in range(3)):
            if len(genes) > 1:
                alike = genes[chain(present[genes])] if run > 1 else genes
                slots = genes[np.argsort(leading[genes], kind="stable")]
                self.classes.append((slots.astype(np.uint32), np.tile(alike, 2).astype(np.uint32)))

    def orders(
        self, rng: np.random.Generator, count: int, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """For each draw, the gene that takes each gene's annotations.

        With a mask of `wanted` genes, only theirs are dealt, which is quicker.
        """
        orders = np.tile(np.arange(self.size, dtype=np.uint32), (count, 1))
        for slots, alike in self.classes:
            places = np.arange(len(slots)) if wanted is None else np.flatnonzero(wanted[slots])
            runs = np.unique(places // self.run)
            bits = rng.bit_generator.random_raw((count, len(runs) // 2 + 1)).view(np.uint32)
            _deal(orders, slots, alike, runs, self.run, bits)
        return orders


@numba.njit(cache=True, nogil=True)
def _deal(
    orders: np.ndarray,
    slots: np.ndarray,
    alike: np.ndarray,
    runs: np.ndarray,
    length: int,
    bits: np.ndarray,
) -> None:
    """Give each of these `runs` of slots a run of genes, by Fisher and Yates's shuffle.

    `alike` lists the genes twice, as a ring that is cut into runs from a random start. The short
    run that is left over goes to the short run of slots.
    """
    n_full = len(slots) // length
    deck = np.arange(n_full + 1)
    for draw in range(len(orders)):
        start = (np.int64(bits[draw, -1]) * len(slots)) >> 32
        for turn, run in enumerate(runs):
            dealt = n_full
            if run < n_full:
                pick = turn + ((np.int64(bits[draw, turn]) * (n_full - turn)) >> 32)
                dealt, deck[pick] = deck[pick], deck[turn]
                deck[turn] = dealt
            for member in range(min(length, len(slots) - run * length)):
                orders[draw, slots[run * length + member]] = alike[start + dealt * length + member]
