import numpy as np
import pytest

from reaudit.errors import InputError
from reaudit.methods.prediction.pathways import pathway_selection
from reaudit.methods.prediction.priors import prior_reuse
from reaudit.methods.simulators.predictors import simulate_predictors

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
SETS = {f"set_{i:02}": [f"gene_{4 * i + j + 1:03}" for j in range(4)] for i in range(50)}


def search(data, **options):
    options = {"sets": SETS, "permutations": 199} | options
    return pathway_selection(data.table, data.metadata, **ARMS, **data.design, **options)


@pytest.mark.parametrize("design", [{}, {"studies": 4, "study_effect": 1, "confounding": 0.5}])
def test_the_best_of_fifty_is_significant_only_if_the_search_is_ignored(design):
    runs = [search(simulate_predictors(**design, seed=seed)) for seed in range(40)]
    assert sum(run.naive.loc[run.pathway, "p"] < 0.05 for run in runs) >= 30
    assert sum(run.p < 0.05 for run in runs) <= 5
    assert np.mean([run.naive["p"] < 0.05 for run in runs]) == pytest.approx(0.045, abs=0.015)


def test_a_planted_set_is_found_with_its_excess_correlation():
    data = simulate_predictors(informative=4)
    found = search(data)
    strength = data.table.corrwith(data.metadata["diagnosis"] == "case").abs()
    assert (found.pathway, found.p) == ("set_00", 1 / 200)
    assert found.effect == pytest.approx(strength[:4].mean() - strength[4:].mean())
    assert 0 < found.ci_low < found.naive.loc["set_00", "ci_low"]


def test_a_signal_in_every_gene_enriches_no_set():
    runs = [
        search(simulate_predictors(informative=200, effect=0.6, seed=seed)) for seed in range(20)
    ]
    assert sum(run.p < 0.05 for run in runs) <= 2


def test_a_prespecified_set_keeps_its_own_p():
    found = search(simulate_predictors(), pathway="set_07")
    assert found.p == found.naive.loc["set_07", "p"] < found.sets.loc["set_07", "p"]


def test_names_are_matched_and_small_sets_skipped():
    sets = {
        "a": ["Gene 001", "gene_002", "gene_002", "gene_003", "absent"],
        "b": ["gene_004", "absent"],
    }
    found = search(simulate_predictors(), sets=sets)
    assert (found.sets["size"].to_dict(), found.skipped, found.n_matched) == ({"a": 3}, 1, 3)
    with pytest.raises(InputError, match='"b" needs at least 3'):
        search(simulate_predictors(), sets=sets, pathway="b")
    with pytest.raises(InputError, match='The sets name "TP53"; the table has "gene_001"'):
        search(simulate_predictors(), sets={"a": ["TP53"]})


def test_a_posterior_is_the_normalised_product_of_prior_and_likelihood():
    grid = np.linspace(-15, 15, 30_001)
    density = np.exp(-((grid - 1.3) ** 2) / (2 * 0.4) - (grid + 1) ** 2 / (2 * 2.5))
    mean = np.average(grid, weights=density)
    row = prior_reuse(1.3, 0.4, {"a": (-1, 2.5)}).loc["a"]
    assert (row["mean"], row["variance"]) == pytest.approx(
        (mean, np.average((grid - mean) ** 2, weights=density))
    )
    assert row["probability_positive"] == pytest.approx(
        np.average(grid > 0, weights=density), abs=1e-3
    )
