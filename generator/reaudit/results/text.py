"""Results as text: stable JSON and TSV for git, and numbers for readers."""

import csv
import io
import json
from itertools import repeat
from typing import Any

from reaudit.results.records import Record
from reaudit.results.rounding import natural

_encode = json.JSONEncoder(sort_keys=True, ensure_ascii=False, allow_nan=False).encode


def to_json(value: Any, indent: str = "") -> str:
    """JSON with sorted keys and a table row to a line, so that a git diff shows what moved."""
    inner = indent + " "
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not any(map(isinstance, items, repeat(dict))):
        text = _encode(value)
    elif isinstance(value, dict):
        lines = (
            f"{inner}{_encode(key)}: {to_json(value[key], inner)}"
            for key in sorted(value, key=natural)
        )
        text = "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    else:
        text = "[\n" + ",\n".join(inner + to_json(item, inner) for item in value) + f"\n{indent}]"
    return text if indent else text + "\n"


def to_tsv(record: Record, table: str) -> str:
    """A table for R or a spreadsheet. Text that would be taken for a formula gets an apostrophe."""
    layout, text = record.tables[table], io.StringIO()
    label = {"data": "simulated"} if record.lineage.simulated else {}
    header = layout["index"] + layout["columns"]
    rows = [[*(row[name] for name in header), *label.values()] for row in record.rows(table)]
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row]
        for row in [[*header, *label], *rows]
    )
    return text.getvalue()


def _inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def show(value: Any, *, p: bool = False) -> str:
    """A value for a reader: three significant digits, or two for a p-value, which is never 0."""
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(show(item, p=p) for item in value) or "none"
    if not isinstance(value, int | float):
        return str(value)
    if p and value == 0:
        return "< 1e-300"
    if isinstance(value, int) or 100 <= abs(value) < 1e9:
        return f"{round(value):,}"
    for digits in range(2 if p else 3, 7):
        text = f"{value:.{digits}g}"
        # Rounding must not carry a p-value onto the threshold that it is judged by.
        if not p or float(text) == value or float(text) not in (0.001, 0.01, 0.05, 0.1):
            break
    return text.replace("e-0", "e-")
