"""What a `candidates` analysis would hold, had the values that its filters read been others."""

from collections.abc import Callable, Iterator
from typing import Any

from reaudit.audit.cells import Catalogue, Cell
from reaudit.findings.lookups import Reading
from reaudit.kinds.candidates import meets
from reaudit.readers.spelling import plain_name
from reaudit.results.records import Record

_FOLLOW_FILTERS = {
    "n_candidates": (),
    "shortlist": (),
    "funnel": ("n_pass", "n_remaining"),
    "features": ("shortlisted", "n_passed", "n_independent", "score"),
}


def follows_filters(cell: Cell) -> bool:
    if cell.record.kind != "candidates" or (top := cell.path[0]) not in _FOLLOW_FILTERS:
        return False
    return cell.path[-1] in (top, *_FOLLOW_FILTERS[top], *cell.record.params["filters"])


def filtered_cells(record: Record, catalogue: Catalogue) -> Iterator[Cell]:
    """Every value that a filter reads."""
    for spec in record.params["filters"].values():
        for column in spec["keep"]:
            yield from _column(spec, column, catalogue)


class Refiltered:
    """A shortlist's filters, applied to the values that `value_of` gives."""

    def __init__(
        self, record: Record, catalogue: Catalogue, value_of: Callable[[Cell], Any]
    ) -> None:
        self.filters, self.funnel = record.params["filters"], record.values["funnel"]
        self.passing: dict[str, set[str]] = {}
        for name, spec in self.filters.items():
            stored = {plain_name(f) for f, row in record.values["features"].items() if row[name]}
            before = _passing(spec, catalogue, lambda cell: cell.value)
            after = _passing(spec, catalogue, value_of)
            # Aliases are not stored, so the features that they renamed stand or fall together.
            renamed = before - stored
            self.passing[name] = (after - renamed) | (
                stored - before if renamed <= after else set()
            )
        self.shortlist = self._remaining(len(self.filters))

    def value(self, cell: Cell) -> Any:
        match cell.path:
            case ("n_candidates",):
                return len(self.shortlist)
            case ("shortlist",):
                kept = [name for name in cell.value if plain_name(name) in self.shortlist]
                return kept + sorted(self.shortlist - set(map(plain_name, kept)))
            case ("funnel", name, "n_pass"):
                return len(self.passing[name])
            case ("funnel", name, _):
                return len(self._remaining(self.funnel[name]["step"]))
        feature, column = plain_name(cell.path[1]), cell.path[2]
        passed = [name for name, features in self.passing.items() if feature in features]
        failed_lines = {row["line"] for name, row in self.funnel.items() if name not in passed}
        return {
            "shortlisted": feature in self.shortlist,
            "n_passed": len(passed),
            "score": sum(self.filters[name].get("weight", 1) for name in passed),
            "n_independent": len({row["line"] for row in self.funnel.values()} - failed_lines),
        }.get(column, column in passed)

    def _remaining(self, step: int) -> set[str]:
        required = [n for n, row in self.funnel.items() if row["required"] and row["step"] <= step]
        return (
            set().union(*self.passing.values()).intersection(*(self.passing[n] for n in required))
        )


def _passing(
    spec: dict[str, Any], catalogue: Catalogue, value_of: Callable[[Cell], Any]
) -> set[str]:
    rows = [
        {c.path[:-1] for c in _column(spec, column, catalogue) if meets(condition, value_of(c))}
        for column, condition in spec["keep"].items()
    ]
    return {plain_name(path[-1]) for path in set.intersection(*rows or [set()])}


def _column(spec: dict[str, Any], column: str, catalogue: Catalogue) -> list[Cell]:
    table = spec.get("table", "features")
    steps = ["*"] * len(catalogue.records[spec["of"]].tables[table]["index"])
    steps[0] = spec.get("group") or "*"
    return catalogue.cells(Reading(spec["of"], (*table.split("."), *steps, column)))
