import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.model import Model


def model(exposure, stratum=None, covariates=None):
    n = len(exposure)
    return Model(
        np.asarray(exposure, float),
        np.empty((n, 0)) if covariates is None else covariates,
        np.zeros(n, int) if stratum is None else stratum,
        binary=len(np.unique(exposure)) == 2,
    )


def test_the_fit_is_weighted_least_squares_with_hc2_errors():
    rng = np.random.default_rng(1)
    stratum, x, z = np.arange(60) // 20, rng.random(60) < 0.4, rng.normal(size=(60, 2))
    y, weights = rng.normal(size=60) + x, rng.choice([0, 0.5, 1], 60)
    fit, used = model(x, stratum, z).fit(y, weights), weights > 0
    columns = np.column_stack([x, z, np.eye(3)[stratum]])[used]
    expected = sm.WLS(y[used], columns, weights[used]).fit()
    assert fit.effect[0] == pytest.approx(expected.params[0])
    assert fit.plain[0] == pytest.approx(expected.bse[0] ** 2)
    assert fit.robust[0] == pytest.approx(expected.HC2_se[0] ** 2)


def test_pairs_give_the_paired_t_interval_and_the_exact_sign_flip_test():
    y = np.random.default_rng(2).normal(size=(12, 2)) + np.array([0, 0.8])
    pairs = model(np.arange(24) % 2, np.arange(24) // 2)
    assert np.ravel(pairs.fit(y.ravel()).interval) == pytest.approx(
        stats.ttest_rel(y[:, 1], y[:, 0]).confidence_interval()
    )
    exact = stats.permutation_test(
        (y[:, 1] - y[:, 0],), np.mean, permutation_type="samples", n_resamples=np.inf
    )
    assert pairs.test(y.ravel()).p[0] == pytest.approx(exact.pvalue)


def test_eight_against_eight_is_the_exact_rank_test():
    x = np.arange(16) < 8
    y = np.random.default_rng(3).normal(size=(16, 20)) + x[:, None]
    expected = stats.mannwhitneyu(y[x], y[~x], method="exact").pvalue
    assert model(x).test(stats.rankdata(y, axis=0)).p == pytest.approx(expected)


@pytest.mark.parametrize(("cases", "controls"), [(5, 0), (8, 2), (20, 30), (0, 25), (30, 0)])
def test_presence_matches_fishers_tail(cases, controls):
    y = np.r_[np.arange(30) < cases, np.arange(90) < controls]
    table = [[cases, 30 - cases], [controls, 90 - controls]]
    tail = min(stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater"))
    assert model(np.arange(120) < 30).test(y, step=1).p[0] == pytest.approx(2 * tail, rel=0.08)


def test_plates_match_the_exact_conditional_test():
    rng, x = np.random.default_rng(4), np.arange(120) % 8 < 4
    y = rng.random(120) < np.where(x, 0.6, 0.2)
    law = np.ones(1)
    for carriers in y.reshape(15, 8).sum(axis=1):
        law = np.convolve(law, stats.hypergeom.pmf(np.arange(5), 8, carriers, 4))
    found = model(x, np.arange(120) // 8).test(y, step=1).p[0]
    assert found == pytest.approx(2 * law[y[x].sum() :].sum(), rel=0.05)


@pytest.mark.parametrize("name", ["unequal", "covariate", "matched", "continuous"])
def test_sparse_skewed_values_hold_the_level(name):
    rng, x = np.random.default_rng(5), np.arange(120) % 4 == 0
    tested = {
        "unequal": model(x),
        "covariate": model(x, covariates=(rng.normal(size=120) + x)[:, None]),
        "matched": model(x, np.arange(120) // 4),
        "continuous": model(rng.lognormal(size=120)),
    }[name]
    p = tested.test(rng.lognormal(size=(120, 20_000)) * (rng.random((120, 20_000)) < 0.1)).p
    assert 0.02 < (p < 0.05).mean() < 0.056
    assert (p < 0.002).mean() < 0.003


def test_a_family_corrects_over_the_tests_that_ran():
    tests = pd.DataFrame({"effect": [1, -1, 1, 1.0], "p": [0.001, 0.01, 0.5, np.nan]})
    family = TestFamily(tests)
    assert list(family.table["q"][:3]) == pytest.approx(
        stats.false_discovery_control([0.001, 0.01, 0.5])
    )
    assert list(family.table["call"][:3]) == ["up", "down", "undecided"]
    assert (family.counts["n_tests"], family.counts["n_significant"]) == (3, 2)
