"""Read a file of rows and columns, with its line numbers: delimited text, Excel or Parquet."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.layout import NUMBER, Layout, find_layout
from reaudit.readers.opening import format_of, measured
from reaudit.readers.workbooks import parquet_cells, worksheet_lines

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "-")
# What a QIIME 2 column means by `#q2:missing INSDC:missing`.
_INSDC = ("not applicable", "missing", "not collected", "not provided", "restricted access")


@dataclass(frozen=True)
class Sheet:
    """A file's cells under its header. The index of `cells` is the line number.

    `types` gives "categorical" or "numeric" for the columns that QIIME 2's `#q2:types` row declares.
    In the `literal` columns, only an empty cell is missing.
    """

    name: str
    cells: pd.DataFrame
    header_line: int
    separator: str
    types: dict[str, str] = field(default_factory=dict)
    literal: tuple[str, ...] = ()

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(message, where=f"{self.name}:{line or self.header_line}")


def read_sheet(
    path: Path, name: str, text: Callable[[list[str]], list[str]] = list, sheet: str | None = None
) -> Sheet:
    """Read a table, which error messages call `name`. `sheet` names a workbook's sheet.

    `text` picks from the header the columns to keep exactly as written: all, by default.
    The others become numbers where every cell is one.
    """
    suffix = format_of(path, name)
    if suffix in (".parquet", ".pq"):
        found = Sheet(name, parquet_cells(path, name, text), 1, "\t")
    else:
        if suffix in (".xlsx", ".xlsm"):
            layout = find_layout(worksheet_lines(path, name, sheet), name, "\t")
        else:
            layout = find_layout(_lines(path, name), name, all_text=text is list)
        cells = _cells(layout, set(text(layout.header)))
        if not cells.empty and cells.columns[0] != layout.header[0]:
            # The first column was empty, so the ids are in the next.
            cells = _cells(layout, set(text(cells.columns.tolist())))
        schemes = layout.declared("#q2:missing")
        literal = tuple(column for column in schemes if schemes[column] == "no-missing")
        types = layout.declared("#q2:types")
        found = Sheet(name, cells, layout.header_line, layout.separator, types, literal)
    if len(twice := found.cells.columns[found.cells.columns.duplicated()]):
        repeated = listed(twice.unique())
        raise found.error(
            "several columns have no name" if repeated == '""' else f"the header repeats {repeated}"
        )
    if found.cells.empty:
        raise found.error("there are no rows under the header")
    return found


def _lines(path: Path, name: str) -> list[str]:
    with measured(path, name) as file:
        try:
            lines = [line.rstrip("\n") for line in io.TextIOWrapper(file, "utf-8-sig")]
            if any("\0" in line for line in lines):
                raise UnicodeError
        except UnicodeError:
            raise InputError("this is not UTF-8 text; save it as UTF-8", where=name) from None
    return lines


def _cells(layout: Layout, verbatim: set[str]) -> pd.DataFrame:
    if not layout.rows:
        return pd.DataFrame()
    cells, header = _parsed(layout, [column in verbatim for column in layout.header]), layout.header
    cells.index = pd.Index([row.line for row in layout.rows])
    for i, scheme in enumerate(layout.directives.get("#q2:missing", [])[: len(header)]):
        if scheme == "INSDC:missing":
            cells[i] = cells[i].mask(cells[i].isin(_INSDC), "")
    # Spreadsheets leave unnamed empty columns.
    empty = [i for i, column in enumerate(header) if not column and _blank(cells[i])]
    cells = cells.drop(columns=empty)
    return cells.set_axis(pd.Index(header, dtype=str)[cells.columns], axis=1)


def _parsed(layout: Layout, verbatim: list[bool]) -> pd.DataFrame:
    """Columns by position. NumPy reads complete numbers as one block, which a wide table needs."""
    texts = [row.text for row in layout.rows]
    words = [
        kept or not NUMBER.fullmatch(cell)
        for kept, cell in zip(verbatim, layout.rows[0].cells, strict=True)
    ]
    if not all(words) and not any('"' in text and ' "' in text for text in texts):
        with suppress(ValueError):
            runs = [("", object if word else float, (len([*run]),)) for word, run in groupby(words)]
            table = np.loadtxt(
                texts, runs, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1
            )
            blocks = [pd.DataFrame(table[run], copy=False) for run in table.dtype.names or ()]
            return pd.concat(blocks, axis=1, ignore_index=True)
    return pd.read_csv(
        io.BytesIO("\n".join(texts).encode()),
        sep=layout.separator,
        header=None,
        dtype={i: str for i, kept in enumerate(verbatim) if kept},
        na_values={i: MISSING for i, kept in enumerate(verbatim) if not kept},
        keep_default_na=False,
        skipinitialspace=layout.separator != " ",
        low_memory=False,
    )


def _blank(column: pd.Series) -> bool:
    return bool((column.isna() | (column.astype(str).str.strip() == "")).all())
