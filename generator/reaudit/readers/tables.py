"""Turn sheets into tables of samples: ids, numbers, orientation and joins."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed, unknown
from reaudit.readers.delimited import MISSING, Sheet, read_sheet


def read_metadata(path: Path, name: str, id_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Text columns indexed by id. The id is the first column unless named, and stays a column."""
    sheet = read_sheet(path, name)
    return _text(sheet.cells).set_axis(_ids(sheet, id_columns))


def read_table(
    path: Path,
    name: str,
    *,
    id_columns: Sequence[str] = (),
    samples: str | None = None,
    known_ids: pd.Index | None = None,
    drop: Sequence[str] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a table as samples × numeric features, and the text columns that describe samples.

    `samples` is "rows" or "columns". Without it, `known_ids` (the metadata's) settle which.
    """
    sheet = read_sheet(path, name, text=lambda header: [*(id_columns or header[:1]), *drop])
    ids = _ids(sheet, id_columns)
    cells = sheet.cells.drop(columns=list(id_columns) or sheet.cells.columns[:1])
    cells = cells.drop(columns=list(drop), errors="ignore")
    numbers, text = _split_numbers(sheet, cells)
    numbers, text = numbers.set_axis(ids), text.set_axis(ids)
    if (samples or _orientation(sheet, numbers, known_ids)) == "rows":
        return numbers, text
    return numbers.drop(index=list(drop), errors="ignore").T, pd.DataFrame(index=numbers.columns)


def stack(parts: dict[str, pd.DataFrame], absent: float = np.nan) -> pd.DataFrame:
    """Join tables of different samples. A column that one lacks is `absent` there."""
    frames = list(parts.values())
    columns = pd.Index(sorted(set().union(*(frame.columns for frame in frames))))
    stacked = pd.concat([frame.reindex(columns=columns, fill_value=absent) for frame in frames])
    if len(twice := stacked.index[stacked.index.duplicated()]):
        holders = [name for name, frame in parts.items() if twice[0] in frame.index]
        raise InputError(f"samples {listed(twice)} appear in more than one of {listed(holders)}")
    return stacked.sort_index()


def _ids(sheet: Sheet, columns: Sequence[str]) -> pd.Index:
    for column in columns:
        if column not in sheet.cells:
            raise InputError(unknown("column", column, sheet.cells, sheet.name), key=("id",))
    first, *rest = (
        sheet.cells[c].fillna("").str.strip() for c in columns or sheet.cells.columns[:1]
    )
    ids = first.str.cat(rest, sep=" / ") if rest else first
    if (blank := first == "").any():
        raise sheet.error("this row has no id", blank.idxmax())
    if (twice := ids.duplicated()).any():
        repeated = ids[twice.idxmax()]
        raise sheet.error(
            f'the id "{repeated}" is also on line {(ids == repeated).idxmax()}', twice.idxmax()
        )
    return pd.Index(ids.to_numpy(), dtype=str)


def _text(cells: pd.DataFrame) -> pd.DataFrame:
    stripped = pd.DataFrame({c: cells[c].astype(str).str.strip() for c in cells}, cells.index)
    return stripped.mask(stripped.isin(MISSING))


def _split_numbers(sheet: Sheet, cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column that is mostly numbers must be all numbers; any other column is text."""
    numeric = np.array([dtype.kind in "fiu" for dtype in cells.dtypes], dtype=bool)
    text, converted = _text(cells.loc[:, ~numeric]), {}
    for column, words in text.items():
        # Spreadsheets write decimal commas only where semicolons separate the cells.
        spelled = words.str.replace(",", ".") if sheet.separator == ";" else words
        values = pd.to_numeric(spelled, errors="coerce")
        wrong = values.isna() & words.notna()
        if not wrong.any():
            converted[column] = values
        elif words.str.fullmatch(r"[-+<>]?[\d.,\s]*\d[\d.,\s]*([eE][-+]?\d+)?%?").sum() * 2 >= (
            words.notna().sum()
        ):
            line = wrong.idxmax()
            raise sheet.error(f'"{words[line]}" in column "{column}" is not a number', line)
    numbers = pd.concat([cells.loc[:, numeric], pd.DataFrame(converted, cells.index)], axis=1)
    matrix = numbers.to_numpy(dtype=float)
    if len(infinite := np.argwhere(np.isinf(matrix))):
        row, position = infinite[0]
        raise sheet.error(f'column "{numbers.columns[position]}" is infinite', cells.index[row])
    return pd.DataFrame(matrix, cells.index, numbers.columns), text.drop(columns=list(converted))


def _orientation(sheet: Sheet, table: pd.DataFrame, known_ids: pd.Index | None) -> str:
    if known_ids is None:
        by_taxon = table.index.str.contains(r"(?:^|[|;]\s*)[kdpcofgs]__").mean() > 0.5
        return "columns" if by_taxon else "rows"
    in_rows, in_columns = table.index.isin(known_ids).sum(), table.columns.isin(known_ids).sum()
    if in_rows and in_columns:
        raise sheet.error(
            "both the row names and the column names match the metadata's ids; "
            "say which are samples, with `samples: rows` or `samples: columns`"
        )
    if not in_rows and not in_columns:
        raise sheet.error(
            f"no sample matches the metadata. Its ids are {listed(known_ids, 3)}; here the rows "
            f"are {listed(table.index, 3)} and the columns are {listed(table.columns, 3)}"
        )
    return "rows" if in_rows else "columns"
