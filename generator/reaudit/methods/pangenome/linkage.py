"""Shuffled annotations that keep genes of one category as linked as the real ones are.

Operons and islands are gained and lost whole, so a category rests on fewer events than it has
genes. Random sets of single genes would then make too narrow a null.
"""

import numpy as np

from reaudit.methods.design.shuffles import Shuffles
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
                runs = Shuffles(np.zeros(-(-len(genes) // run), np.intp))
                self.classes.append((slots, alike.astype(np.uint32), runs))

    def orders(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """For each draw, the gene that takes each gene's annotations."""
        orders = np.tile(np.arange(self.size, dtype=np.uint32), (count, 1))
        for slots, alike, runs in self.classes:
            places = runs.orders(rng, count)
            if self.run > 1:
                places = (places[..., None] * self.run + np.arange(self.run)).reshape(count, -1)
                places = places[places < len(slots)].reshape(count, -1)
                places += rng.integers(len(slots), size=(count, 1))
            orders[:, slots] = alike.take(places, mode="wrap")
        return orders
