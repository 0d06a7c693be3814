"""The checksum that tells a stored result from one that was edited after it was computed."""

from collections.abc import Mapping
from typing import Any

from reaudit.disk import digest

# Every audit works these out again, so an edit to them has no effect.
_DERIVED = ("flags", "position", "problem", "seal")


def seal(analysis: Mapping[str, Any]) -> str:
    """The checksum of an analysis's entry in `results.json`."""
    return digest({key: part for key, part in analysis.items() if key not in _DERIVED})[:24]


def is_edited(analysis: Mapping[str, Any]) -> bool:
    """Whether an entry has a checksum that it no longer matches."""
    return "seal" in analysis and analysis["seal"] != seal(analysis)
