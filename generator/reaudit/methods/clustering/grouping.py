"""Groups of samples to test inside, and the means to refit them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError
from reaudit.methods.clustering.agreement import adjusted_rand, matching
from reaudit.methods.clustering.clustering import Clustering, Fit


@dataclass(frozen=True)
class Grouping:
    """A label per sample. Groups that were clustered also have their `table` and `clustering`.

    `candidates` are the values from which k was chosen, if it was.
    """

    labels: pd.Series
    table: pd.DataFrame | None = None
    clustering: Clustering | None = None
    candidates: tuple[int, ...] = ()

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index(sorted(self.labels.dropna().unique()), name="group")

    @cached_property
    def codes(self) -> np.ndarray:
        """Each label's position in `names`, or −1."""
        return self.names.get_indexer(self.labels)

    @cached_property
    def values(self) -> np.ndarray:
        assert self.table is not None
        return np.ascontiguousarray(self.table, dtype=float)

    def refit(
        self, values: np.ndarray, kept: np.ndarray | None = None, seed: int | None = None
    ) -> np.ndarray:
        """Cluster the `kept` features of a changed copy of `values`, and match the groups to these.

        Returns positions in `names`. A sample with nothing left, or in no declared group, gets −1.
        """
        assert self.clustering is not None
        clustering = self.clustering if seed is None else replace(self.clustering, seed=seed)
        values = values if kept is None or kept.all() else values.compress(kept, axis=1)
        filled = values.any(axis=1)
        if not filled.any():
            raise AnalysisError("no feature is left to cluster on")
        labels = clustering.fit(values if filled.all() else values[filled]).labels
        codes = np.full(len(values), -1)
        codes[filled] = matching(labels, self.codes[filled], clustering.k)[labels]
        return np.where(codes < len(self.names), codes, -1)

    def agreement(self, codes: np.ndarray) -> float:
        """The adjusted Rand index of other codes against these, over the samples that have both."""
        both = (codes >= 0) & (self.codes >= 0)
        return adjusted_rand(codes[both], self.codes[both]) if both.any() else np.nan


@dataclass(frozen=True, kw_only=True)
class Projected(Grouping):
    """Samples assigned by a model that was fitted elsewhere. A refit only assigns them again.

    `table` has the model's features, of which these samples' own table had those in `known`.
    `group_names` names the model's labels.
    """

    fit: Fit
    known: np.ndarray
    group_names: dict[int, str]

    def refit(
        self, values: np.ndarray, kept: np.ndarray | None = None, seed: int | None = None
    ) -> np.ndarray:
        known = self.known if kept is None else self.known & kept
        labels = pd.Series(self.fit.assign(values, known)).map(self.group_names)
        return np.where(values[:, known].any(axis=1), self.names.get_indexer(labels), -1)
