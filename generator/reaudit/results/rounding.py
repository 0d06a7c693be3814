"""From a kind's result to its stored form: plain, rounded and sorted."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from reaudit.results.records import Lineage, Record, Result

DIGITS = 6
RTOL = 1e-4
_ATOL = 1e-12
_DIGIT_RUN = re.compile(r"([0-9]{1,18})")


def to_record(kind: str, key: str, params: dict[str, Any], result: Result) -> Record:
    tables: dict[str, dict[str, list[str]]] = {}

    def convert(value: Any, name: str) -> Any:
        if hasattr(value, "columns"):
            tables[name] = {
                "index": [str(level or "id") for level in value.index.names],
                "columns": [str(column) for column in value.columns],
            }
            return _nested(value, name)
        if isinstance(value, Mapping):
            return _sorted({k: convert(v, f"{name}.{k}".lstrip(".")) for k, v in value.items()})
        return plain(value)

    values = convert(result.values, "")
    lineage = Lineage.from_plain(plain(result.lineage.to_plain()))
    notes, figures = list(result.notes), plain(result.figures)
    return Record(
        kind, key, params, values, tables, lineage, result.summary, notes, figures=figures
    )


def plain(value: Any) -> Any:
    """JSON's own types, with six significant digits, and None for NaN and infinity."""
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}") + 0.0 if math.isfinite(value) else None
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return _sorted({key: plain(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, str):
        return str(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    raise TypeError(f"a result cannot hold a {type(value).__name__}")


def agree(old: Any, new: Any, rtol: float = RTOL) -> bool:
    """Whether two plain values are the same but for rounding error."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(agree(old[k], new[k], rtol) for k in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(
            agree(a, b, rtol) for a, b in zip(old, new, strict=True)
        )
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=rtol, abs_tol=_ATOL)
    return bool(old == new)


@lru_cache(maxsize=1 << 17)
def natural(key: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts E2 before E10."""
    parts: list[Any] = _DIGIT_RUN.split(key)
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts), key


def _sorted(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    named = {str(key): value for key, value in mapping.items()}
    return {key: named[key] for key in sorted(named, key=natural)}


def _nested(frame: Any, name: str) -> dict[str, Any]:
    if frame.index.has_duplicates:
        raise ValueError(f"the table {name} repeats an id")
    columns = sorted(map(str, frame.columns), key=natural)
    cells = {str(column): plain(values.tolist()) for column, values in frame.items()}
    levels = (
        map(str, frame.index.get_level_values(i).tolist()) for i in range(frame.index.nlevels)
    )
    ids = list(zip(*levels, strict=True))
    rows = list(zip(*(cells[column] for column in columns), strict=True)) or [()] * len(ids)
    nested: dict[str, Any] = {}
    for row in sorted(range(len(ids)), key=lambda row: tuple(map(natural, ids[row]))):
        node = nested
        for step in ids[row]:
            node = node.setdefault(step, {})
        node.update(zip(columns, rows[row], strict=True))
    return nested
