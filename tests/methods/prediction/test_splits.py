import numpy as np
import pytest
import rebalancedcv
from hypothesis import given
from hypothesis import strategies as st

from reaudit.methods.prediction.splits import rebalanced, stratified_folds


def training_counts(label, folds):
    priority, study = np.arange(len(label)), np.zeros(len(label), int)
    masks = (rebalanced(label[None], study, folds, f, priority)[0] for f in range(folds.max() + 1))
    return [np.bincount(label[mask]).tolist() for mask in masks]


@pytest.mark.parametrize(
    ("sizes", "reference"),
    [
        ((13, 8), rebalancedcv.RebalancedLeaveOneOut()),
        ((7, 5, 9), rebalancedcv.MulticlassRebalancedLeaveOneOut()),
        ((13, 8), rebalancedcv.RebalancedKFold(5)),
        ((17, 6, 10), rebalancedcv.RebalancedKFold(4)),
    ],
)
def test_class_counts_are_those_of_rebalancedcv(sizes, reference):
    label = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
    order = np.arange(len(label))
    k = getattr(reference, "n_splits", None)
    expected = [
        np.bincount(label[rows]).tolist() for rows, _ in reference.split(label[:, None], label)
    ]
    assert training_counts(label, stratified_folds(label, k, order) if k else order) == expected


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 4))
def test_folds_that_share_a_study_train_on_equal_counts_of_it(seed, k, n_studies):
    rng = np.random.default_rng(seed)
    labels, study = rng.integers(3, size=(2, 40)), rng.integers(n_studies, size=40)
    folds = rng.permutation(40) % k
    masks = [rebalanced(labels, study, folds, f, rng.permutation(40)) for f in range(k)]
    assert not any(mask[:, folds == f].any() for f, mask in enumerate(masks))
    for own in range(n_studies):
        for draw, label in enumerate(labels):
            used = (masks[f][draw] & (study == own) for f in np.unique(folds[study == own]))
            assert len({tuple(np.bincount(label[rows], minlength=3)) for rows in used}) <= 1
