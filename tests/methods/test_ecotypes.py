import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from reaudit.errors import AnalysisError, InputError
from reaudit.methods import ecotypes, simulate_cohorts
from reaudit.methods.clustering.agreement import adjusted_rand
from reaudit.methods.clustering.clustering import METHODS, principal_components
from reaudit.methods.stats.transforms import clr

DATA = simulate_cohorts(subjects=40, affected=0, separation=2)


@pytest.mark.parametrize("method", METHODS)
def test_planted_ecotypes_are_found_in_any_order(method):
    found = ecotypes(DATA.table, method=method, k=3, starts=4)
    assert adjusted_rand_score(found.labels, DATA.metadata["ecotype"]) > 0.9
    assert found.sizes.is_monotonic_decreasing
    shuffled = DATA.table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    pd.testing.assert_series_equal(
        ecotypes(shuffled, method=method, k=3, starts=4).labels, found.labels
    )


@pytest.mark.parametrize("method", ["lda", "kmeans"])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_choice_of_k_finds_the_truth_or_no_clusters(method, k):
    rng = np.random.default_rng(k)
    logs = rng.normal(0, 1.5, (k, 60))[np.arange(300) % k] + rng.normal(size=(300, 60))
    assert ecotypes(pd.DataFrame(np.exp(logs)), method=method, k=range(2, 5)).k == k


def test_a_gradient_is_no_cluster_though_it_is_cut_reproducibly():
    rng = np.random.default_rng(0)
    logs = np.outer(rng.normal(size=2000), rng.normal(size=30)) + rng.normal(0, 0.3, (2000, 30))
    found = ecotypes(pd.DataFrame(np.exp(logs)), method="kmeans", k=[2, 3])
    assert found.k_choice.loc[2, "strength"] > 0.8
    assert found.k == 1


@pytest.mark.parametrize("method", METHODS)
def test_projection_matches_names_and_recovers_groups(method):
    found = ecotypes(DATA.table[:150], method=method, k=3, starts=4)
    renamed = (
        DATA.table.iloc[150:, :60].rename(columns=lambda name: "s__" + name.upper()).iloc[:, ::-1]
    )
    projection = found.project(renamed)
    assert projection.n_matched == 60
    labels = pd.concat([found.labels, projection.labels])
    assert adjusted_rand_score(labels, DATA.metadata["ecotype"]) > 0.85


def test_a_name_follows_its_marker_or_fails():
    plain = ecotypes(DATA.table, k=3)
    marker = plain.groups.loc["E2", "marker"]
    named = ecotypes(DATA.table, k=3, names={"Rich": marker}, seed=5)
    assert (named.labels == "Rich").equals(plain.labels == "E2")
    with pytest.raises(AnalysisError, match="same group"):
        ecotypes(DATA.table, k=3, names={"A": marker, "B": marker})
    with pytest.raises(AnalysisError, match="ambiguous"):
        ecotypes(DATA.table.assign(flat=0.01), k=3, names={"A": "flat"})


@pytest.mark.parametrize("shape", [(60, 12), (12, 60)])
def test_components_match_scikit_learn(shape):
    values = np.random.default_rng(0).lognormal(size=shape)
    scores, project = principal_components(values, 4)
    np.testing.assert_allclose(np.abs(scores), np.abs(PCA(4).fit_transform(clr(values))), atol=1e-8)
    np.testing.assert_allclose(project(values, np.ones(shape[1], bool)), scores)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=40))
def test_the_rand_index_matches_scikit_learn(pairs):
    first, second = np.array(pairs).T
    assert adjusted_rand(first, second) == pytest.approx(
        adjusted_rand_score(first, second), abs=1e-12
    )


def test_degenerate_input():
    with pytest.raises(AnalysisError, match="k is 5, but there are only 3 samples"):
        ecotypes(DATA.table[:3], k=5)
    with pytest.raises(AnalysisError, match="same profile"):
        ecotypes(pd.DataFrame(np.full((20, 5), 0.2)), method="kmeans", k=2)
    with pytest.raises(InputError, match="negative"):
        ecotypes(DATA.table - 0.5, k=2)
