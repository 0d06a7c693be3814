"""What every kind is: validated parameters, a call into `methods`, a lineage and a chart.

Kinds are imported by commands that compute nothing, so they import pandas, Altair and the modules
under `methods` inside the functions that use them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from reaudit.kinds.base.figures import Figure
from reaudit.kinds.base.parameters import DatasetName, Selector, Strict
from reaudit.results.records import Lineage, Record, Result

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset


class Kind(Strict):
    """An analysis's parameters. The docstring, descriptions and `results` are its reference."""

    # Raise it when the same input gives other values: stored results then count as out of date.
    version: ClassVar[int] = 1
    results: ClassVar[Mapping[str, str]] = {}
    # What a finding can draw by name, beside the chart.
    figures: ClassVar[Mapping[str, Figure]] = {}
    # True where most of the time goes to `methods.repeats.repeat`, which then gets all the workers.
    parallel: ClassVar[bool] = False

    @property
    def kind(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def files(self) -> list[str]:
        """Project files, other than datasets, whose content the result depends on."""
        return []

    def run(self, inputs: Inputs) -> Result:
        raise NotImplementedError

    @staticmethod
    def chart(record: Record) -> Any:
        """An Altair chart of the stored values, or None where they hold nothing to draw."""
        raise NotImplementedError

    @staticmethod
    def procedure(record: Record) -> list[str]:
        """Sentences in the past tense, from which a reader could repeat the analysis.

        They give the normalisation, the test and the settings that had an effect. The paper's
        methods add the data, its filters, the exclusions, the units and the covariates.
        """
        return []


class OnData(Kind):
    """A kind that reads one dataset."""

    data: DatasetName = Field(description="A dataset in `datasets.yml`.")
    where: Selector | None = Field(None, description="Use only these samples.")

    def dataset(self, inputs: Inputs) -> Dataset:
        return inputs.datasets[self.data].where(self.where)


@dataclass(frozen=True)
class Upstream:
    """An analysis that another builds on."""

    params: Kind
    record: Record
    private: Mapping[str, Any]


@dataclass(frozen=True)
class Inputs:
    """Every dataset and analysis that an analysis names, directly or through others."""

    root: Path
    datasets: Mapping[str, Dataset]
    analyses: Mapping[str, Upstream]


def lineage_of(data: Dataset, *others: Dataset, **more: Any) -> Lineage:
    """The lineage of an analysis that read the samples and features of `data`."""
    filtered: dict[str, list[str]] = {}
    for feature, reason in sorted(data.filtered.items()):
        filtered.setdefault(reason, []).append(feature)
    return Lineage(
        datasets=sorted({dataset.name for dataset in (data, *others)}),
        n_samples=len(data.table),
        n_subjects=data.subjects.nunique(),
        n_features=data.table.shape[1],
        simulated=any(dataset.simulated for dataset in (data, *others)),
        filtered=filtered,
        **more,
    )


def left_out(*stages: Mapping[str, int]) -> dict[str, int]:
    """Dropped samples by reason, over the dataset's stage and the method's."""
    reasons = {reason for stage in stages for reason in stage}
    return {reason: sum(stage.get(reason, 0) for stage in stages) for reason in reasons}
