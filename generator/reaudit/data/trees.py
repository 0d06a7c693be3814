"""A phylogeny as arrays, and the distances between its tips."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed

MOST_GENOMES = 20_000


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are numbered depth first, from the root at 0, so a parent comes before its children.

    `parents` and `lengths` have an entry for each node; a length that the file lacks is NaN.
    `tips` holds the tips' node numbers in rising order, and `names` their names.
    """

    parents: np.ndarray
    lengths: np.ndarray
    tips: np.ndarray
    names: pd.Index
    file: str = ""

    @property
    def has_lengths(self) -> bool:
        return not np.isnan(self.lengths[1:]).any()

    def require_lengths(self) -> None:
        if self.has_lengths:
            return
        bare = self.names[np.isnan(self.lengths[self.tips])]
        raise InputError(
            "a branch has no length"
            + (f" (at {listed(bare, 3)})" if len(bare) else "")
            + ", so distances along this tree are unknown",
            where=self.file or None,
        )

    def with_grafen_lengths(self) -> Self:
        """Each node's height is its number of tips less one, over that of the root (Grafen 1989)."""
        below = np.zeros(len(self.parents))
        below[self.tips] = 1
        for node in range(len(below) - 1, 0, -1):
            below[self.parents[node]] += below[node]
        heights = (below - 1) / max(len(self.tips) - 1, 1)
        lengths = np.r_[0, heights[self.parents[1:]] - heights[1:]]
        return type(self)(self.parents, lengths, self.tips, self.names, self.file)

    def sheared(self, names: Iterable[str]) -> Self:
        """Only the tips among `names`. Their paths to the root stay whole, node for node."""
        wanted = self.names.isin(list(names))
        if wanted.all():
            return self
        kept = np.zeros(len(self.parents), bool)
        kept[0] = True
        nodes = self.tips[wanted]
        while nodes.size:
            kept[nodes] = True
            nodes = np.unique(self.parents[nodes])
            nodes = nodes[~kept[nodes]]
        renumbered = np.cumsum(kept) - 1
        parents = renumbered[self.parents[kept]]
        parents[0] = -1
        tips = renumbered[self.tips[wanted]]
        return type(self)(parents, self.lengths[kept], tips, self.names[wanted], self.file)

    @cached_property
    def distances(self) -> pd.DataFrame:
        """Patristic distances between all tips."""
        self.require_lengths()
        if len(self.tips) > MOST_GENOMES:
            raise InputError(
                f"distances may cover {MOST_GENOMES:,} tips, not {len(self.tips):,}; "
                "give the tree `metadata` that lists the tips to keep",
                where=self.file or None,
            )
        values = patristic(self.parents.tolist(), self.lengths.tolist(), self.tips.tolist())
        return pd.DataFrame(values, self.names, self.names, copy=False)

    def to_skbio(self) -> Any:
        """The same tree as a scikit-bio `TreeNode`. Shear a large one first."""
        from skbio import TreeNode

        names = dict(zip(self.tips.tolist(), self.names, strict=True))
        nodes = [
            TreeNode(names.get(node), None if np.isnan(length) else length)
            for node, length in enumerate(self.lengths.tolist())
        ]
        for node, parent in zip(nodes[1:], self.parents[1:].tolist(), strict=True):
            nodes[parent].append(node, uncache=False)
        return nodes[0]


@dataclass(frozen=True, eq=False)
class TipDistances(Mapping[str, pd.DataFrame]):
    """Each tree's distances, computed when they are first asked for."""

    trees: Mapping[str, Tree]

    def __getitem__(self, file: str) -> pd.DataFrame:
        return self.trees[file].distances

    def __iter__(self) -> Iterator[str]:
        return iter(self.trees)

    def __len__(self) -> int:
        return len(self.trees)


def patristic(parents: list[int], lengths: list[float], tips: list[int]) -> np.ndarray:
    """Distances between `tips`. Nodes are numbered depth first, from the root at 0."""
    depth = np.zeros(len(parents))
    for node in range(1, len(parents)):
        depth[node] = depth[parents[node]] + lengths[node]
    # The tips under a node are a run that starts at `first`.
    first, below = np.searchsorted(tips, np.arange(len(parents))), np.zeros(len(parents), int)
    below[tips] = 1
    for node in range(len(parents) - 1, 0, -1):
        below[parents[node]] += below[node]
    tip_depth, distances = depth[tips], np.zeros((len(tips), len(tips)))
    for node, parent in enumerate(parents[1:], start=1):
        own, earlier = (
            slice(first[node], first[node] + below[node]),
            slice(first[parent], first[node]),
        )
        apart = (tip_depth[own, None] - depth[parent]) + (tip_depth[earlier] - depth[parent])
        distances[own, earlier], distances[earlier, own] = apart, apart.T
    # Neighbour joining can leave branches a little under zero.
    return np.maximum(distances, 0, out=distances)
