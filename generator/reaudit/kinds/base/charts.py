"""What the kinds' charts share: colours, labels and a few plain forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import altair as alt

WIDTH = 380
# Okabe and Ito's colours, which colour-blind readers can tell apart on light and dark pages.
SOUND, NAIVE, NEUTRAL, GOOD = "#2b8cd0", "#e08a00", "#8a8f98", "#009e73"
PALETTE = [SOUND, NAIVE, GOOD, "#cc79a7", "#56b4e9", "#d55e00", "#b5a800", NEUTRAL]
TESTS = {"Sound test": SOUND, "Common practice": NAIVE}
Rows = Sequence[dict[str, Any]]
Colours = tuple[tuple[str, str], ...]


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


@dataclass(frozen=True)
class Finished:
    """A chart that is already Vega-Lite. Altair takes 15 ms over a form, so each is made once."""

    spec: dict[str, Any]

    def to_dict(self, **_: Any) -> dict[str, Any]:
        return dict(self.spec)


def bars(rows: Rows, title: str, axis: str, colours: dict[str, str], form: str = ",.0f") -> Any:
    """Labelled horizontal bars, from rows with `label`, `value` and `series`."""
    labels, series = ({row[field] for row in rows} for field in ("label", "series"))
    several = len(labels) < len(rows)
    legend = several or (labels != series and len(series) > 1)
    return _filled(_bars(axis, tuple(colours.items()), form, several, legend), rows, title)


def intervals(
    rows: Rows, title: str, axis: str, colours: dict[str, str], reference: float | None = 0
) -> Any:
    """Points with intervals, from rows with `label`, `series`, `value`, `low` and `high`."""
    several = len({row["label"] for row in rows}) < len(rows)
    shown = tuple(item for item in colours.items() if any(row["series"] == item[0] for row in rows))
    return _filled(_intervals(axis, shown, reference, several), rows, title)


def stacked(*charts: Any) -> Any:
    """Panels one above the other, each with its own colours; None if there are none."""
    panels = [panel.to_dict(validate=False) for panel in charts if panel is not None]
    whole: dict[str, Any] = {
        "spacing": 28,
        "resolve": {"scale": {"color": "independent"}},
        "datasets": {},
    }
    for panel in panels:
        whole["datasets"] |= panel.pop("datasets", {})
        whole |= {key: panel.pop(key) for key in ("$schema", "config") if key in panel}
    return Finished(whole | {"vconcat": panels}) if panels else None


def _filled(form: dict[str, Any], rows: Rows, title: str) -> Finished | None:
    data = {"values": [{**row, "order": position} for position, row in enumerate(rows)]}
    return Finished(form | {"title": title, "data": data}) if rows else None


def _by_label(colours: Colours, several: bool) -> alt.Chart:
    """One line per label, in the order of the rows. The data comes from the layer around it."""
    return alt.Chart(width=WIDTH).encode(
        y=alt.Y("label:N", title=None, sort=alt.EncodingSortField("order", op="min")),
        **({"yOffset": alt.YOffset("series:N", sort=list(dict(colours)))} if several else {}),
    )


@cache
def _bars(axis: str, colours: Colours, form: str, several: bool, legend: bool) -> dict[str, Any]:
    base = _by_label(colours, several).encode(
        x=alt.X("value:Q", title=axis, axis=alt.Axis(format=form, tickCount=5))
    )
    marks = base.mark_bar().encode(color=colour("series", dict(colours), legend=legend))
    numbers = base.mark_text(align="left", dx=4).encode(text=alt.Text("value:Q", format=form))
    return _form([marks, numbers], 14 if several else 20)


@cache
def _intervals(
    axis: str, colours: Colours, reference: float | None, several: bool
) -> dict[str, Any]:
    base = _by_label(colours, several).encode(
        color=colour("series", dict(colours), legend=len(colours) > 1),
        tooltip=["label:N", "series:N", "value:Q", "low:Q", "high:Q"],
    )
    layers = [
        *([] if reference is None else [rule(reference)]),
        base.mark_rule(strokeWidth=1.5).encode(x=alt.X("low:Q", title=axis), x2="high:Q"),
        base.mark_point(filled=True, size=45, opacity=1).encode(x=alt.X("value:Q", title=axis)),
    ]
    return _form(layers, 10 if several else 20)


def _form(layers: list[alt.Chart], step: int) -> dict[str, Any]:
    return alt.layer(*layers, data=alt.NamedData("rows"), height=alt.Step(step)).to_dict()
