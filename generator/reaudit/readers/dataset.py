"""A dataset in memory: a table, its metadata, and what is known of its design."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from reaudit.errors import under
from reaudit.readers.selectors import Selector, combined, select


@dataclass(frozen=True)
class Dataset:
    """Samples × features, with metadata on the same index.

    `subject` and `study` name metadata columns. `left_out` counts dropped samples by reason,
    and `filtered` gives the reason for each dropped feature. `ancestors` names this dataset, and
    those that it is cut or derived from: two with one in common hold the same measurements.
    Only simulated data has `truth`: what was planted, by feature.
    """

    table: pd.DataFrame
    metadata: pd.DataFrame
    subject: tuple[str, ...] = ()
    study: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    filtered: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    ancestors: frozenset[str] = frozenset()
    publish_samples: bool = False
    simulated: bool = False
    truth: pd.DataFrame | None = None

    @property
    def design(self) -> dict[str, Any]:
        """The `subject` and `study` arguments of a method."""
        return {"subject": self.subject, "study": self.study}

    @property
    def subjects(self) -> pd.Series:
        """Who gave each sample. With no `subject`, each sample is its own."""
        with under("subject"):
            ids = self.table.index
            return combined(self.metadata, self.subject) if self.subject else ids.to_series()

    @property
    def studies(self) -> pd.Series:
        """The study of each sample. With no `study`, there is one."""
        with under("study"):
            ids = self.table.index
            return combined(self.metadata, self.study) if self.study else pd.Series("all", ids)

    def keep(self, rows: pd.Series | np.ndarray, reason: str) -> Self:
        """Keep some samples, and count the others under `reason`."""
        mask = np.asarray(rows, dtype=bool)
        if mask.all():
            return self
        left_out = {**self.left_out, reason: self.left_out.get(reason, 0) + int((~mask).sum())}
        return replace(
            self, table=self.table[mask], metadata=self.metadata[mask], left_out=left_out
        )

    def only(self, samples: pd.Index) -> Self:
        """Just these samples, such as those that a method used."""
        return replace(self, table=self.table.loc[samples], metadata=self.metadata.loc[samples])

    def where(self, selector: Selector | None) -> Self:
        """Keep the samples that a `where` selects."""
        if selector is None:
            return self
        with under("where"):
            chosen = select(self.metadata, selector, keep_blank=True)
        return self.keep(chosen, "not selected by `where`")

    def prevalent(self, share: float) -> Self:
        """Keep the features that are present in at least this share of samples."""
        common = (self.table > 0).mean() >= share
        rare = dict.fromkeys(common.index[~common], f"present in under {share * 100:g}% of samples")
        return replace(self, table=self.table.loc[:, common], filtered={**self.filtered, **rare})
