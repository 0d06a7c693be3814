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


def lacking_abundances(data: Dataset) -> dict[str, np.ndarray]:
    """By reason, the samples with no complete, non-empty profile. Values must not be negative."""
    if any(dtype.kind not in "fiub" for dtype in set(data.table.dtypes)):
        text = [name for name, dtype in data.table.dtypes.items() if dtype.kind not in "fiub"]
        raise InputError(f"abundances must be numbers, but these columns are not: {listed(text)}")
    if data.table.shape[1] < 2:
        raise InputError(f"the table needs at least 2 features, but has {data.table.shape[1]}")
    values = numeric_values(data.table)
    totals = values.sum(axis=1, dtype=float)
    suspect = np.fmin.reduce(values, axis=None, initial=0) < 0 or not np.isfinite(totals).all()
    if suspect and (wrong := ((values < 0) | np.isinf(values)).any(axis=0)).any():
        raise InputError(
            "abundances must be counts or proportions, but these features have negative or "
            f"infinite values: {listed(data.table.columns[wrong])}"
        )
    return {"blank abundances": np.isnan(totals), "empty profile": totals == 0}


def with_abundances(data: Dataset) -> Dataset:
    """Without the samples of `lacking_abundances`."""
    kept = np.ones(len(data.table), bool)
    for reason, lacking in lacking_abundances(data).items():
        data, kept = data.keep(~lacking[kept], reason), kept & ~lacking
    return data


def numeric_values(table: pd.DataFrame) -> np.ndarray:
    """A table's numbers, with no copy where its columns have one plain type."""
    values = table.to_numpy()
    return values if values.dtype.kind in "fiub" else table.to_numpy(float, na_value=np.nan)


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
