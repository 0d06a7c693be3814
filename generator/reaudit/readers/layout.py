"""Find the table in delimited text: its separator, its header, and the line of each row."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from reaudit.errors import InputError, note
from reaudit.readers import limits
from reaudit.readers.account import set_aside

# What QIIME 2 and MetaPhlAn call an id column.
ID_HEADER = re.compile(r"#? ?((sample|feature|otu)[-_ .]?)?id|#?clade_name|sample_name", re.I)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_QIIME_ID = re.compile(r"sample[- ]?id|sample_name", re.I)
# What stands in the place of an id, in a row of units.
_NO_ID = re.compile(r"|-|#\D.*|units?:?|[(\[].*[)\]]", re.I)
_NO_VALUE = re.compile(r"|-|#?n/?a|nan|null", re.I)
_WITH_POINT = re.compile(r';[ "-]*(\d+\.[\d.]+)(?=[ "]*(?:;|$))')
_ROWS_SEARCHED = 60
_MOST_LINES_IN_A_ROW = 1000
csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_LINE_BYTES))


class Row(NamedTuple):
    """A row's text, which spans lines where a quoted cell does, and its number of cells."""

    line: int
    text: str
    width: int
    separator: str

    @property
    def cells(self) -> list[str]:
        cells = csv.reader([self.text], delimiter=self.separator, skipinitialspace=True)
        return [cell.strip() for cell in next(cells)]

    @property
    def comment(self) -> bool:
        return self.text.lstrip('" ').startswith("#")


@dataclass(frozen=True)
class Layout:
    """Every row has as many cells as `header`. `directives` are QIIME 2's `#q2:` rows."""

    separator: str
    header: list[str]
    header_line: int
    rows: list[Row]
    directives: dict[str, list[str]]

    def declared(self, directive: str) -> dict[str, str]:
        """What a directive says of each column, in lower case."""
        pairs = zip(self.header[1:], self.directives.get(directive, [])[1:], strict=False)
        return {column: word.lower() for column, word in pairs if column and word}


def names_ids(column: str) -> bool:
    return bool(ID_HEADER.fullmatch(column)) or column.lower() == "sample"


def find_layout(
    lines: list[str], name: str, separator: str | None = None, *, all_text: bool = False
) -> Layout:
    """`all_text` says that this is metadata, whose short rows QIIME 2 pads."""
    lines = [line if line.isascii() else _as_typed(line) for line in lines]
    separator = separator or _separator(lines, name)
    rows = list(_rows(lines, separator, name))
    if not rows:
        raise InputError("there is no table here", where=f"{name}:1")
    limits.require_shape(1, max(row.width for row in rows), name)
    position = _header_position(rows)
    top, body = rows[position], rows[position + 1 :]
    directives = {
        row.cells[0]: row.cells for row in body[:_ROWS_SEARCHED] if row.text.startswith("#q2:")
    }
    qiime = bool(directives) or (top.comment and "sample" in top.cells[0].lower())
    # Elsewhere, a whole row that starts with # may be sample #12.
    lines_before = {row.line for row in body if not row.text.startswith("#q2:")}
    body = [
        row
        for row in body
        if not row.comment or not (qiime or row.text.startswith("##") or _remark(row, top))
    ]
    body = _without_footer(body, top)
    if len(body) > 1 and _gives_units(body[0], body[1:21], top):
        set_aside([f"line {body[0].line}"], "row", "of units or headings, under the header")
        lines_before.remove(body.pop(0).line)
    notes = sorted(lines_before.difference(row.line for row in body))
    set_aside((f"line {line}" for line in notes), "row", "of comments")
    header = [" ".join(cell.split()) if "\n" in cell else cell for cell in top.cells]
    if _lacks_id_name(header, body[:_ROWS_SEARCHED]):
        note(f"{name}: the header is one cell short, as R writes it; the first column has no name")
        header = ["", *header]
    limits.require_shape(len(body), len(header), name)
    padded = qiime or (all_text and separator == "\t" and _QIIME_ID.fullmatch(header[0]))
    if separator == ";":
        _require_plain_points(body, name)
    least = 1 if padded else _extent(header)
    body = [_fitted(row, len(header), least, name) for row in body]
    return Layout(separator, header, top.line, body, directives)


def _as_typed(line: str) -> str:
    """Text that looks the same must be the same: no split accents, and no invisible spaces."""
    return re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", line)).replace("\xa0", " ")


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    """The rows that are not blank."""
    start = rf"(?<![^{separator}])[ ]*+" if separator != " " else "(?<![^ ])"
    quoted, opening = re.compile(start + r'"[^"]*+(?:""[^"]*+)*+"'), re.compile(start + '"')
    filled = re.compile(rf'[^\s"{separator}]')

    def width(text: str) -> int | None:
        head, quote, tail = text.rpartition('"')
        bare = quoted.sub("", head + quote)
        return None if opening.search(bare) else bare.count(separator) + tail.count(separator) + 1

    numbered = enumerate(lines, start=1)
    for number, text in numbered:
        cells, parts = width(text) if '"' in text else text.count(separator) + 1, [text]
        if cells is None and text.startswith("#"):
            cells = text.count(separator) + 1
        while cells is None:
            _, more = next(numbered, (0, None))
            if more is None or len(parts) > _MOST_LINES_IN_A_ROW:
                raise InputError("a quote opens here, and never closes", where=f"{name}:{number}")
            parts.append(more)
            if '"' in more:
                cells = width(text := "\n".join(parts))
        if len(parts) > 1 and cells > 1 and all(p.count(separator) + 1 >= cells for p in parts):
            raise InputError(
                f"a stray quote joins this row to line {number + len(parts) - 1}; remove it",
                where=f"{name}:{number}",
            )
        if filled.search(text):
            yield Row(number, text, cells, separator)


def _separator(lines: list[str], name: str) -> str:
    """The one that splits most rows alike. Lineages hold semicolons, and numbers may hold commas."""

    def agreement(separator: str) -> float:
        widths = []
        with suppress(InputError):
            for row in islice((r for r in _rows(lines, separator, name)), 20 * _ROWS_SEARCHED):
                if not row.comment or ID_HEADER.match(row.text):
                    widths.append(row.width)
                if len(widths) == _ROWS_SEARCHED:
                    break
        if (usual := _usual(widths)) == 1:
            return 0
        return (widths.count(usual) + (widths[0] == usual - 1 > 1)) / len(widths)

    lines = [line for line in lines if not line.startswith("##")]
    scores = {}
    for separator in "\t;,":
        scores[separator] = agreement(separator)
        if scores[separator] == 1:
            return separator
    if scores["\t"] > 0.5:
        return "\t"
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    for separator in "| ":
        if agreement(separator) > 0.9:
            return separator
    # Every row may start with #, or a quote may be open from the first row on.
    for separator in scores:
        if any(separator in line for line in lines[:_ROWS_SEARCHED]):
            return separator
    raise InputError("found no table with tabs, commas or semicolons", where=f"{name}:1")


def _usual(widths: list[int]) -> int:
    counts = Counter(width for width in reversed(widths) if width > 1)
    return counts.most_common(1)[0][0] if counts else 1


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell), 0)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _remark(row: Row, header: Row) -> bool:
    return row.width < header.width or _filled(row) == 1


def _header_position(rows: list[Row]) -> int:
    """Titles and comments stand above the header, and the header itself may start with #."""
    start = next((i for i, row in enumerate(rows) if not row.comment), 0)
    near = rows[start : start + _ROWS_SEARCHED]
    width = _usual([row.width for row in near])
    for i, row in enumerate(rows[: start + 20]):
        first = row.text.partition(row.separator)[0].strip('" ')
        if ID_HEADER.fullmatch(first) and _filled(row) > 1:
            above = [r for r in rows[start:i] if r.width >= width and _filled(r) >= width - 1 > 1]
            if not above:
                return i
    if (titles := _count_titles(near, width)) or _heads_numbers(near[0], near[1:4]):
        return start + titles
    spaced = f"{near[0].separator} "
    possible = [
        i
        for i, row in enumerate(rows[:start])
        if row.width >= width
        and _filled(row) > 1
        and not row.text.startswith(("##", "#q2:"))
        and (spaced not in row.text or spaced in near[0].text)  # prose has ", " where rows have ","
    ]
    heading = [i for i in possible if _heads_numbers(rows[i], near[:3])]
    return heading[-1] if heading else possible[0] if possible else start


def _count_titles(rows: list[Row], width: int) -> int:
    """A title fills few cells, or is narrow and stands over an empty line."""
    fullest = max(_filled(row) for row in rows if row.width > 1 or width == 1)
    for count, (row, after) in enumerate(zip(rows, [*rows[1:], rows[-1]], strict=True)):
        # Over a single column of values, R's header fills one cell too.
        if width == 2 and (
            not row.cells[0] or (row.width == 1 and NUMBER.fullmatch(after.cells[-1]))
        ):
            return count
        apart = after.line > row.line + 1 and _filled(row) < _filled(after) - (
            row.width >= width - 1
        )
        if _filled(row) >= min(fullest, max(2, fullest / 2)) and not apart:
            return count
    return 0


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether a row has words above every column of numbers, of which there is at least one."""
    columns = zip(row.cells, *(other.cells for other in below), strict=False)
    tops = [
        top for top, *rest in islice(columns, 1, 200) if rest and all(map(NUMBER.fullmatch, rest))
    ]
    return bool(tops) and not any(
        not top or top in ("NA", "-") or NUMBER.fullmatch(top) for top in tops
    )


def _gives_units(row: Row, below: list[Row], header: Row) -> bool:
    """Whether a row has no id, and words above the columns of numbers but never a number."""
    start = row.cells[:200]
    if start[0] != header.cells[0] and not any(map(_NO_ID.fullmatch, start)):
        return False
    over_numbers, over_text = [], []
    columns = zip(header.cells, row.cells, *(other.cells for other in below), strict=False)
    for position, (name, cell, *rest) in enumerate(islice(columns, 200)):
        values = [value for value in rest if not _NO_VALUE.fullmatch(value)]
        numeric = values and all(map(NUMBER.fullmatch, values)) and not names_ids(name)
        if numeric and (position or cell):
            over_numbers.append(cell)
        elif values and len(set(values)) == len(rest):
            # A cell that is merged with the header's repeats it.
            over_text.append("" if cell == name else cell)
    return (
        all(map(_NO_ID.fullmatch, over_text[:1]))
        and not any(map(NUMBER.fullmatch, over_numbers))
        and any(over_numbers)
        # A row of dashes under an id is a sample that was not measured.
        and not (start[0] and all(map(_NO_VALUE.fullmatch, over_numbers)))
    )


def _without_footer(body: list[Row], header: Row) -> list[Row]:
    """Drop the notes that stand under a table, after an empty line."""
    end = len(body)
    while end > 1 and header.width > 1 and _filled(body[end - 1]) == 1:
        end -= 1
    for i in range(max(end, 1), len(body)):
        gap = body[i].line - body[i - 1].line - body[i - 1].text.count("\n") > 1
        # A sample with nothing recorded has no space in its id.
        if gap and (body[i].width == 1 or " " in body[i].text.strip()):
            return body[:i]
    return body


def _require_plain_points(rows: list[Row], name: str) -> None:
    """Spreadsheets that put semicolons between cells also put points between thousands."""
    first = None
    for row in rows:
        for number in _WITH_POINT.findall(row.text):
            if not re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", number):
                return
            first = first or (number, row.line)
    if first:
        raise InputError(
            f'"{first[0]}" could be {first[0].replace(".", "")} or a decimal; save the file with no '
            "thousands separators, and with tabs or commas between its cells",
            where=f"{name}:{first[1]}",
        )


def _lacks_id_name(header: list[str], rows: list[Row]) -> bool:
    """R's write.table leaves the id column's name out of the header."""
    if _usual([row.width for row in rows]) != len(header) + 1:
        return False
    cells = [row.cells for row in rows]
    if max(map(_extent, cells)) <= _extent(header):
        return False
    # Under a named id column, the surplus cell is more likely an unquoted separator.
    return not names_ids(header[0]) or all(row[0].isdigit() or row[:1] == row[1:2] for row in cells)


def _fitted(row: Row, width: int, least: int, name: str) -> Row:
    """The row with exactly `width` cells. Only empty cells may be added or removed."""
    if row.width == width:
        return row
    if row.width > width and _extent(row.cells) <= width:
        text = row.text.rsplit(row.separator, row.width - width)[0]
    elif least <= row.width < width:
        text = row.text + row.separator * (width - row.width)
    else:
        advice = "; quote any cell that holds the separator" if row.width > width else ""
        raise InputError(
            f"this row has {row.width} cells, but the header has {width}{advice}",
            where=f"{name}:{row.line}",
        )
    return Row(row.line, text, width, row.separator)
