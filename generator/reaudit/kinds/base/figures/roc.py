"""ROC curves of held-out predictions, in steps of several subjects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from reaudit.kinds.base import charts
from reaudit.kinds.base.charts import Finished
from reaudit.kinds.base.figures import Figure, groups, studies
from reaudit.results.privacy import FEWEST_SUBJECTS
from reaudit.results.records import Record
from reaudit.results.text import show

if TYPE_CHECKING:
    import numpy as np

    from reaudit.methods.prediction.examples import Examples

_MOST_STEPS = 40


def stored(examples: Examples, scores: np.ndarray) -> dict[str, Any]:
    """From examples × classes. Two classes give a curve per study, and more a curve per class.

    The AUC compares subjects of one study, so scores are ranked inside each before any are pooled.
    """
    import pandas as pd

    ranks = pd.DataFrame(scores).groupby(examples.study).rank(pct=True).to_numpy()
    label, compared = examples.label, examples.mixed[examples.study]
    subject = examples.design.subject[examples.first_sample]
    if len(examples.classes) == 2:
        by, parts = (
            "study",
            [(name, examples.study == code, 1) for code, name in enumerate(examples.studies)],
        )
    else:
        by, parts = "class", [(name, compared, code) for code, name in enumerate(examples.classes)]
    curves = [
        {"level": name, "n": len(set(subject[rows])), "corners": corners}
        for name, rows, target in parts
        if (corners := _corners(ranks[rows, target], label[rows] == target, subject[rows]))
    ]
    largest = sorted(curves, key=lambda curve: -curve["n"])[: len(groups.COLOURS)]
    shown = [curve for curve in curves if curve in largest]
    return {"roc": {"by": by, "curves": shown, "n_curves": len(parts)}}


def _corners(scores: np.ndarray, case: np.ndarray, subject: np.ndarray) -> list[list[float]]:
    """The false and the true positive rate after each step; none where either side is too small."""
    import numpy as np

    from reaudit.methods.stats.aggregates import bins

    if min(len(set(subject[side])) for side in (case, ~case)) < FEWEST_SUBJECTS:
        return []
    steps = bins(-scores, subject, FEWEST_SUBJECTS, _MOST_STEPS)
    called = np.cumsum([[0, 0], *([(~case[own]).sum(), case[own].sum()] for own in steps)], axis=0)
    return (called / called[-1]).round(3).tolist()


def _draw(record: Record) -> Finished | None:
    roc = record.figures.get("roc", {})
    if not (curves := roc.get("curves")):
        return None
    by_study = roc["by"] == "study"
    names = (
        studies.names(curves) if by_study else [f"{c['level']} against the rest" for c in curves]
    )
    names = groups.counted(names, curves) if by_study else names
    rows = [
        {"curve": name, "step": step, "x": x, "y": y}
        for name, curve in zip(names, curves, strict=True)
        for step, (x, y) in enumerate(curve["corners"])
    ]
    rate = {
        "type": "quantitative",
        "scale": {"domain": [0, 1]},
        "axis": {"format": ".0%", "tickCount": 5},
    }
    axes = {
        "x": rate | {"field": "x", "title": "False positive rate (1 − specificity)"},
        "y": rate | {"field": "y", "title": "True positive rate (sensitivity)"},
    }
    chance = {
        "data": {"values": [{"x": 0, "y": 0}, {"x": 1, "y": 1}]},
        "mark": {"type": "line", "color": charts.NEUTRAL, "strokeDash": [4, 3], "strokeWidth": 1},
    }
    lines = {
        "data": {"values": rows},
        "mark": {"type": "line", "strokeWidth": 2},
        "encoding": {
            "color": groups.colour("curve", names, legend=roc["n_curves"] > 1),
            "order": {"field": "step", "type": "quantitative"},
        },
    }
    auc, low, high = (show(record.values.get(name)) for name in ("auc", "ci_low", "ci_high"))
    which = "largest studies that hold enough of both classes" if by_study else "classes"
    notes = (
        f"AUC {auc} (95% interval {low} to {high})",
        charts.selection(len(curves), roc["n_curves"], which),
    )
    return charts.panel(
        {"encoding": axes, "layer": [chance, lines], "width": 300, "height": 300},
        f"ROC curve of held-out {groups.noun(record)}, {charts.contrast(record)}",
        f"Each step of a curve calls at least {FEWEST_SUBJECTS} more {groups.noun(record)} positive, "
        "from the highest score down. The dashed line is chance.",
        ". ".join(filter(None, notes)),
    )


ROC = Figure(_draw, "The held-out ROC curve of each study, or of each class against the rest.")
