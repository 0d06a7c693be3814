"""Choose the number of ecotypes, by a rule that can answer "no clusters"."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError
from reaudit.methods.clustering.agreement import contingency, pairs
from reaudit.methods.clustering.clustering import Clustering, principal_components
from reaudit.methods.repeats import repeat

LEAST_STRENGTH = 0.8
HIGHEST_VALLEY = 0.8
_SPLITS = 6


def choose_k(
    values: np.ndarray, subjects: np.ndarray, clustering: Clustering, candidates: Sequence[int]
) -> tuple[int, pd.DataFrame]:
    """The largest k whose groups are both reproducible and separate; 1 if there is none.

    Subjects are split in halves. `strength` is the prediction strength (Tibshirani and Walther
    2005). A gradient is cut reproducibly too, so `valley` must also show a gap between groups.
    """
    ks = _candidates(subjects, candidates)
    jobs = [replace(clustering, k=k, seed=clustering.seed + s) for k in ks for s in range(_SPLITS)]
    scores = np.array(repeat(partial(_split_scores, values, subjects), jobs, "choosing k"))
    table = pd.DataFrame(
        scores.reshape(len(ks), _SPLITS, 2).mean(axis=1),
        index=pd.Index(ks, name="k"),
        columns=["strength", "valley"],
    )
    table["passes"] = (table.strength >= LEAST_STRENGTH) & (table.valley <= HIGHEST_VALLEY)
    return int(max(table.index[table.passes], default=1)), table


def best_k(
    values: np.ndarray, subjects: np.ndarray, clustering: Clustering, candidates: Sequence[int]
) -> int:
    """The k of `choose_k`, without its table: a k is given up once it can no longer pass."""
    for k in reversed(_candidates(subjects, candidates)):
        shortfall = valleys = 0.0
        for split in range(_SPLITS):
            own = replace(clustering, k=k, seed=clustering.seed + split)
            strength, valley = _split_scores(values, subjects, own)
            shortfall, valleys = shortfall + 1 - strength, valleys + valley
            if 1 - shortfall / _SPLITS < LEAST_STRENGTH or valleys / _SPLITS > HIGHEST_VALLEY:
                break
        else:
            return k
    return 1


def _candidates(subjects: np.ndarray, candidates: Sequence[int]) -> list[int]:
    ks = sorted({k for k in candidates if k > 1})
    if (n := len(np.unique(subjects))) < 4 * max(ks):
        raise AnalysisError(f"choosing k up to {max(ks)} needs {4 * max(ks)} subjects, not {n}")
    return ks


def _split_scores(
    values: np.ndarray, subjects: np.ndarray, clustering: Clustering
) -> tuple[float, float]:
    people = np.random.default_rng(clustering.seed).permutation(np.unique(subjects))
    half = np.isin(subjects, people[::2])
    train, test = values[half], values[~half]
    fit, known = clustering.fit(train), np.ones(values.shape[1], bool)
    table = contingency(clustering.fit(test).labels, fit.assign(test, known), clustering.k)
    strength = (pairs(table).sum(axis=1) / np.maximum(pairs(table.sum(axis=1)), 1)).min()
    scores, project = principal_components(train, clustering.components)
    return float(strength), _valley(scores, fit.labels, project(test, known), clustering.k)


def _valley(train: np.ndarray, labels: np.ndarray, test: np.ndarray, k: int) -> float:
    """For the least separate pair of groups: new samples midway, relative to those at a centre."""
    if len(np.unique(labels)) < k:
        return 1.0
    centres = np.array([train[labels == group].mean(axis=0) for group in range(k)])
    distances = ((test[:, None] - centres) ** 2).sum(axis=2)
    heights = []
    for a, b in combinations(range(k), 2):
        axis = centres[b] - centres[a]
        along = (
            (test[np.isin(distances.argmin(axis=1), (a, b))] - centres[a]) @ axis / (axis @ axis)
        )
        first, middle, second = np.histogram(along, [-0.25, 0.25, 0.75, 1.25])[0]
        heights.append((middle + 1) / (min(first, second) + 1))
    return max(heights)
