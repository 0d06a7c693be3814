"""What every kind is: validated parameters, a call into `methods`, a lineage and a chart.

Kinds are imported by commands that compute nothing, so they import pandas and the modules
under `methods` inside the functions that use them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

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

    def possible_files(self) -> list[str]:
        """Words that count as `files` if the project has a file of that name."""
        return []

    def missing_programs(self, root: Path) -> list[str]:
        """The programs that it runs, and that are not installed. Its stored result then stands."""
        return []

    def run(self, inputs: Inputs) -> Result:
        raise NotImplementedError

    @staticmethod
    def chart(record: Record) -> Any:
        """A chart of the stored values, from `charts`, or None where they hold nothing to draw."""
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
    """An analysis that another builds on, with all the datasets and analyses behind it."""

    params: Kind
    record: Record
    private: Mapping[str, Any]
    datasets: frozenset[str] = frozenset()
    analyses: frozenset[str] = frozenset()


class Loads(Protocol):
    def load(self, name: str) -> Dataset: ...


# Given other settings by dataset, the datasets at hand, and the analyses as they are rerun.
Reload = Callable[
    [Mapping[str, Mapping[str, Any]], Mapping[str, "Dataset"], Mapping[str, Upstream]], Loads
]


@dataclass(frozen=True)
class Inputs:
    """Every dataset and analysis that an analysis names, directly or through others.

    `analyses` are in dependency order. `previous` is this analysis's result in `build/`, and
    `journal` a local file in which it may keep work that a killed run should not lose. A `parallel`
    kind can `reload` the datasets.
    """

    root: Path
    datasets: Mapping[str, Dataset]
    analyses: Mapping[str, Upstream]
    previous: Record | None = None
    journal: Path | None = None
    reload: Reload | None = None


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
