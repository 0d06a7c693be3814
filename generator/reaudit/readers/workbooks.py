"""Excel and Parquet: tables whose cells have types."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.errors import InputError, listed, require_extra, unknown
from reaudit.readers import limits
from reaudit.readers.opening import parsing, seekable

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def worksheet_lines(path: Path, name: str, sheet: str | None) -> list[str]:
    """A sheet as tab-separated lines, one to a row, so that titles and notes are treated as in text.

    A cell that is merged down a column gives its value to each of its rows.
    """
    openpyxl = require_extra("openpyxl", "excel", "an Excel file", name)
    with (
        seekable(path, name) as file,
        parsing(name, "an Excel workbook"),
        warnings.catch_warnings(action="ignore"),
    ):
        archive = zipfile.ZipFile(file)
        limits.require_bytes(sum(member.file_size for member in archive.infolist()), name)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        chosen = _chosen(book, name, sheet)
        rows: list[list[str]] = []
        width = 0
        for cells in chosen.iter_rows():
            rows.append([_written(cell) for cell in cells])
            limits.require_shape(len(rows), width := max(width, len(cells)), name)
        # openpyxl does not list merged cells when it streams a sheet.
        for reference in _MERGED.findall(archive.read(chosen._worksheet_path)):
            column, top, _, bottom = openpyxl.utils.range_boundaries(reference.decode())
            if top <= len(rows) and column <= len(rows[top - 1]):
                for row in rows[top:bottom]:
                    row.extend([""] * (column - len(row)))
                    row[column - 1] = rows[top - 1][column - 1]
    return ["\t".join(row) + "\t" * (width - len(row)) if row else "" for row in rows]


def _chosen(book: Any, name: str, title: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
    if title is not None:
        if title not in sheets:
            raise InputError(unknown("sheet", title, sheets, name), key=("sheet",))
        return sheets[title]
    used = [
        title
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible" and any(any(row) for row in sheet.values)
    ]
    if len(used) > 1:
        raise InputError(f"{name} has the sheets {listed(used)}; choose one with `sheet`")
    return sheets[used[0]] if used else book.worksheets[0]


def _written(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return '"' + " ".join(value.splitlines()).replace('"', '""').strip() + '"'
    if type(value) is int and not cell.number_format.strip("0"):
        # An id such as 007 is often the number 7, formatted with zeros.
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).upper() if isinstance(value, bool) else str(value)


def parquet_cells(path: Path, name: str, text: Callable[[list[str]], list[str]]) -> pd.DataFrame:
    """The columns, after any index that pandas stored. Rows are numbered as under a header line."""
    parquet = require_extra("pyarrow.parquet", "parquet", "a Parquet file", name)
    with seekable(path, name) as file, parsing(name, "Parquet"):
        stored = parquet.ParquetFile(file)
        limits.require_shape(stored.metadata.num_rows, stored.metadata.num_columns, name)
        cells = stored.read().to_pandas(integer_object_nulls=True)
        if not isinstance(cells.index, pd.RangeIndex) or cells.index.name:
            ids = cells.index.set_names([n or "" for n in cells.index.names]).to_frame(index=False)
            ids = ids.drop(columns=ids.columns.intersection(cells.columns))
            cells = pd.concat([ids, cells.reset_index(drop=True)], axis=1)
        cells.columns = pd.Index([str(column).strip() for column in cells.columns])
        for column in cells.columns.intersection(text(list(cells.columns))):
            cells[column] = cells[column].astype(str).fillna("")
    return cells.set_axis(pd.RangeIndex(len(cells)) + 2)
