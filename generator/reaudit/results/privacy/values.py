"""Walk a result's values, and take out what stands on too few subjects."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from reaudit.results.facts import ValuePath, covers
from reaudit.results.privacy import FEWEST_SUBJECTS
from reaudit.results.privacy.labels import Secrets, is_number, parts_of
from reaudit.results.privacy.people import Label, People

# A row or a dict that holds one of these stands on that many subjects, or on fewer.
_COUNTS = ("n_subjects", "n_cases", "n_controls", "n_samples")
_COUNTS_IN_OWN_WORK = ("n", "N", "n_patients", "n_participants", "n_people", "n_mice")
# The design's sizes are published however small, since the audit and the reader need them.
_SIZES = {*_COUNTS, *_COUNTS_IN_OWN_WORK, "n_missing", "n_units", "n_studies", "n_features", "used"}
_PARTS_OF_SIZES = ("left_out", "sizes", "design")
_SMALLEST_ARM_OF_ROWS = 10


def too_few(count: object) -> bool:
    return isinstance(count, Real) and 0 < float(count) < FEWEST_SUBJECTS and count is not True


@dataclass(frozen=True)
class _Place:
    """`path` has the stored keys, `shown` the published ones, and `index` a table's levels below."""

    path: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    labels: tuple[Label, ...] = ()
    index: tuple[str, ...] = ()
    few: bool = False


@dataclass
class Sieve:
    """`small` lists the paths that are known to stand on too few. `own_work` is a lab's own code."""

    people: Sequence[People]
    secrets: Secrets
    small: Sequence[ValuePath]
    own_work: bool
    words: Collection[str]
    tables: Mapping[str, dict[str, list[str]]]
    shown_tables: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    withheld: dict[tuple[str, ...], None] = field(default_factory=dict)
    numbers: set[float] = field(default_factory=set)
    per_sample: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._exact = set(map(tuple, self.small))
        self._patterns = [path for path in self._exact if "*" in path]

    def values(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._mapping(values, self._entered(_Place(), values))

    def figures(self, node: Any, labels: tuple[Label, ...] = (), few: bool = False) -> Any:
        """A part that stands on too few keeps its place, labels and counts, as points refer to it."""
        if isinstance(node, list):
            if few and float in map(type, node):
                return None
            return [self.figures(part, labels, few) for part in node]
        if not isinstance(node, dict):
            measured = few and isinstance(node, float)
            return None if measured else self.text(node) if isinstance(node, str) else node
        few, shown = few or self._counts_few(node), {}
        for key, part in node.items():
            ours = self._is_ours(key, "")
            levels = [] if ours else self._levels("", key)
            small = few or (bool(levels) and self._held_by_few((*labels, *levels)))
            shown[key if ours else self.text(key)] = self.figures(part, (*labels, *levels), small)
        return shown

    def text(self, text: str) -> str:
        return self.secrets.masked(text, numbers=self.own_work)

    def _counts_few(self, node: Any) -> bool:
        names = (*_COUNTS, *_COUNTS_IN_OWN_WORK) if self.own_work else _COUNTS
        return isinstance(node, dict) and any(too_few(node.get(name)) for name in names)

    def _held_by_few(self, labels: Sequence[Label]) -> bool:
        knowing = [people for people in self.people if any(map(people.knows, labels))]
        return too_few(max((people.n_with(labels) for people in knowing), default=0))

    def _levels(self, index: str, key: str) -> list[Label]:
        labels = [(index, key), *((index, part) for part in parts_of(key) if part != key)]
        return [label for label in labels if any(people.knows(label) for people in self.people)]

    def stands_on_few(self, path: tuple[str, ...], node: Any) -> bool:
        listed = path in self._exact or any(
            len(pattern) == len(path) and covers([pattern], path) for pattern in self._patterns
        )
        return listed or self._counts_few(node)

    def _entered(self, place: _Place, node: Any) -> _Place:
        if not place.few and self.stands_on_few(place.path, node):
            return replace(place, few=True)
        return place

    def _mapping(self, node: dict[str, Any], place: _Place) -> dict[str, Any]:
        if layout := self.tables.get(".".join(place.path)):
            place = replace(place, index=tuple(layout["index"]))
            self.shown_tables[".".join(place.shown)] = {
                part: [self.text(name) for name in names] for part, names in layout.items()
            }
        index = place.index[0] if place.index else ""
        by_person = self.own_work and self._are_people(node, index)
        if by_person:
            self.per_sample.append(".".join(place.shown))
        shown = {}
        for key, part in node.items():
            path, ours = (*place.path, key), self._is_ours(key, index)
            levels = [] if ours else self._levels(index, key)
            labels = (*place.labels, *levels)
            alone = self.stands_on_few(path, part) or (bool(levels) and self._held_by_few(labels))
            secret = self._is_secret(key, index, alone) or (
                by_person and key in self.secrets.labels
            )
            name = self.secrets.mark(key) if secret else key if ours else self.text(key)
            few = place.few or alone or by_person or name != key
            inner = _Place(path, (*place.shown, name), labels, place.index[1:], few)
            if few and not place.few and not _is_empty(part):
                shown[name] = self._part(part, inner, inner.shown if not by_person else place.shown)
            else:
                shown[name] = self._part(part, inner, None)
        return shown

    def _part(self, node: Any, place: _Place, start: tuple[str, ...] | None) -> Any:
        """`start` is the path under which values begin to be withheld, if they begin here."""
        shown = self._mapping(node, place) if isinstance(node, dict) else self._leaf(node, place)
        if start is not None and _n_values(shown) < _n_values(node):
            self.withheld[start] = None
        return shown

    def _leaf(self, value: Any, place: _Place) -> Any:
        if place.few and not self._is_size(value, place.path):
            self.numbers.update([value] if isinstance(value, float) else [])
            return None
        if isinstance(value, list):
            if self.own_work and self._are_people(dict(enumerate(value)), ""):
                self.per_sample.append(".".join(place.shown))
                self.withheld[place.shown] = None
                return None
            return [self._item(item, place) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _is_size(self, value: Any, path: tuple[str, ...]) -> bool:
        if path[-1] in _SIZES:
            return isinstance(value, int | float)
        counted = not self.own_work and any(step in _PARTS_OF_SIZES for step in path)
        return counted and isinstance(value, int | str)

    def _item(self, item: Any, place: _Place) -> Any:
        """A dict in a list is a row, whose labels are among its cells."""
        if not isinstance(item, dict):
            return self._leaf(item, place)
        cells = [(key, cell) for key, cell in item.items() if isinstance(cell, str)]
        labels = (*place.labels, *(label for cell in cells for label in self._levels(*cell)))
        named = any(cell in self.secrets for _, cell in cells)
        few = named or self._counts_few(item) or self._held_by_few(labels)
        inner = replace(place, path=(*place.path, "*"), labels=labels, few=few)
        return self._part(item, inner, place.shown if few else None)

    def _is_ours(self, key: str, index: str) -> bool:
        """The product's own keys, such as `n` and `baseline`, may also be someone's level."""
        short = len(key) < 3 and key.isalpha() and key.islower()
        return not self.own_work and not index and (short or key in self.words)

    def _is_secret(self, key: str, index: str, alone: bool) -> bool:
        """A number, or a combination of levels, names someone where it heads a row of too few."""
        if not alone or not (index or self.own_work) or key in self.secrets.public:
            return False
        parts = parts_of(key)
        if key in self.secrets.labels or len(parts) == 1:
            return key in self.secrets.labels
        return any(map(is_number, parts)) or self._held_by_few(self._levels(index, key))

    def _are_people(self, node: Mapping[Any, Any], index: str) -> bool:
        """Whether a lab's table, dict or list has a row for each person, whatever its labels."""
        keys = list(map(str, node))
        if len(keys) < FEWEST_SUBJECTS:
            return False
        if any(index in people.data.subject for people in self.people):
            return True
        rows = [row if isinstance(row, dict) else {"": row} for row in node.values()]
        names = keys if not all(map(is_number, keys)) else _first_words(rows) or keys
        named = sum(name in self.secrets.public for name in names) * 2 > len(names)
        if named and all(self._levels(index, name) for name in names):
            return len(set(names)) < len(names) and self._one_each(len(keys), numbered=True)
        if not named and self._one_each(len(keys), numbered=all(map(is_number, keys))):
            return True
        columns = (
            [row[name] for row in rows if type(row.get(name)) in (int, float)] for name in rows[0]
        )
        return any(people.are_measurements(c) for c in columns for people in self.people)

    def _one_each(self, n_rows: int, *, numbered: bool) -> bool:
        in_a_level = numbered and n_rows >= _SMALLEST_ARM_OF_ROWS
        return any(
            n_rows in people.sizes or (in_a_level and n_rows in people.sizes_of_levels)
            for people in self.people
        )


def _first_words(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """What names the rows of a table that is indexed by row number: its most varied text."""
    columns = ([row.get(name) for row in rows] for name in rows[0])
    worded = [column for column in columns if all(isinstance(cell, str) for cell in column)]
    return [str(cell) for cell in max(worded, key=lambda column: len(set(column)), default=[])]


def _is_empty(node: Any) -> bool:
    return node is None or node == {}


def _n_values(node: Any) -> int:
    return sum(map(_n_values, node.values())) if isinstance(node, dict) else int(node is not None)
