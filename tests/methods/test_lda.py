import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import digamma

from reaudit.methods.clustering import lda
from reaudit.methods.stats.transforms import proportions
from tests.benchmarks.lda import reference_model


def corpus(n=200, m=41, k=3, seed=0):
    rng = np.random.default_rng(seed)
    topics, shares = rng.dirichlet(np.full(m, 0.2), k), rng.dirichlet(np.full(k, 0.3), n)
    return rng.multinomial(2000, shares @ topics).astype(float), topics


def test_planted_topics_are_recovered():
    counts, topics = corpus()
    fitted = proportions(lda.fit_lda(counts, 3, starts=3).components)
    distance = np.abs(fitted[:, None] - topics).sum(axis=2) / 2
    assert distance[linear_sum_assignment(distance)].max() < 0.05


def test_scikit_learn_agrees_on_perplexity_and_shares():
    counts, _ = corpus(260)
    train, test = counts[:200], counts[200:]
    topics = lda.fit_lda(train, 3)
    theirs = reference_model(3, max_iter=30).fit(train)
    ours = reference_model(3, components=topics.components)
    assert ours.perplexity(test) < theirs.perplexity(test) * 1.005
    np.testing.assert_allclose(topics.transform(test), ours.transform(test), atol=0.005)


@pytest.mark.parametrize("k", [2, 4, 12])
def test_the_series_matches_digamma(k):
    counts = np.tile(np.r_[0, np.logspace(-3, 7, 200)].astype(np.float32), (k, 1))
    np.testing.assert_allclose(lda._weights(counts), np.exp(digamma(counts + 1 / k)), rtol=1e-3)


def test_a_sample_is_assigned_alike_whatever_its_neighbours():
    counts, _ = corpus()
    topics = lda.fit_lda(counts, 3)
    np.testing.assert_array_equal(
        topics.transform(counts)[150:153], topics.transform(counts[150:153])
    )


def test_whole_percentages_are_not_taken_for_counts():
    percentages = np.array([[60.0, 40], [1, 98]])
    np.testing.assert_allclose(lda.as_counts(percentages), lda.as_counts(percentages / 100))
    np.testing.assert_equal(lda.as_counts(percentages * 7), percentages * 7)
