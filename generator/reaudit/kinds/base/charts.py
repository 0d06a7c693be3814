"""What the kinds' charts share: colours, labels and a few plain forms."""

from collections.abc import Sequence
from typing import Any

import altair as alt

WIDTH = 380
# Okabe and Ito's colours, which colour-blind readers can tell apart on light and dark pages.
SOUND, NAIVE, NEUTRAL, GOOD = "#2b8cd0", "#e08a00", "#8a8f98", "#009e73"
PALETTE = [SOUND, NAIVE, GOOD, "#cc79a7", "#56b4e9", "#d55e00", "#b5a800", NEUTRAL]
TESTS = {"Sound test": SOUND, "Common practice": NAIVE}
Rows = Sequence[dict[str, Any]]


def chart(rows: Rows, title: str | alt.TitleParams = "", **properties: Any) -> alt.Chart:
    """A chart of stored rows. Names from data must be values in them, never field names."""
    named = {"title": title} if title else {}
    return alt.Chart({"values": tuple(rows)}, **{"width": WIDTH, **named, **properties})


def colour(field: str, colours: dict[str, str], *, legend: bool = True) -> alt.Color:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(title=None) if legend else None)


def short(feature: str) -> str:
    """A feature's name as a biologist writes it."""
    return feature[3:].replace("_", " ") if feature[1:3] == "__" else feature


def test_name(row: dict[str, Any]) -> str:
    """A row's feature, with its group if it has one."""
    return short(row["feature"]) + (f" ({row['group']})" if "group" in row else "")


def rule(value: float, axis: str = "x") -> alt.Chart:
    """A dashed reference line, such as zero or a chance level."""
    line = alt.Chart({"values": [{}]}).mark_rule(color=NEUTRAL, strokeDash=[4, 3])
    return line.encode(**{axis: alt.datum(value)})


def bars(rows: Rows, title: str, axis: str, colours: dict[str, str], form: str = ",.0f") -> Any:
    """Labelled horizontal bars, from rows with `label`, `value` and `series`."""
    if not rows:
        return None
    several = len({row["label"] for row in rows}) < len(rows)
    named = {row["label"] for row in rows} != {row["series"] for row in rows}
    legend = several or (named and len({row["series"] for row in rows}) > 1)
    base = chart(rows).encode(
        x=alt.X("value:Q", title=axis, axis=alt.Axis(format=form, tickCount=5)),
        y=alt.Y("label:N", title=None, sort=None),
        **({"yOffset": alt.YOffset("series:N", sort=list(colours))} if several else {}),
    )
    marks = base.mark_bar().encode(color=colour("series", colours, legend=legend))
    numbers = base.mark_text(align="left", dx=4).encode(text=alt.Text("value:Q", format=form))
    return (marks + numbers).properties(title=title, height=alt.Step(14 if several else 20))


def intervals(
    rows: Rows, title: str, axis: str, colours: dict[str, str], reference: float | None = 0
) -> Any:
    """Points with intervals, from rows with `label`, `series`, `value`, `low` and `high`."""
    if not rows:
        return None
    base = chart(rows).encode(
        y=alt.Y("label:N", title=None, sort=list(dict.fromkeys(row["label"] for row in rows))),
        yOffset=alt.YOffset("series:N", sort=list(colours)),
        color=colour("series", colours, legend=len(colours) > 1),
        tooltip=[
            alt.Tooltip(field) for field in ("label:N", "series:N", "value:Q", "low:Q", "high:Q")
        ],
    )
    layers = [
        *([] if reference is None else [rule(reference)]),
        base.mark_rule(strokeWidth=1.5).encode(x=alt.X("low:Q", title=axis), x2="high:Q"),
        base.mark_point(filled=True, size=45, opacity=1).encode(x=alt.X("value:Q", title=axis)),
    ]
    series = len({row["series"] for row in rows})
    return alt.layer(*layers).properties(title=title, height=alt.Step(18 if series == 1 else 10))


def stacked(*charts: Any) -> Any:
    """Panels one above the other, each with its own colours; None if there are none."""
    panels = [panel for panel in charts if panel is not None]
    return alt.vconcat(*panels, spacing=28).resolve_scale(color="independent") if panels else None
