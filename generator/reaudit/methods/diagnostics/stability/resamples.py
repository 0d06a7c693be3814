"""Resample whole subjects, and repeat every step that looked at the data."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.abundance.estimators import EFFECT, P
from reaudit.methods.abundance.strata import Designs
from reaudit.methods.clustering.agreement import matching
from reaudit.methods.clustering.choice import choose_k
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.stats.inference import q_values


@dataclass(frozen=True)
class Resample:
    """`labels` is the refit's own label per sample, or −1 for one that was not drawn.

    `effect` and `significant` are by declared group and feature; the effect is missing where the
    group could not be tested.
    """

    labels: np.ndarray
    k: int
    effect: np.ndarray | None = None
    significant: np.ndarray | None = None


@dataclass(frozen=True)
class Resampler:
    """`subject` codes the samples of `grouping`, and `stratum` the subjects' study and arm."""

    grouping: Grouping
    subject: np.ndarray
    stratum: np.ndarray
    share: float | None
    test: DifferentialAbundance | None
    draws: int | None

    def draw(self, seed: int) -> Resample:
        """Keep `share` of each stratum's subjects; or, where that is None, bootstrap them."""
        rng, times = np.random.default_rng(seed), np.zeros(len(self.stratum), int)
        for code in np.unique(self.stratum):
            people = np.flatnonzero(self.stratum == code)
            size = (
                len(people) if self.share is None else int(self.share * len(people) + rng.random())
            )
            np.add.at(times, rng.choice(people, size, replace=self.share is None), 1)
        rows = np.repeat(np.arange(len(self.subject)), times[self.subject])
        grouping = self._regrouped(rows, seed)
        labels = np.full(len(self.subject), -1, np.int8)
        labels[rows] = grouping.labels
        resample = Resample(labels, len(grouping.names))
        return self._retested(resample, rows, grouping, seed) if self.test else resample

    def _regrouped(self, rows: np.ndarray, seed: int) -> Grouping:
        """The drawn samples' groups, indexed by their position in `rows`."""
        whole = self.grouping
        if whole.clustering is None:
            return Grouping(pd.Series(whole.codes[rows]))
        values, clustering = whole.values[rows], replace(whole.clustering, seed=seed)
        if whole.candidates:
            k = choose_k(values, self.subject[rows], clustering, whole.candidates)[0]
            clustering = replace(clustering, k=k)
        return Grouping(
            pd.Series(clustering.fit(values).labels), pd.DataFrame(values, copy=False), clustering
        )

    def _retested(
        self, resample: Resample, rows: np.ndarray, grouping: Grouping, seed: int
    ) -> Resample:
        assert self.test is not None
        whole = self.test.comparison
        # Otherwise a study near the limit would drop out for no reason but the smaller sample.
        fewest = max(2, int(whole.settings.min_subjects * (self.share or 1)))
        positions = whole.samples.get_indexer(self.grouping.labels.index[rows])
        compared = np.flatnonzero(positions >= 0)
        # Each copy of a subject that the bootstrap drew twice is a subject of its own.
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        comparison = whole.take(
            positions[compared], (self.subject[rows] + copy * len(self.stratum))[compared]
        )
        comparison = replace(
            comparison,
            samples=pd.Index(compared),
            settings=replace(whole.settings, seed=seed, min_subjects=fewest),
        )
        if grouping.table is not None and self.grouping.table is not None:
            grouping = replace(
                grouping, table=grouping.table.set_axis(self.grouping.table.columns, axis=1)
            )
        columns = getattr(
            Designs(comparison, grouping, draws=self.draws), self.test.strata or "as_given"
        ).columns
        chosen = whole.features.isin(self.test.features.index.get_level_values("feature"))
        columns = columns[..., chosen]
        found = (q_values(columns[P].ravel()) < whole.settings.alpha).reshape(columns[P].shape)
        k = len(self.grouping.names)
        effect, significant = np.full((k, chosen.sum()), np.nan), np.zeros((k, chosen.sum()), bool)
        for own, declared in enumerate(matching(grouping.codes, self.grouping.codes[rows], k)):
            if own < len(found) and declared < k:
                effect[declared], significant[declared] = columns[EFFECT, own], found[own]
        return replace(resample, effect=effect, significant=significant)
