"""Check a caller's DataFrames, and align them by id in an order that does not depend on theirs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.errors import InputError, listed, note
from reaudit.readers.samples import loose_id, paired

Columns = str | Sequence[str] | None


def align(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
) -> Dataset:
    """Sort samples and features by id. Samples with no metadata, subject or study are counted."""
    if metadata is None:
        metadata = pd.DataFrame(index=table.index)
    for what, ids in (
        ("samples", table.index),
        ("features", table.columns),
        ("metadata rows", metadata.index),
    ):
        if ids.has_duplicates:
            raise InputError(f"these {what} appear twice: {listed(ids[ids.duplicated()].unique())}")
    table = table.sort_index().sort_index(axis=1)
    described = metadata.index.get_indexer(table.index) >= 0
    if not described.all() or not described.any():
        _require_match(table.index, metadata.index)
    data = Dataset(
        table,
        metadata.reindex(table.index),
        _names(subject),
        _names(study),
        block=_names(block),
        categorical=frozenset(_names(categorical)),
        numeric=frozenset(_names(numeric)),
    )
    data = data.keep(described, "no metadata")
    data = data.keep(data.subjects.notna(), "no subject")
    return data.keep(data.studies.notna(), "no study")


def with_abundances(data: Dataset) -> Dataset:
    """Keep the samples that hold a complete, non-empty profile of non-negative values."""
    if text := [name for name, dtype in data.table.dtypes.items() if dtype.kind not in "fiub"]:
        raise InputError(f"abundances must be numbers, but these columns are not: {listed(text)}")
    if data.table.shape[1] < 2:
        raise InputError(f"the table needs at least 2 features, but has {data.table.shape[1]}")
    values = data.table.to_numpy(dtype=float)
    if (wrong := ((values < 0) | np.isinf(values)).any(axis=0)).any():
        raise InputError(
            "abundances must be counts or proportions, but these features have negative or "
            f"infinite values: {listed(data.table.columns[wrong])}"
        )
    totals = values.sum(axis=1)
    complete = ~np.isnan(totals)
    return data.keep(complete, "blank abundances").keep(totals[complete] > 0, "empty profile")


def _require_match(samples: pd.Index, described: pd.Index) -> None:
    """Refuse an overlap that looks accidental, and list both sides of any other."""
    ours, theirs = samples.difference(described), described.difference(samples)
    both = len(samples) - len(ours)
    sides = (
        f"{both} samples are in both the table and the metadata. "
        f"Only in the table: {listed(ours, 5) or 'none'}. "
        f"Only in the metadata: {listed(theirs, 5) or 'none'}"
    )
    if alike := paired(map(str, ours), map(str, theirs), loose_id):
        first, second = next(iter(alike.items()))
        raise InputError(
            f'the table has "{first}" where the metadata has "{second}"; '
            f"spell {'these' if len(alike) == 1 else f'all {len(alike)} such'} ids alike. {sides}"
        )
    if not both or both * 2 < min(len(samples), len(described)):
        raise InputError(f"only {sides}")
    note(sides)


def _names(columns: Columns) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns or ())
