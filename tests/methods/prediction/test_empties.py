import numpy as np
import pandas as pd
import pytest
from skbio.stats.composition import clr, multi_replace

from reaudit.errors import AnalysisError
from reaudit.methods.prediction.empties import PROBE, empty_features
from reaudit.methods.simulators.sparse_counts import simulate_sparse_counts
from reaudit.methods.stats import transforms

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}


def traced(data, transformed=None):
    if transformed is not None:
        transformed = pd.DataFrame(np.asarray(transformed), data.table.index, data.table.columns)
    return empty_features(
        data.table, data.metadata, **ARMS, **data.design, transformed=transformed
    ).features


def standardised(values, groups):
    cells = pd.DataFrame(values, groups.index).groupby(groups)
    return (values - cells.transform("mean")) / cells.transform("std")


def with_label(values, data, size):
    shift = np.random.default_rng(0).choice([-size, size], values.shape[1])
    return values + np.outer(data.metadata["diagnosis"] == "case", shift)


TRANSFORMS = {
    "sample-wise": [
        lambda d: None,
        lambda d: transforms.clr(d.table.to_numpy()),
        lambda d: clr(d.table + 0.5).round(4),
        lambda d: clr(d.table.div(d.table.sum(axis=1), axis=0) + 1e-6) / np.log(2),
        lambda d: clr(multi_replace(d.table)),
        lambda d: d.table.rank(axis=1),
    ],
    "other samples": [lambda d: standardised(clr(d.table + 1), d.studies)],
    "labels": [
        lambda d: with_label(clr(d.table + 1), d, 0.05),
        lambda d: with_label(d.table.to_numpy(), d, 1),
        lambda d: with_label(standardised(clr(d.table + 1), d.studies), d, 0.2),
        lambda d: clr(d.table + 1) + (d.metadata[["diagnosis"]] == "case").to_numpy(),
        lambda d: with_label(
            clr(d.table + 1) + np.random.default_rng(1).normal(0, 0.2, d.table.shape), d, 0.5
        ),
    ],
    "constant": [lambda d: np.log1p(d.table)],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("cause", "transform"), [(c, t) for c, some in TRANSFORMS.items() for t in some]
)
def test_the_cause_is_traced(cause, transform, seed):
    data = simulate_sparse_counts(seed=seed)
    features = traced(data, transform(data))
    assert set(features["cause"]) == {cause}
    assert cause != "sample-wise" or (features["q"] < 0.05).all()


def test_an_unknown_label_free_pipeline_is_not_called_a_leak():
    for seed in range(8):
        data = simulate_sparse_counts(seed=seed)
        for step in (clr(multi_replace(data.table)), data.table.rank(axis=1).to_numpy()):
            assert "labels" not in set(traced(data, standardised(step, data.studies))["cause"])


def test_without_an_empty_feature_clr_gets_a_probe():
    data = simulate_sparse_counts(empty=0)
    assert list(traced(data).index) == [PROBE]
    with pytest.raises(AnalysisError, match="Add an empty feature"):
        traced(data, clr(data.table + 1))
