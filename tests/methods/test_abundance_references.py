"""Each method against an independent implementation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reaudit.methods import differential_abundance, simulate_cohorts
from reaudit.methods.abundance.cells import Cell, pool
from reaudit.methods.abundance.meta import study_effects
from reaudit.methods.abundance.permutation import permutation_test
from reaudit.methods.stats.inference import q_values
from reaudit.methods.stats.transforms import clr

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
DATA = simulate_cohorts(subjects=15, features=40, study_effect=1)
CASE = (DATA.metadata["diagnosis"] == "case").to_numpy()


def cell(values, case, covariates=None):
    n = len(case)
    return Cell(values, case, np.empty((n, 0)) if covariates is None else covariates, np.arange(n))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values(p):
    np.testing.assert_allclose(
        q_values(np.array([*p, np.nan]))[:-1], stats.false_discovery_control(p)
    )


def test_naive_is_scipys_mann_whitney_on_clr():
    naive = differential_abundance(DATA.table, DATA.metadata, **ARMS, **DATA.design).naive.features
    values = clr(DATA.table.to_numpy())
    np.testing.assert_allclose(naive["p"], stats.mannwhitneyu(values[CASE], values[~CASE]).pvalue)


def test_mann_whitney_with_ties_in_one_study():
    found = differential_abundance(DATA.table, DATA.metadata, **ARMS, method="mann_whitney")
    values = found.comparison.scaled.round(11)
    reference = stats.mannwhitneyu(values[CASE], values[~CASE])
    agrees = (reference.statistic > CASE.sum() * (~CASE).sum() / 2) == (
        found.features["effect"] > 0
    )
    np.testing.assert_allclose(found.features["p"], np.where(agrees, reference.pvalue, 1))


def test_one_cell_gives_welchs_and_students_variances():
    values, case = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30) < 9
    pooled = pool([cell(values, case)])
    welch, student = (
        stats.ttest_ind(values[case], values[~case], equal_var=e) for e in (False, True)
    )
    np.testing.assert_allclose(pooled.effect / np.sqrt(pooled.robust), welch.statistic)
    np.testing.assert_allclose(pooled.effect / np.sqrt(pooled.plain), student.statistic)
    np.testing.assert_allclose(pooled.df, welch.df)


@pytest.mark.parametrize("cases", [4, 8])
def test_the_permutation_p_matches_full_enumeration(cases):
    def statistic(a, b, axis):
        both = [stats.ttest_ind(a, b, axis=axis, equal_var=e).statistic for e in (False, True)]
        return np.sign(both[0]) * np.abs(both).min(axis=0)

    case = np.arange(12) < cases
    values = np.random.default_rng(1).exponential(size=(12, 30)) + np.outer(
        case, np.linspace(-2, 2, 30)
    )
    exact = stats.permutation_test(
        (values[case], values[~case]), statistic, n_resamples=np.inf
    ).pvalue
    cells = [cell(values, case)]
    np.testing.assert_allclose(permutation_test(cells, pool(cells), 200_000, 0), exact, rtol=0.3)


def test_a_covariate_adjusted_effect_is_the_regression_coefficient(r):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"case": np.arange(40) < 15, "age": rng.normal(size=40), "y": rng.normal(size=40)}
    )
    frame["age"] += frame["case"]
    fit = r("summary(lm(y ~ case + age, d))$coefficients", d=frame.astype(float)).loc["case"]
    pooled = pool(
        [cell(frame[["y"]].to_numpy(), frame["case"].to_numpy(), frame[["age"]].to_numpy())]
    )
    assert (pooled.effect[0], np.sqrt(pooled.plain[0])) == pytest.approx(
        (fit["Estimate"], fit["Std. Error"])
    )


@pytest.mark.parametrize(("pooling", "model"), [("fixed", "FE"), ("random", "DL")])
def test_inverse_variance_matches_metafor(r, pooling, model):
    found = differential_abundance(
        DATA.table, DATA.metadata, **ARMS, **DATA.design, method="inverse_variance", pooling=pooling
    )
    effects, variances = study_effects(
        found.comparison.estimates(found.comparison.slots())[0].cells
    )
    reference = r(
        f"""t(sapply(seq_along(y), function(i) with(metafor::rma(y[[i]], v[[i]], method="{model}"),
              c(effect=beta[1], ci_low=ci.lb, ci_high=ci.ub, p=pval, i2=I2 / 100))))""",
        y=pd.DataFrame(effects),
        v=pd.DataFrame(variances),
    )
    assert reference["i2"].max() > 0.3
    np.testing.assert_allclose(found.features[reference.columns], reference, atol=1e-8)


def test_linda_matches_microbiomestat(r):
    found = differential_abundance(DATA.table, DATA.metadata, **ARMS, **DATA.design, method="linda")
    reference = r(
        """MicrobiomeStat::linda(t(x), m, "~ case + study", feature.dat.type="proportion",
                                 verbose=FALSE)$output[["caseyes"]]""",
        x=DATA.table,
        m=DATA.metadata.assign(case=np.where(CASE, "yes", "no")),
    )
    np.testing.assert_allclose(
        found.features["effect"], reference["log2FoldChange"] * np.log(2), atol=1e-5
    )
    np.testing.assert_allclose(found.features["q"], reference["padj"], rtol=1e-3)
