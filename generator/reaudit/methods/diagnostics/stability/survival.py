"""What became of each declared group and feature, over the resamples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reaudit.methods.clustering.agreement import contingency, matching, pairs
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.diagnostics.refits import chance_jaccard, jaccard, mean_known
from reaudit.methods.diagnostics.stability.resamples import Resample
from reaudit.methods.stats.inference import ratio

_PART = 0.25  # a group has split when two refitted groups each take this much of it


def group_survival(grouping: Grouping, resamples: Sequence[Resample]) -> pd.DataFrame:
    """Per group: the best Jaccard index with a refitted group (Hennig 2007), and its fate."""
    k, rows = len(grouping.names), []
    for resample in resamples:
        drawn = resample.labels >= 0
        declared, refit = grouping.codes[drawn], resample.labels[drawn]
        table = contingency(declared, refit, k)
        own, theirs = table.sum(axis=1, keepdims=True), table.sum(axis=0)
        expected = own * theirs / drawn.sum()
        best, chance = (
            ratio(t, own + theirs - t, otherwise=0).max(axis=1) for t in (table, expected)
        )
        share = ratio(table, own, otherwise=0)
        home, gathered = share.argmax(axis=1), share.max(axis=1) > 0.5
        merged = gathered & (np.bincount(home[gathered], minlength=len(table))[home] > 1)
        counterpart = share[np.arange(len(table)), matching(declared, refit, k)]
        fates = [counterpart < _PART, (share >= _PART).sum(axis=1) > 1, merged]
        rows.append(np.column_stack([best, chance, *fates])[:k])
    columns = ["jaccard", "chance", "vanished", "split", "merged"]
    return pd.DataFrame(np.mean(rows, axis=0), grouping.names, columns)


def co_assignment(
    grouping: Grouping, subject: np.ndarray, resamples: Sequence[Resample]
) -> pd.DataFrame:
    """Per pair of groups: how often two samples of different subjects are refitted together.

    Only the resamples that hold both count. Counting by group needs no samples × samples matrix.
    """
    k = len(grouping.names)
    together, held, chances = np.zeros((k, k)), np.zeros((k, k)), []
    repeated = np.bincount(subject)[subject] > 1

    def pairs_sharing(key: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Ordered pairs of distinct samples with the same key, by their two groups."""
        _, key = np.unique(key[rows], return_inverse=True)
        counts = np.bincount(key * k + grouping.codes[rows], minlength=(key.max(initial=0) + 1) * k)
        counts = counts.reshape(-1, k).astype(float)
        return counts.T @ counts - np.diag(counts.sum(axis=0))

    for resample in resamples:
        labels, drawn = resample.labels.astype(int), resample.labels >= 0
        together += pairs_sharing(labels, drawn) - pairs_sharing(
            subject * 128 + labels, drawn & repeated
        )
        held += pairs_sharing(0 * labels, drawn) - pairs_sharing(subject, drawn & repeated)
        chances.append(pairs(np.bincount(labels[drawn])).sum() / max(pairs(drawn.sum()), 1))
    index = pd.MultiIndex.from_product([grouping.names] * 2, names=["group", "other"])
    return pd.DataFrame({"share": ratio(together, held).ravel(), "chance": np.mean(chances)}, index)


def feature_survival(
    features: pd.DataFrame, resamples: Sequence[Resample]
) -> tuple[pd.DataFrame, float, float]:
    """Per test, how often it is significant and keeps its sign; and the lists' Jaccard and chance."""
    effects = np.array([np.ravel(r.effect) for r in resamples if r.effect is not None])
    found = np.array([np.ravel(r.significant) for r in resamples if r.significant is not None])
    original, tested = (
        features["call"].isin(["up", "down"]).to_numpy(),
        features["p"].notna().to_numpy(),
    )
    same_sign = np.where(np.isnan(effects), np.nan, effects * features["effect"].to_numpy() > 0)
    table = features[["effect", "q", "call"]].assign(
        frequency=found.mean(axis=0),
        consistency=np.where(tested, mean_known(same_sign, axis=0), np.nan),
        n_tested=(~np.isnan(effects)).sum(axis=0),
    )
    pool = int((tested | found.any(axis=0)).sum())
    chance = [
        chance_jaccard(pool, original.sum(), size)
        for size in found.sum(axis=1)
        if size or original.any()
    ]
    return table, float(mean_known(jaccard(found, original))), float(mean_known(chance))
