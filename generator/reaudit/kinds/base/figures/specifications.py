"""The specification chart: each variant's result, above the settings that gave it."""

from collections.abc import Mapping
from typing import Any

from reaudit.kinds.base import charts
from reaudit.results.facts.reliability import Varied
from reaudit.results.records import Record

_HEADLINES = ("n_significant", "effect", "r2", "r", "auc", "accuracy", "p")
_VERDICTS = {True: "Holds", False: "Does not hold", None: "Could not be tested"}
_COLOURS = dict(zip(_VERDICTS.values(), (charts.SOUND, charts.NAIVE, charts.NEUTRAL), strict=True))


def specification_chart(record: Record, claim: Mapping[str, Any] | None = None) -> Any:
    """`claim` is what the audit found of one claim in these variants, which then colours them."""
    variants = record.rows("variants")
    settings = [key for f in record.lineage.facts if isinstance(f, Varied) for key in f.settings]
    if not variants:
        return None
    if claim:
        name, values = claim["reading"], claim["values"]
        series, colours = [_VERDICTS[holds] for holds in claim["holds"]], _COLOURS
    else:
        numbers = [c for c in record.tables["variants"]["columns"] if c not in settings]
        name = next((c for c in (*_HEADLINES, *numbers) if c in numbers), "")
        values = [row.get(name) for row in variants]
        series, colours = ["Variant"] * len(variants), {"Variant": charts.SOUND}
    ranked = sorted(range(len(variants)), key=lambda i: (values[i] is not None, values[i] or 0))
    points = [
        {"rank": rank, "value": values[i], "series": series[i]} for rank, i in enumerate(ranked, 1)
    ]
    labels = list(dict.fromkeys(f"{key}: {row[key]}" for key in settings for row in variants))
    marks = [
        {"rank": rank, "label": f"{key}: {variants[i][key]}", "series": series[i]}
        for rank, i in enumerate(ranked, 1)
        for key in settings
    ]
    shown = {label: colour for label, colour in colours.items() if label in series}
    shared = {
        "x": {
            "field": "rank",
            "type": "ordinal",
            "axis": None,
            "scale": {"domain": [point["rank"] for point in points]},
        },
        "color": {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": list(shown), "range": list(shown.values())},
            "legend": None,
        },
    }
    size = max(8, min(50, (charts.WIDTH / len(variants)) ** 2))
    dot = {
        "mark": {"type": "point", "filled": True, "opacity": 1, "size": size},
        "width": charts.WIDTH,
    }
    value = {"field": "value", "type": "quantitative", "title": name, "axis": {"tickCount": 4}}
    setting = {
        "field": "label",
        "type": "nominal",
        "title": None,
        "sort": labels,
        "axis": {"grid": True},
    }
    legend = {"color": shared["color"] | {"legend": {"title": None}}} if claim else {}
    above = dot | {"data": {"values": points}, "encoding": shared | {"y": value}, "height": 130}
    below = dot | {
        "data": {"values": marks},
        "encoding": shared | legend | {"y": setting},
        "height": {"step": 16},
    }
    has_values = any(one is not None for one in values)
    return charts.stacked(
        charts.panel(
            above,
            f"The result in each of {len(variants)} variants",
            "Each column is a variant, in the order of its result.",
        )
        if has_values
        else None,
        charts.panel(
            below, "The settings of each variant", "Dots mark the settings that each variant had."
        ),
    )
