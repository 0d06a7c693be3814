"""An effect inside each study, as a forest plot."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from reaudit.kinds.base import charts
from reaudit.kinds.base.charts import Finished
from reaudit.results.privacy import FEWEST_SUBJECTS

if TYPE_CHECKING:
    import pandas as pd

ALL, _ONE = "All studies", "One study"
_ESTIMATE = ["effect", "ci_low", "ci_high"]
_SUFFIXES = re.compile(r"(\.\w+)*\.(tsv|csv|txt|biom|qza|xlsx|gz|bz2|xz|zip)$")


def described(estimates: pd.DataFrame) -> list[dict[str, Any]]:
    """From a table with the level `study` and the column `n_subjects`."""
    sizes = estimates["n_subjects"].groupby("study", sort=False).max()
    return [{"level": study, "n": int(size)} for study, size in sizes.items()]


def intervals(estimates: pd.DataFrame) -> list[list[float]]:
    """Each study's effect and its interval, in three digits; blank where it has too few subjects."""
    shown = estimates[_ESTIMATE].where(estimates["n_subjects"] >= FEWEST_SUBJECTS, axis=0)
    return [[float(f"{value:.3g}") for value in row] for row in shown.to_numpy()]


def names(studies: Sequence[Mapping[str, Any]]) -> list[str]:
    """A study that is named by its file loses the suffixes, if that leaves it distinct."""
    whole = [study["level"] for study in studies]
    short = [_SUFFIXES.sub("", name) for name in whole]
    return short if len(set(short)) == len(whole) else whole


def forest(
    studies: Sequence[Mapping[str, Any]],
    estimates: Sequence[Sequence[float | None]],
    overall: Mapping[str, Any] | None,
    title: str,
    axis: str,
) -> Finished | None:
    lines = [
        (f"{name} (n = {study['n']:,})", _ONE, own)
        for name, study, own in zip(names(studies), studies, estimates, strict=True)
    ]
    caption = "A point is the effect estimated inside one study, and its line the 95% interval."
    if overall and len(lines) > 1:
        lines.append((ALL, ALL, [overall.get(name) for name in _ESTIMATE]))
        caption += " The last row is the analysis's own estimate, from all of them."
    rows = [
        {"label": label, "series": series, "value": value, "low": low, "high": high}
        for label, series, (value, low, high) in lines
    ]
    if all(row["value"] is None for row in rows):
        return None
    return charts.intervals(
        rows, title, axis, {_ONE: charts.NEUTRAL, ALL: charts.SOUND}, caption=caption
    )
