"""Made-up datasets keep the real design, and the rates measured on them are right."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reaudit import methods
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.diagnostics.calibration.analyses import Plan
from reaudit.methods.diagnostics.calibration.calls import Calls
from reaudit.methods.diagnostics.calibration.dealing import deal
from reaudit.methods.diagnostics.calibration.planting import SCENARIOS
from reaudit.methods.diagnostics.calibration.rates import (
    OWN,
    Failure,
    Score,
    mean_interval,
    rates_of,
    run_trials,
)

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}


def experiment(convert=lambda table: table, **options):
    data = methods.simulate_cohorts(**{"subjects": 20, "features": 40, "studies": 2} | options)
    data = replace(data, table=convert(data.table.div(data.table.sum(axis=1), axis=0)))
    return data, Plan("balanced").experiment(data, ARMS)


@given(st.lists(st.integers(1, 4), min_size=4, max_size=30), st.integers(0, 99), st.booleans())
def test_dealing_keeps_studies_cages_and_subjects_together(visits, seed, equal):
    subject = np.repeat(np.arange(len(visits)), 2 if equal else visits)
    cage, study = subject // 2, subject // 2 % 3
    everyone = np.ones(len(subject), bool)
    places, donors = deal(study, [cage, subject], everyone, np.random.default_rng(seed))
    assert len(set(places)) == len(set(donors)) == len(places)
    assert (study[places] == study[donors]).all()
    for level in (cage, subject):
        pairs = set(zip(level[places], level[donors], strict=True))
        assert len(pairs) == len(set(level[places])) == len(set(level[donors]))
    assert set(cage[places]) == set(cage)
    if equal and len(visits) % 2 == 0:
        assert len(places) == len(subject)


def test_every_subject_is_as_likely_to_be_dealt_to_a_case():
    _, made = experiment(subjects=4, studies=1)
    draws = (made.draw(SCENARIOS["no_effect"], seed) for seed in range(400))
    counts = (
        pd.concat(pd.Series(made.exposure, draw.donors) for draw in draws).groupby(level=0).sum()
    )
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("samples", ["all", "controls"])
def test_cases_can_be_made_to_favour_an_ecotype(samples):
    data = methods.simulate_cohorts(subjects=400, features=10, studies=1)
    made = Plan("balanced", samples).experiment(data, ARMS)
    made = replace(made, ecotype=np.arange(len(made.table)) // 2 % 2)
    planted = made.draw(SCENARIOS["favoured_ecotype"], 0)
    case = data.metadata.loc[planted.table.index, "diagnosis"] == "case"
    odds = stats.contingency.odds_ratio(pd.crosstab(case, planted.ecotype == planted.target))
    assert case.mean() == 0.5
    assert odds.confidence_interval().low < 4 < odds.confidence_interval().high


@pytest.mark.parametrize("name", SCENARIOS)
def test_planting_changes_only_cases_and_keeps_totals(name):
    data, made = experiment(lambda table: table * 100)
    made = replace(made, ecotype=np.arange(len(made.table)) % 3)
    planted = made.draw(replace(SCENARIOS[name], detection_limit=0), 0)
    real, case = data.table.loc[planted.donors].to_numpy(), made.exposure == 1
    np.testing.assert_allclose(planted.table.sum(axis=1), 100)
    np.testing.assert_array_equal(planted.table[~case], real[~case])
    assert np.allclose(planted.table, real) == (SCENARIOS[name].change is None)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: (t * 20_000).round(),
        lambda t: np.log(t + 1e-5),
        lambda t: (t > t.median()) * 1.0,
    ],
    ids=["shares", "counts", "logs", "presence"],
)
def test_balanced_effects_leave_the_rest_as_it_was_in_the_same_units(convert):
    data, made = experiment(convert, subjects=100)
    planted = made.draw(SCENARIOS["balanced"], 3)
    change = planted.table - data.table.loc[planted.donors].to_numpy()
    assert (np.sign(change.mean()) == planted.effect).all()
    assert (change.loc[:, planted.effect == 0] == 0).all(axis=None)
    assert planted.effect.value_counts().to_dict() == {0: 36, 1: 2, -1: 2}
    assert replace(made, table=planted.table).units == made.units


@pytest.mark.parametrize(("hits", "size"), [(0, 40), (3, 20), (17, 300), (10, 10)])
def test_the_interval_is_exact_for_zeros_and_ones(hits, size):
    exact = stats.binomtest(hits, size).proportion_ci()
    assert mean_interval((np.arange(size) < hits) * 1.0) == pytest.approx(tuple(exact))


def test_the_interval_covers_a_mean_that_rare_runs_decide():
    rng = np.random.default_rng(0)
    runs = np.where(rng.random((1000, 30)) < 0.05, 1, rng.beta(1, 39, (1000, 30)))
    low, high = np.array([mean_interval(shares) for shares in runs]).T
    assert ((low < 0.05 + 0.95 / 40) & (high > 0.05 + 0.95 / 40)).mean() > 0.94


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=40), st.data())
def test_a_failure_never_improves_a_rate(scores, more):
    runs = [{OWN: Score(fdp, power, 1)} for fdp, power in scores]
    failed = more.draw(st.integers(1, len(runs) - 1))
    before, after = rates_of(runs, OWN), rates_of([Failure("x")] * failed + runs[failed:], OWN)
    assert after["fdr"] >= before["fdr"] - 1e-12
    assert after["power"] <= before["power"] + 1e-12


def coin(rate):
    return lambda planted, _: {
        OWN: Score(np.random.default_rng(planted.seed).random() < rate, 1, 1)
    }


def trials(trial, **options):
    made, scenarios = experiment(subjects=3, features=8)[1], {"no_effect": SCENARIOS["no_effect"]}
    options = {"limit": 0.1, "most": 300, "least": {}, "seed": 0} | options
    return run_trials(made, trial, scenarios, **options)["no_effect"]


def test_it_stops_once_the_verdict_is_clear():
    assert [len(trials(coin(rate))) for rate in (1, 0)] == [10, 60]
    assert len(trials(coin(1), least={"no_effect": 25})) == 25


def test_it_takes_up_a_run_that_was_stopped(tmp_path):
    journal, numbers = tmp_path / "journal", []

    def trial(planted, number):
        numbers.append(number)
        if len(numbers) == 15:
            raise KeyboardInterrupt
        return coin(0.1)(planted, number)

    with pytest.raises(KeyboardInterrupt):
        trials(trial, most=30, journal=journal)
    journal.write_text(journal.read_text()[:-3])
    assert trials(trial, most=30, journal=journal) == trials(coin(0.1), most=30)
    assert numbers == [*range(15), *range(13, 30)]
    assert not journal.exists()


FEATURES = pd.Index(["s__E_coli", "s__P_copri", "16S rRNA-x", "d", "e"])
EFFECT = pd.Series([1, 0, -1, 0, 0], FEATURES)
IDS = ["s__E_coli", "P copri", "X16S.rRNA.x", "d", "e"]
Q = [0.01, 0.02, 0.3, None, 0.9]


def by_term(*terms):
    rows = {
        (f, term): q if "dx" in term else 0 for term in terms for f, q in zip(IDS, Q, strict=True)
    }
    return pd.Series(rows).rename_axis(["feature", "term"]).to_frame("qval")


@pytest.mark.parametrize(
    "values",
    [
        {"r": pd.DataFrame({"pvalue": 0.0, "padj": Q}, IDS)},
        {"r": pd.DataFrame({"padj": 0.0, "reject": [True, True, False, None, False]}, IDS)},
        {
            "r": pd.DataFrame(
                {"taxon": IDS, "q_(Intercept)": 0, "q_dxCD": Q, "q_dxUC": 0, "q_age": 0}
            )
        },
        {"r": pd.DataFrame({"qval_individual_abundance": 0, "qval_joint": Q}, IDS)},
        {"all_results": by_term("dxCD", "age", "studyB"), "significant_results": by_term("age")},
        {"hits": pd.DataFrame({"fold": [2, 3]}, IDS[:2]), "means": pd.DataFrame({"m": 1}, IDS)},
        {"n": 2, "significant": IDS[:2]},
    ],
)
def test_the_discoveries_are_found_in_any_layout(values):
    calls = Calls(FEATURES, 0.05, (["dx"], ["CD", "well"])).locate(values)
    assert calls.score(values, EFFECT) == (0.5, 0.5, 2)


def test_a_test_of_whole_profiles_is_false_only_with_no_effect():
    values = {"adonis": pd.DataFrame({"Pr(>F)": [0.001, 0.01, None]}, ["study", "dx", "Total"])}
    calls = Calls(FEATURES, 0.05, (["dx"], [])).locate(values)
    assert calls.score(values, EFFECT) == (0, 1, 1)
    assert calls.score(values, 0 * EFFECT).fdp == 1


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"r": pd.DataFrame({"q": Q}, list("vwxyz"))}, AnalysisError, "name no feature"),
        ({n: pd.DataFrame({"q": Q}, IDS) for n in "ab"}, InputError, "which `table`"),
        ({"r": pd.DataFrame({"q_a": Q, "q_b": Q}, IDS)}, InputError, "which `column`"),
        ({"r": pd.DataFrame({"score": Q}, IDS)}, InputError, "which `column`"),
        ({"r": by_term("ill", "age")}, InputError, "which `term`"),
    ],
)
def test_it_does_not_guess(values, error, message):
    with pytest.raises(error, match=message):
        Calls(FEATURES, 0.05, (["dx"], ["CD"])).locate(values)


def test_calibration_names_the_harm_that_the_data_holds():
    data = methods.simulate_cohorts(
        subjects=30, samples_per_subject=4, features=40, ecotypes=1, affected=0, studies=2
    )
    design = {"subject": "subject", "study": "study"}
    test = methods.differential_abundance(data.table, data.metadata, **ARMS, **design)
    found = methods.calibration(test, repeats=12)
    harm = found.causes
    assert harm.loc["repeated_subjects", "fdr_low"] > 0.15 > harm.loc["study_structure", "fdr"]
    assert (
        found.designs.loc["no_groups", "fdr"] == found.scenarios.loc["fold_changes", "fdr"] < 0.12
    )
    assert found.rates["power"] == found.designs.loc["no_groups", "power"] > 0.5
    assert found.designs.loc["naive_no_groups", "fdr_low"] > 0.4
