"""Charts of estimates, the sound ones beside the usual ones."""

from collections.abc import Iterable, Mapping
from typing import Any

SOUND, USUAL = "Sound test", "Common practice"


def beside(
    rows: Iterable[tuple[str, Mapping[str, Any], Mapping[str, Any]]],
    value: str,
    title: str,
    axis: str,
    **words: str,
) -> Any:
    """From each label's sound and naive values. A naive row may lack its own `value` or interval."""
    from reaudit.kinds.base import charts

    points = [
        {
            "label": label,
            "series": series,
            "value": row.get(value, sound[value]),
            "low": row.get("ci_low"),
            "high": row.get("ci_high"),
        }
        for label, sound, naive in rows
        for series, row in ((SOUND, sound), (USUAL, naive))
        if row and row.get(value, sound[value]) is not None
    ]
    return charts.intervals(points, title, axis, charts.TESTS, 0, **words)


def discoveries(title: str, axis: str, sound: float, naive: Mapping[str, float]) -> Any:
    from reaudit.kinds.base import charts

    rows = [{"label": SOUND, "series": SOUND, "value": sound}]
    rows += [{"label": label, "series": USUAL, "value": count} for label, count in naive.items()]
    caption = "Each bar counts the tests that pass correction, by one method."
    return charts.bars(rows, title, axis, charts.TESTS, ",.1~f", caption=caption)
