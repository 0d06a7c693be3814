"""Assign another table's samples to fitted ecotypes."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from reaudit.errors import AnalysisError
from reaudit.methods.clustering.clustering import Fit
from reaudit.methods.clustering.grouping import Grouping, Projected
from reaudit.methods.design.alignment import align, with_abundances
from reaudit.readers.names import match_features


@dataclass(frozen=True)
class Projection:
    """`matched_share` is the mean share of a sample's abundance that lies in matched features."""

    grouping: Projected
    n_matched: int
    matched_share: float

    @property
    def labels(self) -> pd.Series:
        """Each sample's group. One with none of the matched features is left out."""
        return self.grouping.labels


def project(
    grouping: Grouping, fit: Fit, table: pd.DataFrame, aliases: Mapping[str, str] | None = None
) -> Projection:
    """A feature that `table` does not name counts as unmeasured, not as absent."""
    assert grouping.table is not None
    table = with_abundances(align(table)).table
    matches = match_features(table.columns, grouping.table.columns, aliases)
    if len(matches) < 2:
        raise AnalysisError(
            f"only {len(matches)} of {table.shape[1]} feature names match those that were "
            "clustered; give `aliases` for the names that differ"
        )
    matched = table[list(matches)].rename(columns=matches)
    share = (matched.sum(axis=1) / table.sum(axis=1)).mean()
    known = grouping.table.columns.isin(matched.columns)
    matched = matched[matched.any(axis=1)].reindex(columns=grouping.table.columns, fill_value=0)
    names = dict(zip(fit.labels, grouping.labels, strict=True))
    labels = pd.Series(
        fit.assign(matched.to_numpy(dtype=float), known), matched.index, name="group"
    )
    projected = Projected(labels.map(names), matched, fit=fit, known=known, group_names=names)
    return Projection(projected, len(matches), float(share))
