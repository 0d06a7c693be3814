"""How a figure shows a design: in groups, where each subject counts once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from reaudit.methods.design.design import Design
from reaudit.methods.design.units import codes

_TIMES = ("from", "to")


@dataclass(frozen=True)
class Display:
    """A mark is one subject's mean in one group. `average` is marks × samples.

    `group` gives each mark's position in `groups`, which gives each its `level` and `n` subjects.
    `samples` names one sample of each mark.
    """

    average: sparse.csr_array
    group: np.ndarray
    groups: list[dict[str, Any]]
    samples: pd.Index

    @classmethod
    def of(cls, design: Design, *, times: bool = True) -> Self:
        """By level, or by quartile of a continuous outcome; under `change`, also by time."""
        outcome = design.outcome
        assert outcome is not None
        arms = outcome.arms
        names = outcome.levels or _quartile_names(outcome.values, " ".join(outcome.columns))
        if design.phase is None or not times:
            return cls.by(design, arms, [{"level": name} for name in names])
        described = [{"level": name, "time": time} for name in names for time in _TIMES]
        return cls.by(design, 2 * arms + design.phase, described)

    @classmethod
    def by_study(cls, design: Design) -> Self:
        return cls.by(design, design.study, [{"level": name} for name in design.studies])

    @classmethod
    def by(cls, design: Design, position: np.ndarray, described: list[dict[str, Any]]) -> Self:
        """`position` gives each sample's place in `described`. Samples that were not compared go."""
        shown = np.flatnonzero(design.used) if design.used.any() else np.arange(len(position))
        mark = codes(position[shown], design.subject[shown])
        first = shown[np.unique(mark, return_index=True)[1]]
        present, group, sizes = np.unique(position[first], return_inverse=True, return_counts=True)
        entries = 1 / np.bincount(mark)[mark], (mark, shown)
        return cls(
            sparse.csr_array(entries, (len(first), len(position))),
            group,
            [described[p] | {"n": int(n)} for p, n in zip(present, sizes, strict=True)],
            design.samples[first],
        )

    def split(self, marks: np.ndarray) -> list[np.ndarray]:
        """A row per mark, as an array per group."""
        return [marks[self.group == position] for position in range(len(self.groups))]

    def points(self, **columns: np.ndarray) -> pd.DataFrame:
        """Marks, with their groups, as a result's `points`."""
        return pd.DataFrame({**columns, "group": self.group}, self.samples).dropna()


def _quartile_names(values: np.ndarray, column: str) -> list[str]:
    low, middle, high = (f"{edge:.3g}" for edge in np.quantile(values, (0.25, 0.5, 0.75)))
    spans = [f"up to {low}", f"{low} to {middle}", f"{middle} to {high}", f"over {high}"]
    return [f"{column} {span}".strip() for span in spans]
