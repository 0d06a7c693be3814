"""Long tables: a row for each sample and feature."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.data.selectors import Selector, combined, numbers, select
from reaudit.errors import InputError, under, unknown
from reaudit.readers.delimited import MISSING, read_sheet
from reaudit.readers.limits import require_shape


def read_long(
    path: Path,
    name: str,
    *,
    sample: Sequence[str],
    feature: str,
    value: str | None = None,
    absent: str | None = None,
    duplicates: str | None = None,
    where: Selector | None = None,
    worksheet: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Samples × features, the columns that describe samples, and the keys of `where` applied.

    `where` first selects rows by the columns that vary inside a sample. Without `value`, a row
    marks presence. A pair with no row is `absent`: "zero" or "missing". By default it is zero in
    counts and in shares of a whole, and missing in anything else.
    """
    sheet = read_sheet(path, name, sheet=worksheet)
    cells = sheet.cells.apply(lambda column: column.str.strip())
    named = {"sample": sample, "feature": [feature], "value": [value] if value else []}
    for key, columns in named.items():
        for column in columns:
            if column not in cells:
                raise InputError(unknown("column", column, cells, name), key=("long", key))
    for column in (*sample, feature):
        if (blank := cells[column].fillna("") == "").any():
            raise sheet.error(f'this row has no "{column}"', blank.idxmax())
    others = cells.columns.difference([*sample, feature])
    cells[others] = cells[others].mask(cells[others].isin(MISSING))
    by_sample = cells.groupby(combined(cells, sample).to_numpy())
    constant = by_sample.nunique(dropna=False).max() == 1
    describing = constant.index[constant].difference([feature, value or feature])
    applied = [key for key in where or () if key in cells and key not in describing]
    if where and applied:
        with under("where"):
            cells = cells[select(cells, {key: where[key] for key in applied}, keep_blank=True)]

    rows, samples = pd.factorize(combined(cells, sample), sort=True)
    columns_at, features = pd.factorize(cells[feature], sort=True)
    require_shape(len(samples), len(features), name)
    text = by_sample[list(describing)].first().loc[samples]
    if not value:
        present = np.zeros((len(samples), len(features)), np.uint8)
        present[rows, columns_at] = 1
        return pd.DataFrame(present, samples, features, copy=False), text, applied

    # Spreadsheets write decimal commas only where semicolons separate the cells.
    if sheet.separator == ";" and not cells[value].str.contains(".", regex=False).any():
        cells[value] = cells[value].str.replace(",", ".")
    try:
        values = numbers(cells[value])
    except InputError as error:
        wrong = pd.to_numeric(cells[value], errors="coerce").isna() & cells[value].notna()
        raise sheet.error(error.message, wrong.idxmax()) from None
    if np.isinf(values).any():
        raise sheet.error(f'column "{value}" is infinite', np.isinf(values).idxmax())
    place = pd.Series(rows * len(features) + columns_at, cells.index)
    if not duplicates and (twice := place.duplicated()).any():
        line = twice.idxmax()
        raise sheet.error(
            f'"{cells[feature][line]}" in "{samples[place[line] // len(features)]}" is also on line '
            f"{(place == place[line]).idxmax()}; select rows with `where`, or say "
            "`duplicates: sum` or `duplicates: mean`",
            line,
        )
    repeats = values.sort_values().groupby(place)
    merged = repeats.mean() if duplicates == "mean" else repeats.sum(skipna=False)
    zero = absent == "zero" if absent else _are_abundances(values, rows)
    matrix = np.full((len(samples), len(features)), 0.0 if zero else np.nan)
    matrix.flat[merged.index.to_numpy()] = merged.to_numpy()
    return pd.DataFrame(matrix, samples, features, copy=False), text, applied


def _are_abundances(values: pd.Series, rows: np.ndarray) -> bool:
    known, totals = values.dropna(), values.groupby(rows).sum()
    whole = any(np.allclose(totals, full, rtol=0.01) for full in (1, 100))
    return bool((known >= 0).all() and (whole or (known % 1 == 0).all()))
