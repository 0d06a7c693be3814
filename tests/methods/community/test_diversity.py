import numpy as np
import pytest
import statsmodels.formula.api as smf

from reaudit.methods import diversity
from tests.methods.community.samples import ARMS, counts, random_tree, trial, visits


def test_indices_are_vegans(r):
    table, about = trial(1, reads=(900, 400))
    code = "data.frame(richness=vegan::rarefy(table, 400), shannon=vegan::diversity(table), simpson=vegan::diversity(table, 'simpson'))"
    expected = r(code, table=table)
    richness = diversity(table, about, **ARMS, index="richness")
    assert richness.depth == 400
    assert richness.values.to_numpy() == pytest.approx(expected["richness"].to_numpy())
    for index in ("shannon", "simpson"):
        whole = diversity(table, about, outcome="clinic", index=index)
        assert whole.values.to_numpy() == pytest.approx(expected[index].to_numpy())


def test_faiths_diversity_is_the_mean_of_scikit_bios_over_rarefactions(tmp_path):
    from skbio.diversity import alpha_diversity

    table, about = trial(2, n=12, reads=(600, 150))
    tree, rng = random_tree([*table.columns, "unused"], tmp_path), np.random.default_rng(0)
    found = diversity(table, about, **ARMS, index="faith", tree=tree).values

    def faith(rows):
        return alpha_diversity("faith_pd", rows, taxa=list(table.columns), tree=tree.to_skbio())

    assert found.iloc[:6].tolist() == pytest.approx(faith(table.to_numpy()[:6]).tolist())
    draws = rng.multivariate_hypergeometric(table.to_numpy()[-1], 150, size=1000)
    assert found.iloc[-1] == pytest.approx(faith(draws).mean(), rel=0.01)


def test_the_effect_is_that_of_least_squares():
    table, about = trial(3, effect=1.5)
    found = diversity(table, about, **ARMS, covariates=["age"], study="clinic")
    fit = smf.ols("shannon ~ arm + age + clinic", about.join(found.values)).fit()
    assert found.effect == pytest.approx(fit.params["arm[T.treated]"])
    assert found.ci_high < 0
    assert found.p < 0.01
    assert list(found.studies.index.get_level_values("study")) == ["east", "west"]


@pytest.mark.parametrize("as_shares", [False, True])
def test_depth_does_not_pass_for_richness(as_shares):
    trials = (trial(seed, reads=(2000, 500)) for seed in range(30))
    runs = [
        diversity(
            table.div(table.sum(axis=1), axis=0) if as_shares else table,
            about,
            **ARMS,
            index="richness",
        )
        for table, about in trials
    ]
    assert sum(run.p < 0.05 for run in runs) <= 4
    assert all(run.naive["p"] < 0.05 for run in runs)
    assert np.mean([run.effect for run in runs]) == pytest.approx(0, abs=0.3)


def test_profiles_without_counts_are_cut_off_at_one_limit():
    table, about = trial(7, reads=(10**8, 10**8))
    shares = table.div(table.sum(axis=1), axis=0)
    seen = shares.where(shares.ge(np.where(about["arm"] == "treated", 2e-3, 5e-4), axis=0), 0)
    found = diversity(seen, about, **ARMS, index="richness")
    assert found.naive["p"] < 1e-4 < 0.05 < found.p
    above = seen.div(seen.sum(axis=1), axis=0) >= 1 / found.depth
    assert found.values.tolist() == above.sum(axis=1).tolist()


def test_one_failed_library_does_not_set_the_depth():
    table, about = trial(4)
    table.iloc[5] //= 100
    found = diversity(table, about, **ARMS, index="richness")
    assert (found.depth, found.design.left_out) == (3000, {"fewer than 3,000 reads": 1})


def test_pairs_show_what_pooling_hides():
    logs, about, rng = visits(5, subjects=60, times=2)
    logs[1::2, :3] += 0.5
    found = diversity(counts(logs, 5000, rng), about, outcome="visit", subject="who")
    assert found.p < min(0.01, found.naive["p"] / 10)


def test_several_levels_are_each_set_against_the_reference():
    table, about = trial(6, n=90, treated=30, effect=2.5)
    about["group"] = np.repeat(["high", "none", "sham"], 30)
    found = diversity(table, about, outcome="group", reference="none")
    assert found.levels.table["call"].to_dict() == {"high": "down", "sham": "undecided"}
    assert found.p == found.levels.table["q"].min()
    assert np.isnan(found.effect)
