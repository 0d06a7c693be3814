"""Named columns of a table or its metadata, as a dataset on which a design can be built."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import numbers
from reaudit.errors import InputError, listed, unknown
from reaudit.methods.design.alignment import Columns, align

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def aligned_columns(
    table: pd.DataFrame, metadata: pd.DataFrame | None, names: Sequence[str], *declared: Columns
) -> Dataset:
    """`align`, with the named columns and those of the design as the metadata, and no features.

    `declared` are its `subject`, `study`, `block`, `categorical` and `numeric`.
    """
    frame, left_out = columns_of(table, metadata, [*names, *names_in(*declared[:3])])
    data = align(frame[[]], frame, *declared)
    return replace(data, left_out={**left_out, **data.left_out})


def names_in(*columns: Columns) -> list[str]:
    return [name for c in columns for name in ([c] if isinstance(c, str) else c or ())]


def columns_of(
    table: pd.DataFrame, metadata: pd.DataFrame | None, names: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Those of the names that exist, side by side and sorted by id; and the rows left out."""
    own = {name for name in names if name in table}
    frame = table.take([i for i, name in enumerate(table.columns.tolist()) if name in own], axis=1)
    left_out: dict[str, int] = {}
    if frame.index.has_duplicates or frame.shape[1] > len(own):
        twice = [*frame.index[frame.index.duplicated()], *frame.columns[frame.columns.duplicated()]]
        raise InputError(f"these names appear twice: {listed(twice)}")
    if metadata is not None:
        others = [name for name in dict.fromkeys(names) if name in metadata and name not in own]
        described = metadata
        if not metadata.index.equals(table.index):
            data = align(frame, metadata[others])
            frame, described, left_out = data.table, data.metadata, dict(data.left_out)
        frame = frame.assign(**{name: described[name].array for name in others})
    frame = frame if frame.index.is_monotonic_increasing else frame.sort_index()
    for name in names:
        if name not in frame:
            choices = [*table.columns, *(() if metadata is None else metadata.columns)]
            raise InputError(unknown("column", name, choices))
    return frame, left_out


def as_numbers(column: pd.Series) -> np.ndarray:
    """True and yes are 1, false and no are 0, and a blank is missing."""
    if column.dtype.kind not in "fiub":
        words = column.astype(str).str.lower().where(column.notna())
        column = numbers(words.map(_TRUTH).fillna(column.astype(str).where(column.notna())))
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f'column "{column.name}" has infinite values')
    return values


def levels(column: pd.Series, what: str) -> pd.Series:
    """A column of group names. One that names nearly every row apart would publish ids."""
    count = column.nunique()
    if count > 1 and count == column.count():
        raise InputError(f"{what} must name groups, but each of its {count:,} values is different")
    return column
