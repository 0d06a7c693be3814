"""Cluster cells, and test genes between the clusters: on the same counts, or on split ones."""

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA


def markers(data, split, repeats=20):
    """With `split`, each read goes at random to the clustering or to the test."""
    rng = np.random.default_rng(0)
    counts, planted = data.table.to_numpy(dtype=int), data.truth["effect"].to_numpy() != 0
    false_positives, true_calls, false_calls = [], [], []
    for seed in range(repeats):
        first = rng.binomial(counts, 0.5) if split else counts
        second = counts - first if split else counts
        scores = PCA(5, svd_solver="full").fit_transform(np.log1p(first))
        cluster = KMeans(2, n_init=3, random_state=seed).fit_predict(scores) == 1
        p = stats.mannwhitneyu(second[cluster], second[~cluster]).pvalue
        false_positives.append((p[~planted] < 0.05).mean())
        called = stats.false_discovery_control(p) < 0.05
        true_calls.append(called[planted].sum())
        false_calls.append(called[~planted].sum())
    return {
        "false_positive_rate": np.mean(false_positives),
        "markers": np.mean(true_calls) + np.mean(false_calls),
        "true_markers": np.mean(true_calls),
        "false_markers": np.mean(false_calls),
    }
