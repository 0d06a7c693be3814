"""The batched ridge regression against scikit-learn's, one fit at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from reaudit.methods.prediction.logistic import C_GRID, INNER_FOLDS, Ridge
from reaudit.methods.prediction.splits import stratified_folds


def problem(seed, n, width, classes, effect):
    rng = np.random.default_rng(seed)
    label = rng.permutation(n) % classes
    values = rng.standard_t(3, (n + 10, width)) + rng.normal(size=(n + 10, 1))
    values[:n] += effect * rng.normal(size=(classes, width))[label]
    values = (values - values[:n].mean(axis=0)) / values[:n].std(axis=0)
    return rng, values, label


def reference(size, c):
    model = OneVsRestClassifier(LogisticRegression(C=c, tol=1e-8, max_iter=10_000))
    return make_pipeline(SelectKBest(k=size), model)


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(60, 8, 8), (30, 90, 90), (60, 40, 5), (30, 90, 50), (200, 1, 1)]),
    st.sampled_from([2, 3]),
    st.sampled_from([0, 0.3, 5]),
)
def test_predictions(seed, shape, classes, effect):
    n, width, size = shape
    rng, values, label = problem(seed, n, width, classes, effect)
    labels = np.array([label, rng.permutation(label), label, rng.permutation(label)])
    training = rng.random(labels.shape) < 0.9
    scores = Ridge(values, n, classes).predict(
        labels, training, np.full(4, size), np.array(C_GRID)[::-1]
    )
    for own, rows, c, found in zip(labels, training, C_GRID[::-1], scores, strict=True):
        expected = reference(size, c).fit(values[:n][rows], own[rows]).predict_proba(values[n:])
        assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("seed", "classes", "effect"), [(0, 2, 0), (1, 2, 0.3), (2, 3, 0.5)])
def test_tuning_is_a_grid_search(seed, classes, effect):
    rng, values, label = problem(seed, 90, 30, classes, effect)
    priority = rng.permutation(90)
    [size], [c] = Ridge(values, 90, classes).tune(
        label[None], np.ones((1, 90), bool), [4, 30], priority
    )
    grid = {"selectkbest__k": [4, 30], "onevsrestclassifier__estimator__C": C_GRID}
    inner = PredefinedSplit(stratified_folds(label, INNER_FOLDS, priority))
    search = GridSearchCV(reference(4, 1), grid, scoring="neg_log_loss", cv=inner).fit(
        values[:90], label
    )
    assert search.best_params_ == dict(zip(grid, (size, c), strict=True))
