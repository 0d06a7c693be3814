"""Clades of genomes: those that a trait may mark, and those that a figure shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from reaudit.methods.pangenome import genes
from reaudit.methods.stats import mixed
from reaudit.methods.stats.inference import ratio


@dataclass(frozen=True)
class Outline:
    """A tree with few tips. `members` has each tip's genomes, from top to bottom.

    A line joins two points of (height above the tips, place among the tips).
    """

    members: list[np.ndarray]
    lines: list[tuple[float, float, float, float]]


def differences(present: np.ndarray) -> np.ndarray:
    """The number of genes in which each two genomes differ. Centred, this is their kinship."""
    sizes = present.sum(axis=1)
    distances = genes.jaccard(present)
    distances *= (sizes[:, None] + sizes) / (2 - distances)
    return distances.round(out=distances)


def angles(patterns: np.ndarray) -> np.ndarray:
    """One minus the correlation of genomes, over patterns × genomes.

    A prophage adds many genes to one genome. These distances find its clade all the same.
    """
    kinship = mixed.centred(-differences(np.ascontiguousarray(patterns.T)))
    scale = ratio(np.ones(1), np.sqrt(kinship.diagonal().clip(min=0)), 0)
    kinship *= -scale
    kinship *= scale[:, None]
    kinship += 1
    return kinship.clip(min=0, out=kinship)


def dendrogram(distances: np.ndarray) -> np.ndarray:
    return hierarchy.linkage(squareform(distances, checks=False), "average")


def clades(linkage: np.ndarray) -> np.ndarray:
    """Clades × genomes, for every node but the root."""
    n = len(linkage) + 1
    below = np.eye(2 * n - 1, n, dtype=bool)
    for node, (left, right) in enumerate(linkage[:, :2].astype(int), n):
        below[node] = below[left] | below[right]
    return below[n:-1].copy()


def outline(linkage: np.ndarray, fewest: int) -> Outline:
    """The dendrogram, split at its deepest nodes for as long as `fewest` genomes lie on each side."""
    order, n = hierarchy.leaves_list(linkage), len(linkage) + 1
    # The height at which each genome in that order joins the next.
    place, last, heights = np.argsort(order), np.empty(2 * n - 1, int), np.empty(n - 1)
    last[:n] = place
    for node, (left, right, height, _) in enumerate(linkage, n):
        ends = sorted((last[int(left)], last[int(right)]))
        heights[ends[0]], last[node] = height, ends[1]
    found = Outline([], [])

    def split(start: int, stop: int, ceiling: float) -> tuple[float, float]:
        if stop - start < 2 * fewest:
            found.members.append(order[start:stop])
            return 0.0, len(found.members) - 1
        at = start + fewest + int(heights[start + fewest - 1 : stop - fewest].argmax())
        height = min(float(heights[at - 1]), ceiling)
        upper, lower = split(start, at, height), split(at, stop, height)
        found.lines.extend([(*upper, height, upper[1]), (*lower, height, lower[1])])
        found.lines.append((height, upper[1], height, lower[1]))
        return height, (upper[1] + lower[1]) / 2

    split(0, n, np.inf)
    return found


def in_batches(rows: np.ndarray, cells: int = 4_000_000) -> Iterator[np.ndarray]:
    step = max(1, cells // rows.shape[1])
    return (rows[start : start + step] for start in range(0, len(rows), step))
