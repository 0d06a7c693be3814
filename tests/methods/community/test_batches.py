import numpy as np
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

from reaudit.errors import InputError
from reaudit.methods.community.batches import batch_effects
from reaudit.methods.simulators.predictors import simulate_predictors


def partition(data, **options):
    return batch_effects(data.table, data.metadata, label="diagnosis", **data.declared, **options)


@pytest.mark.parametrize("studies", [3, 9])
def test_shares_are_type_two_sums_of_squares(studies):
    data = simulate_predictors(
        subjects=180,
        features=4,
        classes=3,
        informative=2,
        studies=studies,
        study_effect=0.5,
        confounding=0.4,
    )
    frame = data.table.join(data.metadata)
    squares = sum(
        anova_lm(smf.ols(f"{gene} ~ study + diagnosis", frame).fit(), typ=2)["sum_sq"]
        for gene in data.table
    ) / (data.table.var().sum() * 179)
    found = partition(data)
    assert (found.study.r2, found.phenotype.r2) == pytest.approx(
        tuple(squares[["study", "diagnosis"]])
    )
    assert found.shared == pytest.approx(1 - squares.sum())


@pytest.mark.parametrize("studies", [3, 9])
def test_p_for_one_feature_is_the_f_tests(studies):
    data = simulate_predictors(
        subjects=180, features=1, studies=studies, study_effect=0.1, confounding=0.3
    )
    expected = anova_lm(
        smf.ols("gene_1 ~ study + diagnosis", data.table.join(data.metadata)).fit(), typ=2
    )
    found = partition(data, permutations=9999)
    assert (found.study.p, found.phenotype.p) == pytest.approx(
        tuple(expected["PR(>F)"][["study", "diagnosis"]]), abs=0.03
    )


def test_a_study_does_not_pass_for_the_phenotype():
    options = {"studies": 4, "study_effect": 1, "confounding": 0.6, "features": 30}
    runs = [partition(simulate_predictors(**options, seed=s), permutations=99) for s in range(20)]
    assert all(run.naive.p < 0.05 and run.study.p < 0.05 for run in runs)
    assert sum(run.phenotype.p < 0.05 for run in runs) <= 3
    assert np.mean([run.phenotype.effect for run in runs]) == pytest.approx(0, abs=0.001)


def test_the_interval_covers_the_planted_share():
    options = {"subjects": 200, "features": 10, "informative": 5, "studies": 2}
    terms = [
        partition(simulate_predictors(**options, seed=s), permutations=19).phenotype
        for s in range(40)
    ]
    assert sum(term.ci_low < 1.25 / 11.25 < term.ci_high for term in terms) >= 35


def test_full_confounding_is_all_shared():
    found = partition(simulate_predictors(studies=2, study_effect=1, confounding=1))
    assert np.isnan(found.phenotype.r2)
    assert found.why_missing
    assert found.shared > 0.2


def test_one_study_is_refused():
    with pytest.raises(InputError, match="at least 2 studies"):
        partition(simulate_predictors())
