"""The one gate between a kind's result and `build/`. This module is light; `gate` does the work."""

from typing import Any

FEWEST_SUBJECTS = 5
WITHHELD = "withheld"
_SELECTORS = ("where", "case", "control", "change", "shares")


def is_stand_in(label: str) -> bool:
    """Whether the gate put this in the place of an id or a rare level."""
    return label.startswith(f"{WITHHELD}-")


def without_selected_values(params: Any, selecting: bool = False) -> Any:
    """The parameters of an analysis that has no result, where nothing tells an id from a level."""
    if isinstance(params, dict):
        return {
            key: without_selected_values(value, selecting or key in _SELECTORS)
            for key, value in params.items()
        }
    if isinstance(params, list):
        return [without_selected_values(value, selecting) for value in params]
    return WITHHELD if selecting and params is not None else params
