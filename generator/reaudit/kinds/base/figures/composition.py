"""Each group's mean make-up, as stacked bars at any rank that the data names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from reaudit.kinds.base import charts
from reaudit.kinds.base.charts import Finished
from reaudit.kinds.base.figures import Choice, Figure, groups
from reaudit.results.privacy import FEWEST_SUBJECTS
from reaudit.results.records import Record

if TYPE_CHECKING:
    import numpy as np

    from reaudit.data.dataset import Dataset
    from reaudit.methods.design.design import Design
    from reaudit.methods.design.display import Display

_OTHER, _UNNAMED = "Other", "Not named at this rank"
_PREFERRED = ("genus", "family", "phylum", "species", "feature")


def is_presence(values: np.ndarray) -> bool:
    """Whether a table of non-negative values only says yes or no."""
    return bool(values.max() == 1 and ((values == 0) | (values == 1)).all())


def stored(data: Dataset, design: Design, display: Display) -> dict[str, Any]:
    """Per rank, the commonest taxa with their mean share in each group. Nothing but for abundances."""
    import numpy as np
    import pandas as pd

    from reaudit.methods.design.alignment import numeric_values
    from reaudit.readers.ranks import taxa_by_rank

    table = design.data.table
    values = numeric_values(table)
    enough = [group["n"] >= FEWEST_SUBJECTS for group in display.groups]
    if not values.size or values.min() < 0 or is_presence(values) or not any(enough):
        return {}
    members = np.eye(len(display.groups))[display.group]
    weights = display.average.T @ (members / members.sum(axis=0))
    means = pd.DataFrame(
        values.T @ (weights / values.sum(axis=1, dtype=float)[:, None]), table.columns
    )
    means.loc[:, np.logical_not(enough)] = np.nan
    ranks = {}
    for rank, taxa in taxa_by_rank(table.columns, data.taxa).items():
        shares = means.groupby(taxa).sum(min_count=1)
        top = shares.mean(axis=1).sort_values(ascending=False, kind="stable").index
        top = top[: len(groups.COLOURS)]
        ranks[rank] = {
            "taxa": list(top),
            "n_taxa": len(shares),
            "shares": shares.loc[top].round(4).to_numpy(),
            "named": shares.sum().round(4).to_numpy(),
        }
    return {"composition": {"groups": display.groups, "ranks": ranks}}


def _ranks(record: Record) -> list[str]:
    return list(record.figures.get("composition", {}).get("ranks", ()))


def _draw(record: Record, rank: str | None = None) -> Finished | None:
    ranks = _ranks(record)
    rank = rank or next((name for name in (*_PREFERRED, *ranks) if name in ranks), None)
    if rank not in ranks:
        return None
    shown, own = (
        record.figures["composition"]["groups"],
        record.figures["composition"]["ranks"][rank],
    )
    labels = groups.counted(groups.group_names(record, shown), shown)
    taxa = [charts.short(taxon) for taxon in own["taxa"]]
    if len(set(taxa)) < len(taxa):
        taxa = own["taxa"]
    rows, few = [], []
    for position, label in enumerate(labels):
        shares = [share[position] for share in own["shares"]]
        if None in shares:
            few.append({"label": label})
            continue
        named = own["named"][position]
        rest = {_OTHER: named - sum(shares), _UNNAMED: 1 - named}
        parts = [*zip(taxa, shares, strict=True), *((k, v) for k, v in rest.items() if v > 1e-3)]
        rows += [
            {"label": label, "taxon": taxon, "share": round(share, 4), "order": order}
            for order, (taxon, share) in enumerate(parts)
        ]
    colour = groups.colour("taxon", taxa)
    for name, shade in ((_OTHER, charts.NEUTRAL), (_UNNAMED, "#c9ccd1")):
        if any(row["taxon"] == name for row in rows):
            colour["scale"]["domain"].append(name)
            colour["scale"]["range"].append(shade)
    share = {"field": "share", "type": "quantitative"}
    axis = {"title": "Mean relative abundance", "axis": {"format": ".0%", "tickCount": 5}}
    layers = [
        {
            "data": {"values": rows},
            "mark": {"type": "bar", "height": 26},
            "encoding": {
                "x": share | axis | {"stack": "normalize"},
                "color": colour,
                "order": {"field": "order", "type": "quantitative"},
                "tooltip": [{"field": "taxon"}, share | {"format": ".1%"}],
            },
        }
    ]
    if few:
        mark = {"type": "text", "align": "left", "dx": 4, "fontStyle": "italic"}
        words = {"x": {"value": 0}, "text": {"value": groups.too_few(record)}}
        layers.append({"data": {"values": few}, "mark": mark, "encoding": words})
    y = {"field": "label", "type": "nominal", "title": None, "scale": {"domain": labels}}
    return charts.panel(
        {"encoding": {"y": y}, "layer": layers, "width": charts.WIDTH, "height": {"step": 36}},
        f"Composition by {rank}, "
        + ("in each ecotype" if record.kind == "ecotypes" else charts.contrast(record)),
        "Each bar is the mean of its subjects' relative abundances, with the colours in the "
        f"legend's order. It is a description, and no test.{groups.pooled(record)}",
        charts.selection(len(taxa), own["n_taxa"], "most abundant are named"),
    )


COMPOSITION = Figure(
    _draw,
    "Each arm's mean composition, as stacked bars. `rank` picks any rank that the data names.",
    {"rank": Choice(_ranks, "higher ranks need lineages, or a `taxonomy` on the dataset")},
)
