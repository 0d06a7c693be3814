"""A tree of clades, with each one's trait and its share of the top genes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from reaudit.kinds.base import charts
from reaudit.results.records import Record

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.pangenome.gene_tests import GeneAssociation

_MOST_TIPS, _MOST_GENES, _FEWEST_IN_PRIVATE = 50, 10, 5
_TREE_WIDTH, _COLUMN, _ROW = 150, 20, 12


def stored(found: GeneAssociation, data: Dataset) -> dict[str, Any]:
    """A tip stands for five or more genomes, unless single ones may be shown."""
    from reaudit.methods.pangenome.clades import outline

    used = found.design.take(found.design.used)
    assert used.outcome is not None
    trait = used.outcome.values
    fewest = max(
        math.ceil(len(trait) / _MOST_TIPS), 1 if data.publish_points else _FEWEST_IN_PRIVATE
    )
    tree = outline(found.dendrogram, fewest)
    ranked = found.features.dropna(subset="p").sort_values("p", kind="stable")
    genes = list(ranked["pattern"].unique()[:_MOST_GENES])
    present = data.table[genes].loc[used.samples].to_numpy() > 0
    tips = [
        {
            "place": place,
            "n" if data.publish_points else "n_subjects": len(set(used.subject[rows])),
            "trait": trait[rows].mean(),
            "shares": present[rows].mean(axis=0).tolist(),
        }
        for place, rows in enumerate(tree.members)
    ]
    binary = used.outcome.form == "binary"
    return {"lines": tree.lines, "tips": tips, "genes": genes, "binary": binary}


def draw(record: Record) -> charts.Finished | None:
    tree = record.figures.get("tree")
    if not tree or not tree["lines"] or not tree["tips"]:
        return None
    n_tips = int(max(line[1] for line in tree["lines"])) + 1
    depth, height = max(line[2] for line in tree["lines"]) or 1, n_tips * _ROW
    names = ["Trait", *map(str, tree["genes"])]
    width = _TREE_WIDTH + len(names) * _COLUMN

    def across(below: float) -> float:
        return (_TREE_WIDTH - 4) * (1 - below / depth)

    lines = [
        {"x": across(x), "y": (y + 0.5) * _ROW, "x2": across(x2), "y2": (y2 + 0.5) * _ROW}
        for x, y, x2, y2 in tree["lines"]
    ]
    cells = [
        {
            "column": name,
            "value": value,
            "genomes": tip.get("n", tip.get("n_subjects")),
            "is_trait": not i,
        }
        | {"x": _TREE_WIDTH + i * _COLUMN, "x2": _TREE_WIDTH + (i + 1) * _COLUMN - 2}
        | {"y": tip["place"] * _ROW, "y2": (tip["place"] + 1) * _ROW - 1}
        for tip in tree["tips"]
        for i, (name, value) in enumerate(zip(names, [tip["trait"], *tip["shares"]], strict=True))
    ]
    heads = [{"name": name, "x": _TREE_WIDTH + (i + 0.5) * _COLUMN} for i, name in enumerate(names)]
    x, y = (
        {
            "field": field,
            "type": "quantitative",
            "axis": None,
            "scale": {"domain": domain, "nice": False},
        }
        for field, domain in (("x", [0, width]), ("y", [height, 0]))
    )
    box = {"x": x, "y": y, "x2": {"field": "x2"}, "y2": {"field": "y2"}}

    def shaded(is_trait: bool, title: str, colour: str, shares: bool) -> charts.Spec:
        scale = {"range": ["#eceef1", colour], "interpolate": "rgb"} | (
            {"domain": [0, 1]} if shares else {}
        )
        legend = {"title": title, "gradientLength": 90, "tickCount": 2}
        return {
            "data": {"values": [cell for cell in cells if cell["is_trait"] == is_trait]},
            "mark": "rect",
            "encoding": box
            | {
                "color": {
                    "field": "value",
                    "type": "quantitative",
                    "scale": scale,
                    "legend": legend,
                },
                "tooltip": [{"field": name} for name in ("column", "value", "genomes")],
            },
        }

    outcome = record.params.get("outcome")
    name = outcome if isinstance(outcome, str) else charts.arms(record)[0]
    label = {"type": "text", "angle": 300, "align": "left", "fontSize": 10, "limit": 110}
    layers = [
        {
            "data": {"values": lines},
            "mark": {"type": "rule", "color": charts.NEUTRAL},
            "encoding": box,
        },
        shaded(True, f"Trait: {name}", charts.NAIVE, tree["binary"]),
        shaded(False, "Share with the gene", charts.SOUND, True),
        {
            "data": {"values": heads},
            "mark": label,
            "encoding": {"x": x, "y": {"value": -4}, "text": {"field": "name"}},
        },
    ]
    source = "the phylogeny" if record.params["phylogeny"] else "gene content"
    return charts.panel(
        {
            "layer": layers,
            "width": width,
            "height": height,
            "resolve": {"scale": {"color": "independent"}},
        },
        "The trait and the top genes along the tree",
        f"The tree joins genomes by average linkage on {source}. Each row is a group of close "
        "relatives, shaded by its mean of the trait and by the share that carries each gene.",
        charts.selection(
            len(tree["genes"]), record.values["n_patterns"], "patterns with the smallest p"
        ),
    )
