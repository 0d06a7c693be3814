import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from reaudit.errors import AnalysisError
from reaudit.methods.prediction.timing import marker_timing
from reaudit.methods.simulators.treatments import simulate_treatments

DESIGN = {
    "case": {"phenotype": "resistant"},
    "control": {"phenotype": "sensitive"},
    "untreated": {"condition": "untreated"},
    "treated": {"condition": "treated"},
    "subject": "subject",
}


def test_paired_subjects_give_the_t_test_on_their_changes():
    data = simulate_treatments(subjects=12, features=30)
    change = data.table.iloc[1::2].to_numpy() - data.table.iloc[::2].to_numpy()
    expected = stats.ttest_ind(change[1::2], change[::2])
    found = marker_timing(data.table, data.metadata, **DESIGN).reactive
    assert found["p"].to_numpy() == pytest.approx(expected.pvalue)
    assert found["ci_low"].to_numpy() == pytest.approx(expected.confidence_interval().low)


def test_unpaired_subjects_give_the_regressions_interaction():
    data = simulate_treatments(subjects=50, features=1, innate=0, paired=False)
    model = smf.ols("gene_1 ~ phenotype * condition", data.table.join(data.metadata)).fit(
        cov_type="HC2"
    )
    row = marker_timing(data.table, data.metadata, **DESIGN).reactive.iloc[0]
    assert row["effect"] == pytest.approx(model.params.iloc[-1])
    assert row["ci_high"] - row["effect"] == pytest.approx(1.985 * model.bse.iloc[-1], rel=0.01)


@pytest.mark.parametrize("paired", [True, False])
def test_with_missing_samples_and_no_change_the_interaction_keeps_its_level(paired):
    data = simulate_treatments(
        subjects=12, features=4000, innate=2000, reactive=0, effect=1.2, paired=paired
    )
    found = marker_timing(data.table.sample(frac=0.75, random_state=0), data.metadata, **DESIGN)
    assert 0.02 < (found.reactive["p"] < 0.05).mean() < 0.06
    assert (found.naive["timing"] == "reactive").sum() > 100
    assert (found.markers["timing"] == "reactive").sum() <= 1


def test_planted_markers_get_their_timing():
    data = simulate_treatments(effect=2)
    timing = marker_timing(data.table, data.metadata, **DESIGN).markers["timing"]
    assert np.mean(timing == ["innate"] * 10 + ["reactive"] * 10 + ["undecided"] * 80) >= 0.95


def test_an_arm_that_was_never_untreated_is_refused():
    data = simulate_treatments()
    kept = data.metadata.query("phenotype == 'sensitive' or condition == 'treated'")
    with pytest.raises(AnalysisError, match="cannot be told from the treatment"):
        marker_timing(data.table, kept, **DESIGN)
