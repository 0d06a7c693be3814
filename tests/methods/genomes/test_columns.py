"""Correlations, comparisons, summaries, thresholds and coupling."""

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
from reaudit.methods.association.thresholds import threshold_sweep
from reaudit.methods.association.traits import coupling
from reaudit.methods.simulators.communities import simulate_communities
from reaudit.methods.simulators.modules import simulate_modules
from reaudit.methods.stats.ranks import ranked
from reaudit.readers.long import read_long
from tests.benchmarks.calibration_genomes import SCENARIOS, rates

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


def test_classes_against_pandas():
    data = simulate_modules(association=0.9, spread=2)
    cuts = {"core": "mean", "fitness": {"quantile": 0.75}}
    found = threshold_sweep(data.table, data.metadata, cuts=cuts, module="module", min_members=6)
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
        data.table.iloc[::-1], data.metadata, cuts=cuts, module="module", min_members=6
    )
    pd.testing.assert_frame_equal(found.cuts, again.cuts)


def test_a_blank_is_not_false_and_an_empty_class_is_a_result():
    genes = pd.DataFrame(
        {
            "module": list("aabbccdd"),
            "core": ["True", None, "TRUE", "true", "yes", "1", "False", "True"],
        }
    )
    found = threshold_sweep(genes, cuts={"core": "median"}, module="module")
    assert found.classes["n"].to_dict() == {"high": 0, "low": 4}
    assert (found.classes.loc["low", "mean"], found.left_out) == (0.875, {"blank values": 1})


def test_without_modules_the_cut_makes_all_of_its_own_gap(table):
    row = threshold_sweep(table, cuts={"x": 0}).cuts.loc["x"]
    assert (row["gap_chance"], row["p"]) == (row["gap"], 1)


def test_groundwater(data):
    folder = data / "groundwater"
    counts = read_long(
        folder / "community_taxon_counts.tsv",
        "",
        sample=["sdt_sample_name"],
        feature="genus",
        value="read_count",
        duplicates="sum",
    )[0]
    traits = read_long(
        folder / "taxon_functional_features.tsv",
        "",
        sample=["genus"],
        feature="feature_name",
        value="feature_value",
        where={"mapping_mode": "strict_single_clade"},
    )[0]
    carriers = pd.read_csv(data / "fitness/experimental_action_plan.tsv", sep="\t")["genus"]
    found, name = coupling(counts, carriers=carriers, traits=traits), "cog_defense_fraction"
    three = [*found.naive.loc[name, ["rho", "rho_without_carriers"]], found.traits.loc[name, "rho"]]
    assert (len(found.carriers), np.round(three, 2).tolist()) == (15, [0.35, 0.17, -0.03])


@pytest.mark.parametrize("study", [None, "study"])
def test_coupling_leaves_out_carriers_and_taxa_with_no_value(study):
    data = simulate_communities(coupling=0.8, traits=1)
    carriers, traits = (
        data.companions["carriers"].table.index,
        data.companions["traits"].table.copy(),
    )
    traits.iloc[-50:] = np.nan
    rest, about = (
        data.table.iloc[:, len(carriers) : -50],
        data.metadata.assign(study=np.arange(100) % 2),
    )
    score = rest @ traits["trait_1"][rest.columns] / rest.sum(axis=1)
    found = coupling(
        data.table.iloc[::-1, ::-1],
        about,
        carriers=carriers.str.upper(),
        traits=traits,
        study=study,
    ).traits.iloc[0]
    assert found["rho"] == pytest.approx(
        stats.spearmanr(data.table[carriers].sum(axis=1), score).statistic,
        abs=0.01 if study else 1e-12,
    )
    assert found["p"] == max(found["p_samples"], found["p_taxa"]) < 0.05


@given(EIGHTHS, st.sampled_from([1e-200, 0.1, 1e30]))
def test_packed_ranks_are_scipys(values, unit):
    assert ranked(np.array([values]) * unit)[0].tolist() == stats.rankdata(values).tolist()


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: f"{s[0]}: {s[1]}")
def test_a_short_calibration(scenario):
    kind, name, planted, _, function, options = scenario
    _, sound, *caution = rates(
        function, 6 if planted or kind == "category_enrichment" else 20, **options
    )
    if "follow" in name and not planted:
        assert caution[0] >= 0.9
    else:
        assert sound >= 0.5 if planted else sound <= 0.2
