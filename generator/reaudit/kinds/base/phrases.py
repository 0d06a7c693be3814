"""Lists and selectors as they stand in a sentence."""

from collections.abc import Mapping, Sequence
from typing import Any


def in_series(phrases: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    *first, final = phrases
    return f"{', '.join(first)} {last} {final}" if first else final


def as_clause(selector: Mapping[str, Any]) -> str:
    """A selector as a clause: "diagnosis was CD or UC and age was at least 18"."""
    return " and ".join(f"{name} was {_condition(wanted)}" for name, wanted in selector.items())


def _condition(wanted: Any) -> str:
    if isinstance(wanted, list):
        return in_series([str(value) for value in wanted], "or")
    if not isinstance(wanted, dict):
        return str(wanted)
    words = {"min": "at least", "max": "at most", "not": "other than"}
    return " and ".join(
        f"{words[key]} {_condition(value)}" if key in words else "blank" if value else "not blank"
        for key, value in wanted.items()
    )
