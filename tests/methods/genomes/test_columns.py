"""Correlations, comparisons and summaries."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reaudit.errors import InputError
from reaudit.methods.association.comparison import compare_groups
from reaudit.methods.association.correlation import partial_correlation
from reaudit.methods.association.description import summary

ARMS = {"case": {"arm": "a"}, "control": {"arm": "b"}}
EIGHTHS = st.lists(st.integers(-40, 40).map(lambda n: n / 8), min_size=1, max_size=15)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(48, 3)), columns=list("xyz")).eval("y = y + x / 3 + z")
    return frame.assign(
        arm=np.resize(list("aab"), 48), study=np.repeat(list("stuv"), 12), who=range(48)
    )


@pytest.mark.parametrize(("method", "scale"), [("pearson", "identity"), ("spearman", "rank")])
def test_partial_correlation_against_lm(r, table, method, scale):
    model = r(
        f"d[1:3] <- lapply(d[1:3], {scale}); m <- lm(y ~ x + z + arm + study, d)\n"
        'data.frame(t = coef(summary(m))["x", 3], p = coef(summary(m))["x", 4], df = m$df.residual)',
        d=table,
    ).iloc[0]
    found = partial_correlation(
        table, x="x", y="y", given=["z", "arm"], study="study", method=method
    )
    assert (found.r, found.p, found.df) == pytest.approx(
        (model.t / np.hypot(model.t, model.df**0.5), model.p, model.df)
    )


def test_a_plain_correlation_is_scipys_and_repeats_add_nothing(table):
    theirs = stats.pearsonr(table.x, table.y)
    found = partial_correlation(
        pd.concat([table] * 3, ignore_index=True), x="x", y="y", subject="who", equivalence=0.9
    )
    assert (found.r, found.p, found.ci_low, found.ci_high) == pytest.approx(
        (*theirs, *theirs.confidence_interval())
    )
    assert (found.n, found.naive.n, found.p_equivalence < 0.001) == (48, 144, True)


def test_the_published_species(data):
    species = pd.read_csv(
        data / "species_correlations/ecotype_corr_with_env_group.csv", index_col=0
    )
    value = "r_partial_emb_jaccard"
    found = compare_groups(
        species,
        value=value,
        case={"group": "Environmental"},
        control={"group": "Human-associated"},
        alternative="greater",
    )
    assert (found.u, round(found.p, 4), found.n_cases, found.n_controls) == (1536, 0.8301, 37, 93)
    assert found.groups["n_missing"].tolist() == [10, 7]
    assert summary(species, value=value).columns.loc[value, ["n", "median"]].round(4).tolist() == [
        183,
        0.0809,
    ]


def test_the_shift_against_wilcox_test(r, table):
    theirs = r(
        "w <- wilcox.test(y ~ arm, d, conf.int = TRUE, exact = FALSE, tol.root = 1e-9)\ndata.frame(u = w$statistic, p = w$p.value, low = w$conf.int[1], high = w$conf.int[2])",
        d=table,
    )
    found = compare_groups(table, value="y", **ARMS)
    assert (found.u, found.p, found.ci_low, found.ci_high) == pytest.approx(
        theirs.iloc[0].tolist(), abs=1e-6
    )


@given(EIGHTHS, EIGHTHS)
def test_the_shift_is_the_median_difference(cases, controls):
    frame = pd.DataFrame({"v": cases + controls, "arm": ["a"] * len(cases) + ["b"] * len(controls)})
    found = compare_groups(frame, value="v", **ARMS)
    assert found.effect == pytest.approx(np.median(np.subtract.outer(cases, controls)), abs=1e-9)


def test_a_difference_between_studies_is_no_effect(table):
    table["arm"] = np.where((np.arange(48) % 12 < 10) == (table.study < "u"), "a", "b")
    table["y"] = table.x + 10 * (table.study < "u")
    found = compare_groups(table, value="y", study="study", equivalence=3, **ARMS)
    assert found.naive.p < 0.001 < 0.05 < found.p
    assert found.p_equivalence < 0.05
    apart = compare_groups(
        table, value="y", study="study", case={"study": "s"}, control={"study": "v"}
    )
    assert np.isnan(apart.p) and apart.naive.p < 0.001


def test_summary_against_pandas_and_scipy(table):
    table.loc[:4, "x"] = np.nan
    found = summary(
        table,
        value=["x", "y"],
        by="arm",
        shares={"up": {"x": {"min": 0}}, "none": {"x": {"min": 99}}},
    )
    theirs = table.groupby("arm")["x"].describe()[["count", "mean", "std", "25%", "50%", "75%"]]
    ours = found.groups.xs("x", level="column")[
        ["n", "mean", "sd", "lower_quartile", "median", "upper_quartile"]
    ]
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())
    assert found.columns.loc["y", ["ci_low", "ci_high"]].tolist() == list(
        stats.quantile_test(table.y).confidence_interval()
    )
    wilson = stats.binomtest((table.x >= 0).sum(), 43).proportion_ci(method="wilson")
    assert found.shares.loc["up", ["ci_low", "ci_high"]].tolist() == pytest.approx(list(wilson))
    assert found.shares.loc["none", "share"] == 0
    with pytest.raises(InputError, match='no value "c"'):
        summary(table, shares={"slip": {"arm": "c"}})
