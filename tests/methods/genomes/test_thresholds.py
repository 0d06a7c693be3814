import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reaudit.methods.association.thresholds import threshold_sweep
from reaudit.methods.simulators.modules import simulate_modules


def test_classes_against_pandas():
    data = simulate_modules(association=0.9, spread=2)
    cuts = {"core": "mean", "fitness": {"quantile": 0.75}}
    found = threshold_sweep(
        data.table, data.metadata, cuts=cuts, module="module", min_members=6, ties="low"
    )
    grouped = data.table.groupby(data.metadata["module"])
    means = grouped.mean()[grouped.size() >= 6]
    high = means > [means.core.mean(), means.fitness.quantile(0.75)]
    classes = high.replace({True: "high", False: "low"}).agg(" / ".join, axis=1)
    assert found.classes["mean"].dropna().to_dict() == pytest.approx(
        means.core.groupby(classes).mean().to_dict()
    )
    assert (
        found.changes.loc["median", "n_changed"]
        == (high != (means > means.median())).any(axis=1).sum()
    )
    assert found.association.loc["core", ["rho", "p"]].tolist() == pytest.approx(
        list(stats.spearmanr(means))
    )
    again = threshold_sweep(
        data.table.iloc[::-1], data.metadata, cuts=cuts, module="module", min_members=6, ties="low"
    )
    pd.testing.assert_frame_equal(found.cuts, again.cuts)


def test_a_blank_is_not_false_and_an_empty_class_is_a_result():
    genes = pd.DataFrame(
        {
            "module": list("aabbccdd"),
            "core": ["True", None, "TRUE", "true", "yes", "1", "False", "True"],
        }
    )
    found = threshold_sweep(genes, cuts={"core": "median"}, module="module", ties="low")
    assert found.classes["n"].to_dict() == {"high": 0, "low": 4}
    assert (found.classes.loc["low", "mean"], found.left_out) == (0.875, {"blank values": 1})


def test_without_modules_the_cut_makes_all_of_its_own_gap():
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=30)})
    row = threshold_sweep(table, cuts={"x": 0}).cuts.loc["x"]
    assert (row["gap_chance"], row["p"]) == (row["gap"], 1)


@pytest.mark.parametrize(
    ("values", "side", "n_high", "n_tied"),
    [
        ([0.2, 0.5, 0.9, *[1] * 9], "high", 9, 9),
        ([*[0] * 9, 0.2, 0.5, 0.9], "low", 3, 9),
        ([1, 2, 3, 4, 5], "low", 2, 1),
        ([1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 6], "low", 3, 6),
        ([0, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5], "high", 8, 6),
    ],
)
def test_ties_at_the_median_go_where_they_split_most_evenly(values, side, n_high, n_tied):
    found = threshold_sweep(pd.DataFrame({"x": values}), cuts={"x": "median"})
    assert found.cuts.loc["x", ["ties", "n_tied"]].tolist() == [side, n_tied]
    assert found.classes.loc["high", "n"] == n_high


def test_blocks_of_unequal_sizes_trade_places():
    site = np.repeat(np.arange(12), np.arange(1, 13))
    level = np.random.default_rng(3).permutation(12)[site]
    table = pd.DataFrame({"x": level, "y": level + np.linspace(0, 1, len(site)), "site": site})
    found = threshold_sweep(table, cuts={"x": "mean"}, value="y", block="site")
    assert found.cuts.loc["x", "p"] < 0.05
