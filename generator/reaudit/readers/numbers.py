"""Tell a table's columns of numbers from its columns of text."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from reaudit.errors import InputError
from reaudit.readers.delimited import MISSING, Sheet

# A measurement, however it was typed, or what stands for one that failed.
_MEASUREMENT = re.compile(
    r"[-+−<>≤≥~(]?[.,'\s]*+\d[\d.,'\s]*+([eE][-+]?\d+)?\s?[%)]?"
    r"|(?i:n\.?d\.?|<? ?(bdl|lo[dq]))|#[A-Z/0]+[!?]"
)
# A number with a unit after it, or a currency before it. 12A and 3rd are labels.
_WITH_UNIT = re.compile(
    r"[-+−<>≤≥~]?\s?\d[\d.,]*+(?![A-Z]$|(st|nd|rd|th)$)\s?(°|[^\W\d_]){1,8}([/·^ -]\S{1,6})?"
    r"|-?[$€£¥]\s?-?\d[\d.,]*|-?\d[\d.,]*\s?[$€£¥]"
)


def as_text(cells: pd.DataFrame, literal: Collection[str] = ()) -> pd.DataFrame:
    """Stripped text, with blanks as missing. In the `literal` columns, NA and the like are values."""
    stripped = pd.DataFrame({c: cells[c].astype(str).str.strip() for c in cells}, cells.index)
    blank = stripped.isin(MISSING)
    for column in stripped.columns.intersection(list(literal)):
        blank[column] = stripped[column] == ""
    return stripped.mask(blank)


def split_numbers(
    sheet: Sheet, cells: pd.DataFrame, labels: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column that is mostly numbers must be all numbers, unless it is among `labels`."""
    numeric = np.array([dtype.kind in "fiu" for dtype in cells.dtypes], dtype=bool)
    text, converted = as_text(cells.loc[:, ~numeric]), {}
    # Spreadsheets write decimal commas only where semicolons separate the cells.
    commas = sheet.separator == ";" and any(
        words.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?").any() for _, words in text.items()
    )
    for column, words in text.items():
        values = _numbers(words.str.replace(",", ".") if commas else words)
        wrong = values.isna() & words.notna()
        if commas and (points := values.notna() & words.str.contains(".", regex=False)).any():
            raise _mixed_decimals(sheet, column, points.idxmax())
        if not wrong.any():
            converted[column] = values
        elif column not in labels and _are_measurements(words.dropna()):
            line = wrong.idxmax()
            raise sheet.error(
                f'"{words[line]}" in column "{column}" is not a number. Write it as 1234.5, with '
                "no unit, or leave it blank; or list the column under `drop` or `categorical`",
                line,
            )
    numbers = cells.loc[:, numeric]
    if commas and len(points := np.argwhere(numbers.to_numpy(dtype=float) % 1 > 0)):
        raise _mixed_decimals(sheet, numbers.columns[points[0][1]], cells.index[points[0][0]])
    if converted:
        numbers = pd.concat([numbers, pd.DataFrame(converted, cells.index)], axis=1)
    matrix = numbers.to_numpy(dtype=float)
    if (infinite := np.isinf(matrix)).any():
        row, position = np.argwhere(infinite)[0]
        raise sheet.error(f'column "{numbers.columns[position]}" is infinite', cells.index[row])
    table = pd.DataFrame(matrix, cells.index, numbers.columns, copy=False)
    return table, text.drop(columns=list(converted))


def _are_measurements(words: pd.Series) -> bool:
    """With units, a few whole values that repeat are levels, such as doses."""
    bare = sum(bool(_MEASUREMENT.fullmatch(word)) for word in words)
    with_unit = [word for word in words if _WITH_UNIT.fullmatch(word)]
    varied = len(set(with_unit)) > min(len(with_unit) / 2, 10) or any("." in w for w in with_unit)
    return (bare + (len(with_unit) if varied or bare else 0)) * 2 >= len(words)


def _numbers(words: pd.Series) -> pd.Series:
    """NaN where a cell is no number. Unlike `to_numeric`, a cast rounds correctly."""
    return words.where(pd.to_numeric(words, errors="coerce").notna()).astype(float)


def _mixed_decimals(sheet: Sheet, column: object, line: int) -> InputError:
    return sheet.error(
        f'column "{column}" has a point in a number, but other cells have decimal commas; '
        "save the file with one decimal mark, and no thousands separators",
        line,
    )
