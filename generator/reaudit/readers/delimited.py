"""Find the table in a delimited text file, and read it with its line numbers."""

import bz2
import csv
import gzip
import lzma
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd

from reaudit.errors import InputError, listed

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "-")
_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = "\t;,"
_LINES_SEARCHED = 100


@dataclass(frozen=True)
class Sheet:
    """A file's cells under its header. The index of `cells` is the line number."""

    name: str
    cells: pd.DataFrame
    header_line: int
    separator: str

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(message, where=f"{self.name}:{line or self.header_line}")


def read_sheet(path: Path, name: str, text: Callable[[list[str]], list[str]] = list) -> Sheet:
    """Read a CSV or TSV file, which error messages call `name`.

    `text` picks from the header the columns to keep exactly as written: all, by default.
    The others become numbers where every cell is one.
    """
    with _opened(path, name) as file:
        separator, header_line, header = _layout(list(islice(file, _LINES_SEARCHED)), name)
    verbatim = set(text(header))
    with _opened(path, name) as file:
        for _ in range(header_line):
            next(file)
        try:
            cells = pd.read_csv(
                file,
                sep=separator,
                header=None,
                names=range(len(header)),
                dtype={i: str for i, column in enumerate(header) if column in verbatim},
                na_values={i: MISSING for i, column in enumerate(header) if column not in verbatim},
                keep_default_na=False,
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            _check_widths(path, name, separator, header_line, len(header))
            raise InputError(f"a quote is never closed ({error})", where=name) from None
    # pandas pads a short row, and makes an index of the surplus in a long first row.
    if _blank(cells.iloc[:, -1]).any() or not isinstance(cells.index, pd.RangeIndex):
        _check_widths(path, name, separator, header_line, len(header))
    cells.index = pd.RangeIndex(len(cells)) + header_line + 1
    cells.columns = header
    sheet = Sheet(name, _without_padding(cells), header_line, separator)
    if len(twice := sheet.cells.columns[sheet.cells.columns.duplicated()]):
        raise sheet.error(f"the header repeats {listed(twice.unique())}")
    if sheet.cells.empty:
        raise sheet.error("there are no rows under the header")
    return sheet


@contextmanager
def _opened(path: Path, name: str) -> Iterator[IO[str]]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8", where=name) from None
    except (OSError, EOFError, lzma.LZMAError, csv.Error) as error:
        raise InputError(f"cannot be read: {error}", where=name) from None


def _layout(lines: list[str], name: str) -> tuple[str, int, list[str]]:
    """The separator, the header's line, and the column names."""
    for separator in _SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in lines]
        widths = Counter(len(row) for row in reversed(rows) if any(map(str.strip, row)))
        if widths and (width := widths.most_common(1)[0][0]) > 1:
            break
    else:
        raise InputError("found no table with tabs, commas or semicolons", where=f"{name}:1")
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    for number, (row, count) in enumerate(zip(rows, filled, strict=True), start=1):
        # Titles and comments fill few cells. R leaves the id column's name out.
        if count >= min(max(filled), max(2, max(filled) / 2)):
            return separator, number, [""] * (len(row) == width - 1) + [c.strip() for c in row]
    raise AssertionError("the fullest row always qualifies")


def _check_widths(path: Path, name: str, separator: str, header_line: int, width: int) -> None:
    with _opened(path, name) as file:
        rows = csv.reader(islice(file, header_line, None), delimiter=separator)
        for row in rows:
            if len(row) != width and any(map(str.strip, row)):
                raise InputError(
                    f"this row has {len(row)} cells, but the header has {width}",
                    where=f"{name}:{header_line + rows.line_num}",
                )


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column.astype(str).str.strip() == "")


def _without_padding(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the empty rows and unnamed empty columns that spreadsheets leave."""
    suspects = cells[_blank(cells.iloc[:, 0])]
    if len(suspects):
        cells = cells.drop(suspects.index[suspects.apply(_blank).all(axis=1)])
    return cells.loc[
        :, [bool(name) or not _blank(cells.iloc[:, i]).all() for i, name in enumerate(cells)]
    ]
