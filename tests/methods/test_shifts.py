"""`compare_groups` in every design, against R and SciPy; and the scaling of abundances."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reaudit.errors import InputError
from reaudit.methods import compare_groups, partial_correlation, summary
from reaudit.methods.association.abundances import holds_abundances

ARMS = {"case": {"arm": "b"}, "control": {"arm": "a"}}
INTERVAL = ["effect", "ci_low", "ci_high", "p"]


def study(groups, size, arms, seed=0, effect=0.8):
    """`groups` of `size` rows with a shared intercept, and the arm as a function of (group, place)."""
    rng = np.random.default_rng(seed)
    group, place = np.divmod(np.arange(groups * size), size)
    arm = arms(group, place)
    y = rng.normal(size=groups)[group] + rng.normal(size=len(group)) + effect * arm
    columns = {"y": y, "arm": np.array(list("abc"))[arm], "group": group, "place": place}
    return pd.DataFrame(columns).astype({"group": str})


def numbers(found):
    return [getattr(found, name) for name in INTERVAL]


@pytest.mark.parametrize("pairs", [9, 40])
def test_pairs_get_the_signed_rank_test_or_the_paired_t_test(r, pairs):
    frame = study(pairs, 2, lambda group, place: place)
    theirs = r(
        'a <- d$y[d$arm == "a"]; b <- d$y[d$arm == "b"]\n'
        "w <- wilcox.test(b, a, paired = TRUE, conf.int = TRUE); t <- t.test(b, a, paired = TRUE)\n"
        "cbind(ranks = c(w$estimate, w$conf.int, w$p.value), linear = c(t$estimate, t$conf.int, t$p.value))"
        " |> data.frame(row.names = NULL)",
        d=frame,
    )
    ranks = compare_groups(frame, value="y", subject="group", **ARMS)
    assert ranks.effect == pytest.approx(theirs["ranks"].iloc[0])
    assert ranks.p == pytest.approx(theirs["ranks"].iloc[3], rel=1e-9 if pairs < 15 else 0.05)
    assert numbers(ranks)[1:3] == pytest.approx(theirs["ranks"].iloc[1:3].tolist(), abs=0.1)
    linear = compare_groups(frame, value="y", subject="group", method="linear", **ARMS)
    assert numbers(linear) == pytest.approx(theirs["linear"].tolist())
    assert (ranks.n_cases, ranks.n_controls, ranks.left_out) == (pairs, pairs, {})


@pytest.mark.parametrize(
    ("arms", "design"),
    [
        (lambda group, place: group % 2, {"subject": "group"}),
        (lambda group, place: group % 2, {"block": "group"}),
        (lambda group, place: place % 2, {"block": "group"}),
    ],
    ids=["visits", "cages", "litters"],
)
def test_mixed_designs_agree_with_lme4(r, arms, design):
    frame = study(16, 4, arms)
    theirs = r("coef(summary(lme4::lmer(y ~ arm + (1 | group), d)))", d=frame).iloc[1]
    found = compare_groups(frame, value="y", method="linear", **ARMS, **design)
    df = 47 if frame["arm"].iloc[:4].nunique() == 2 else 14
    assert found.effect == pytest.approx(theirs["Estimate"])
    assert found.p == pytest.approx(2 * stats.t.sf(abs(theirs["t value"]), df), rel=1e-3)
    ranks = compare_groups(frame, value="y", **ARMS, **design)
    assert ranks.ci_low < found.effect < ranks.ci_high


def test_a_change_is_the_interaction_of_a_mixed_model(r):
    frame = study(20, 2, lambda group, place: group % 2).eval("y = y + place * (arm == 'b')")
    theirs = r("coef(summary(lme4::lmer(y ~ arm * place + (1 | group), d)))", d=frame).iloc[3]
    change = {"from": {"place": 0}, "to": {"place": 1}}
    found = compare_groups(
        frame, value="y", subject="group", change=change, method="linear", **ARMS
    )
    assert found.effect == pytest.approx(theirs["Estimate"])
    assert found.p == pytest.approx(2 * stats.t.sf(abs(theirs["t value"]), 18), rel=1e-3)


def test_several_levels_get_kruskal_wallis_friedman_or_anova():
    frame = study(12, 3, lambda group, place: place, effect=0.5)
    arms = [part["y"] for _, part in frame.groupby("arm")]
    found = compare_groups(frame, value="y", outcome="arm", reference="b")
    assert found.p == pytest.approx(stats.kruskal(*arms).pvalue)
    assert found.levels.table["p"].to_dict() == pytest.approx(
        {name: stats.mannwhitneyu(arms[i], arms[1]).pvalue for name, i in (("a", 0), ("c", 2))}
    )
    crossover = compare_groups(frame, value="y", outcome="arm", subject="group")
    assert crossover.p == pytest.approx(stats.friedmanchisquare(*arms).pvalue)
    linear = compare_groups(frame, value="y", outcome="arm", method="linear")
    assert linear.p == pytest.approx(stats.f_oneway(*arms).pvalue)
    with pytest.raises(InputError, match="no one direction"):
        compare_groups(frame, value="y", outcome="arm", alternative="less")


def test_a_continuous_outcome_gives_its_slope_despite_an_outlier():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"dose": rng.normal(size=150)}).assign(noise=rng.normal(size=150))
    frame["y"] = 2 * frame["dose"] + frame["noise"] + 500 * (frame.index == 0)
    found = compare_groups(frame, value="y", outcome="dose")
    clean = stats.linregress(frame["dose"][1:], frame["y"][1:])
    assert found.effect == pytest.approx(clean.slope, abs=clean.stderr)
    assert found.ci_high - found.ci_low == pytest.approx(4 * clean.stderr, rel=0.25)
    assert found.p < 1e-10


def test_three_cages_against_three_cannot_reach_significance():
    frame = study(6, 8, lambda group, place: group % 2, effect=50)
    found = compare_groups(frame, value="y", block="group", **ARMS)
    assert (found.p, found.n_cases) == (pytest.approx(0.1), 24)
    assert np.isnan(found.ci_low)


def test_a_covariate_in_unequal_arms_keeps_the_level_and_the_coverage():
    rng, p, covered = np.random.default_rng(2), [], []
    for _ in range(150):
        case = np.arange(80) < 20
        age = rng.normal(size=80) + case
        frame = pd.DataFrame({"age": age, "arm": np.where(case, "b", "a")})
        frame["y"] = np.exp(age + rng.normal(size=80))
        found = compare_groups(frame, value="y", covariates="age", **ARMS)
        p.append(found.p)
        covered.append(found.ci_low <= 0 <= found.ci_high)
    assert np.mean(np.array(p) < 0.05) < 0.09
    assert np.mean(covered) > 0.9


def community(n, seed, depth=20_000):
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(np.linspace(2, -5, 60), 1.6, (n, 60))
    reads = (depth * rng.lognormal(0, 0.7, n)).astype(int)
    return pd.DataFrame(
        rng.multinomial(reads, shares / shares.sum(axis=1, keepdims=True))
    ).add_prefix("t")


def test_depth_is_no_difference_in_abundance():
    case = np.arange(200) < 100
    counts, about = (
        community(200, 3, np.where(case, 60_000, 15_000)),
        pd.DataFrame({"arm": np.where(case, "b", "a")}),
    )
    p = [compare_groups(counts, about, value=name, **ARMS).p for name in counts]
    assert min(p) > 0.05 / len(p)
    assert compare_groups(counts, about, value="t0", scale="none", **ARMS).p < 1e-4
    assert summary(counts, value="t0").columns.loc["t0", "mean"] == pytest.approx(
        (counts["t0"] / counts.sum(axis=1)).mean()
    )


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_independent_species_do_not_correlate(method):
    counts, rng = community(150, 4), np.random.default_rng(0)
    pairs = [rng.choice(counts.columns, 2, replace=False) for _ in range(200)]
    p = np.array([partial_correlation(counts, x=x, y=y, method=method).p for x, y in pairs])
    assert (p < 0.05).mean() < 0.09
    assert (p < 0.001).sum() <= 1


def test_only_abundances_are_scaled():
    counts = community(30, 5)
    assert holds_abundances(counts)
    assert holds_abundances(counts.div(counts.sum(axis=1), axis=0) * 100)
    assert not holds_abundances((counts > 0).astype(int))
    assert not holds_abundances(counts.iloc[:, :4])
    assert not holds_abundances(counts.assign(site="a"))
    assert not holds_abundances(pd.DataFrame(np.random.default_rng(0).gamma(3, 5, (30, 20))))
