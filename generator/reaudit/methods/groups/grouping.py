"""Groups of samples to test inside, and the means to refit them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.methods.groups.agreement import matching
from reaudit.methods.groups.clustering import Clustering


@dataclass(frozen=True)
class Grouping:
    """A label per sample. Groups that were clustered also have their `table` and `clustering`."""

    labels: pd.Series
    table: pd.DataFrame | None = None
    clustering: Clustering | None = None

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
        return self.table.to_numpy(dtype=float)

    def refit(self, values: np.ndarray, seed: int | None = None) -> np.ndarray:
        """Cluster a changed copy of `values` from scratch, and match its groups to these.

        Returns positions in `names`. A sample with nothing left, or in no declared group, gets −1.
        """
        assert self.clustering is not None
        clustering = self.clustering if seed is None else replace(self.clustering, seed=seed)
        filled = values.any(axis=1)
        labels = clustering.fit(values if filled.all() else values[filled]).labels
        codes = np.full(len(values), -1)
        codes[filled] = matching(labels, self.codes[filled], clustering.k)[labels]
        return np.where(codes < len(self.names), codes, -1)
