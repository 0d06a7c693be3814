"""Folds of subjects, and training sets whose class counts do not betray what was held out.

Holding out a case leaves fewer cases to train on, and a model can score by that alone (Austin,
Pe'er and Korem, arXiv:2406.01652). Labels come as draws × subjects, so that one call serves every
permutation.
"""

import numpy as np


def stratified_folds(strata: np.ndarray, folds: int, priority: np.ndarray) -> np.ndarray:
    """Deal each row's subjects to folds in turn, by stratum and then in order of `priority`."""
    return _ranks(strata * len(priority) + priority) % folds


def rebalanced(
    labels: np.ndarray, study: np.ndarray, folds: np.ndarray, held_out: int, priority: np.ndarray
) -> np.ndarray:
    """Which subjects train the model for one fold.

    All folds that hold subjects of a study train on the same number from each of its classes. The
    surplus is dropped in order of `priority`. A study that is held out whole costs nothing.
    """
    held = folds == held_out
    training = np.tile(~held, (len(labels), 1))
    n_folds, n_classes = folds.max() + 1, labels.max() + 1
    draw = np.arange(len(labels))[:, None]
    for own in np.intersect1d(study[held], study[~held]):
        members = np.flatnonzero(study == own)
        cells = (draw * n_folds + folds[members]) * n_classes + labels[:, members]
        counts = np.bincount(cells.ravel(), minlength=len(labels) * n_folds * n_classes)
        counts = counts.reshape(len(labels), n_folds, n_classes)
        surplus = counts.max(axis=1) - counts[:, held_out]
        others = members[~held[members]]
        others = others[np.argsort(priority[others])]
        for code in range(n_classes):
            same = labels[:, others] == code
            training[:, others] &= ~same | (same.cumsum(axis=1) > surplus[:, [code]])
    return training


def _ranks(keys: np.ndarray) -> np.ndarray:
    ranks = np.empty(keys.shape, int)
    np.put_along_axis(ranks, keys.argsort(axis=-1), np.arange(keys.shape[-1]), axis=-1)
    return ranks
