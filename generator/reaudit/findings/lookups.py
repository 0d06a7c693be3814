"""Walk an analysis's stored values, and keep a note of every value that is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reaudit.errors import InputError, unknown
from reaudit.results.facts import covers
from reaudit.results.privacy import is_stand_in
from reaudit.results.records import Record

Path = tuple[str, ...]


@dataclass(frozen=True)
class Missing:
    """A value that does not exist. Whatever is computed from it is missing too."""

    reason: str


@dataclass(frozen=True)
class Place:
    """An analysis, a table, a row or another mapping: somewhere to look further."""

    analysis: str
    record: Record
    path: Path
    data: dict[str, Any] | Missing

    @property
    def name(self) -> str:
        return spelled(self.analysis.partition("/")[2], self.path)

    def table(self) -> tuple[str, int] | None:
        """The table that this is, or is a part of, and how many index levels remain below it."""
        for name, layout in self.record.tables.items():
            steps = tuple(name.split("."))
            if self.path[: len(steps)] == steps:
                return name, len(steps) + len(layout["index"]) - len(self.path)
        return None


@dataclass(frozen=True)
class Reading:
    """A value that was read. In a column's path, "*" stands for the rows."""

    analysis: str
    path: Path

    @property
    def name(self) -> str:
        return spelled(self.analysis.partition("/")[2], self.path)


# Given a reading, its record and the mapping that holds the value, returns the value to use.
Substitute = Callable[[Reading, Record, dict[str, Any]], Any]


@dataclass
class Reader:
    """Looks values up. `evidence` collects them, and `substitute` may stand others in."""

    substitute: Substitute | None = None
    evidence: dict[Reading, Any] = field(default_factory=dict)

    def lookup(self, place: Place, key: str) -> Any:
        path, record = (*place.path, key), place.record
        if isinstance(place.data, Missing):
            return Place(place.analysis, record, path, place.data)
        if isinstance(place.data.get(key), dict):
            return Place(place.analysis, record, path, place.data[key])
        if key in place.data:
            return self._read(Reading(place.analysis, path), record, [place.data])[0]
        table, depth = place.table() or ("", 0)
        columns = record.tables[table]["columns"] if depth else []
        if key in columns:
            rows = [place.data]
            for _ in range(depth):
                rows = [row for level in rows for row in level.values()]
            return self._read(
                Reading(place.analysis, (*place.path, *"*" * depth, key)), record, rows
            )
        reasons = [reason for reason, names in record.lineage.filtered.items() if key in names]
        if reasons or record.problem:
            why = record.problem or f"{key} was left out: {reasons[0]}."
            return Place(place.analysis, record, path, Missing(why))
        if any(map(is_stand_in, place.data)):
            why = " ".join([f"{place.name} has no such row, unless it is withheld.", *record.notes])
            return Place(place.analysis, record, path, Missing(why))
        raise InputError(
            unknown("row" if depth else "value", key, [*place.data, *columns], place.name)
        )

    def settle(self, value: Any) -> Any:
        """A place that does not exist, used as a value, is a missing value."""
        if isinstance(value, Place) and isinstance(value.data, Missing):
            self.evidence[Reading(value.analysis, value.path)] = None
            return value.data
        return value

    def keys(self, place: Place) -> list[str]:
        assert not isinstance(place.data, Missing)
        self.evidence[Reading(place.analysis, place.path)] = list(place.data)
        return list(place.data)

    def _read(self, reading: Reading, record: Record, rows: list[dict[str, Any]]) -> list[Any]:
        stored = [row[reading.path[-1]] for row in rows]
        self.evidence[reading] = stored if "*" in reading.path else stored[0]
        values = (
            [self.substitute(reading, record, row) for row in rows] if self.substitute else stored
        )
        missing = Missing(" ".join([f"{reading.name} is missing.", *record.notes]))
        # A summary passes over missing rows, and over these it would say something untrue.
        if None in stored and covers(record.withheld, reading.path):
            return [missing] * len(values)
        return [missing if value is None else value for value in values]


def spelled(analysis: str, path: Path | list[str]) -> str:
    """A path as an expression would write it."""
    steps = (
        f".{s}" if s.isidentifier() and "__" not in s else f'["{s}"]' for s in path if s != "*"
    )
    return analysis + "".join(steps)
