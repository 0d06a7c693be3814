"""Dissimilarities between communities."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from reaudit.data.trees import Tree
from reaudit.errors import InputError, listed
from reaudit.methods.community.parameters import OF_PRESENCE
from reaudit.methods.community.points import Points
from reaudit.methods.stats.transforms import clr, proportions

MOST_SAMPLES = 30_000
# Under these, a centroid is the mean of the coordinates, so a change of spread cannot move it.
EUCLIDEAN = ("aitchison", "euclidean", "mahalanobis", "minkowski", "seuclidean")


def points_of(
    values: np.ndarray, metric: str, branches: "Branches | None", *, as_given: bool = False
) -> Points:
    """Samples × features, as points that are `metric` apart. Profiles become proportions first."""
    if metric == "aitchison":
        return Points.at(clr(values))
    if metric in OF_PRESENCE:
        values = values > 0
    elif not as_given:
        values = proportions(values)
    if metric in EUCLIDEAN:
        return Points.at(_whitened(values, metric))
    if len(values) > MOST_SAMPLES:
        raise InputError(
            f"{metric} distances may cover {MOST_SAMPLES:,} samples, not {len(values):,}; "
            "`aitchison` and `euclidean` have no limit",
            key=("metric",),
        )
    if branches is not None:
        values = branches.below(values)
    if metric in ("jaccard", "unifrac"):
        return _unshared(
            values > 0, np.ones(values.shape[1]) if branches is None else branches.lengths
        )
    if branches is not None:
        values, metric = values * branches.lengths, "cityblock"
    elif metric == "braycurtis" and not as_given:
        # The same number where totals are equal, and quicker.
        values, metric = values / 2, "cityblock"
    values = np.ascontiguousarray(values)

    def distances(rows: slice, columns: slice) -> np.ndarray:
        if np.isfinite(found := cdist(values[rows], values[columns], metric)).all():
            return found
        raise InputError(f"the {metric} distance is undefined for some samples", key=("metric",))

    return Points.apart(len(values), distances)


def _whitened(values: np.ndarray, metric: str) -> np.ndarray:
    if metric not in ("seuclidean", "mahalanobis"):
        return values
    values = values[:, np.ptp(values, axis=0) > 0]
    values = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    if metric == "seuclidean":
        return values
    vectors, lengths, _ = np.linalg.svd(values, full_matrices=False)
    return vectors[:, lengths > 1e-9 * lengths.max(initial=0)] * np.sqrt(len(values) - 1)


def _unshared(present: np.ndarray, lengths: np.ndarray) -> Points:
    """Of the length that either of two samples holds, the share that only one does."""
    held = present * np.sqrt(lengths)
    totals = present @ lengths

    def distances(rows: slice, columns: slice) -> np.ndarray:
        shared = held[rows] @ held[columns].T
        either = totals[rows, None] + totals[columns] - shared
        return 1 - np.divide(shared, either, out=np.ones_like(shared), where=either > 0)

    return Points.apart(len(present), distances)


class Branches:
    """The branches of a rooted tree that lead to a table's features.

    scikit-bio's UniFrac takes only whole counts, and loops over pairs in Python. Summed by branch, the
    same distances are those of ordinary tables.
    """

    def __init__(self, tree: Tree | None, features: pd.Index, purpose: str) -> None:
        if tree is None:
            raise InputError(f"{purpose} needs a tree of the features; name it in `tree`")
        names = features.astype(str)
        if len(absent := names.difference(tree.names)):
            raise InputError(
                f"the tree lacks {len(absent):,} of the table's {len(names):,} features, such as "
                f"{listed(absent, 3)}; its tips are named like {listed(tree.names[:2])}",
                key=("tree",),
            )
        self.tree = tree.sheared(names)
        self.tree.require_lengths()
        self.tips = self.tree.tips[self.tree.names.get_indexer(names)]
        # Neighbour joining can leave branches a little under zero.
        self.lengths = np.maximum(np.nan_to_num(self.tree.lengths), 0)

    def below(self, values: np.ndarray) -> np.ndarray:
        """From samples × features to samples × branches: the total that each branch leads to."""
        totals = np.zeros((len(self.lengths), len(values)))
        totals[self.tips] = values.T
        for node in range(len(totals) - 1, 0, -1):
            totals[self.tree.parents[node]] += totals[node]
        return totals.T
