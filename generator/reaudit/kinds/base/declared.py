"""The lineage that a lab declares for its own analysis, and the facts that follow from it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import ValidationInfo, WrapValidator, model_validator

from reaudit.errors import InputError, unknown
from reaudit.kinds.base import Inputs, OnData
from reaudit.kinds.base.contrast_facts import grouped, pooled_facts, support_facts
from reaudit.kinds.base.parameters import AnalysisName, DatasetName, Selector, Several, Strict
from reaudit.kinds.base.selection import chosen, validated
from reaudit.results.facts import Fact
from reaudit.results.facts.design import AcrossStudies, Grouped, SamplesAsUnits, UndeclaredLineage
from reaudit.results.facts.selection import ChosenWithOutcome

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

ALL = [()]
_REQUIRED = ("unit", "studies", "groups", "chosen_from")


def word_or_name(*words: str) -> WrapValidator:
    """Accept one of these words, or else an analysis or a dataset."""

    def resolve(given: Any, validate: Any, info: ValidationInfo) -> str:
        names, name = info.context, validate(given)
        assert names is not None
        if name in words:
            return name
        if names.qualified(name) in names.analyses:
            return AnalysisName.resolve(name, names)
        if name in names.datasets:
            return DatasetName(name)
        raise InputError(
            unknown(
                "analysis or dataset",
                name,
                [*words, *names.datasets, *names.spellings(names.analyses)],
            )
        )

    return WrapValidator(resolve)


class Declared(Strict):
    """How a lab's own analysis was made. Silence is not taken for soundness."""

    groups: Annotated[str, word_or_name("none", "external", "tested")] | None = None
    chosen_from: Annotated[str, word_or_name("none", "external", "outcome")] | None = None
    unit: Literal["subject", "block", "mixed_model", "sample"] | None = None
    studies: Literal["within", "pooled"] | None = None
    data: DatasetName | None = None
    where: Selector | None = None
    case: Selector | None = None
    control: Selector | None = None
    outcome: str | None = None
    covariates: Several[str] = []
    strata: Literal["as_given", "held_out", "outcome_blind", "guarded"] = "as_given"
    validates: DatasetName | None = None
    p_values: Several[str] = []
    discoveries: Several[str] = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.case is None) != (self.control is None):
            raise InputError("give both `case` and `control`, or neither")
        if self.case and self.outcome:
            raise InputError("give either `outcome`, or both `case` and `control`")
        if isinstance(self.chosen_from, DatasetName):
            raise InputError(
                "name the analysis that chose, or write `outcome`", key=("chosen_from",)
            )
        needs_data = (
            self.where
            or self.case
            or self.outcome
            or self.covariates
            or self.validates
            or isinstance(self.groups, AnalysisName | DatasetName)
            or isinstance(self.chosen_from, AnalysisName)
        )
        if needs_data and not self.data:
            raise InputError("add `data`: the dataset that was tested")
        return self

    def read(self, inputs: Inputs) -> tuple[Dataset | None, list[Fact]]:
        """The samples that were tested, and the facts."""
        silent = (key for key in _REQUIRED if getattr(self, key) is None)
        facts: list[Fact] = [
            UndeclaredLineage(about=ALL, missing=f"lineage.{key}") for key in silent
        ]
        if self.chosen_from == "outcome":
            facts.append(
                ChosenWithOutcome(
                    about=ALL,
                    what="What was tested",
                    source="a search",
                    n_subjects=None,
                    n_shared=None,
                )
            )
        if self.data is None:
            if self.groups == "tested":
                facts.append(
                    Grouped(
                        about=ALL,
                        source="this analysis",
                        strata=self.strata,
                        tested_features=0,
                        shared_features=0,
                        same_measurements=["its own table"],
                    )
                )
            unchecked = self.unit == "sample" or self.studies == "pooled"
            return None, facts + [UndeclaredLineage(about=ALL, missing="lineage.data")] * unchecked
        data, design = self._design(inputs.datasets[self.data].where(self.where))
        facts += [*design, *chosen(ALL, "What was tested", self.chosen_from, data, inputs)]
        facts += [
            grouped(ALL, source, self.strata, data, table)
            for source, table in self._clustered(data, inputs)
        ]
        if self.validates:
            facts.append(validated(ALL, data, inputs.datasets[self.validates]))
        return data, facts

    def _design(self, data: Dataset) -> tuple[Dataset, list[Fact]]:
        from reaudit.methods.abundance.comparison import in_arms
        from reaudit.methods.abundance.tables import arm_sizes

        if self.case is None or self.control is None:
            facts: list[Fact] = [
                SamplesAsUnits(
                    about=ALL, n_samples=len(data.table), n_subjects=data.subjects.nunique()
                )
            ]
            pooled = self.studies == "pooled" and data.studies.nunique() > 1
            return data, facts * (self.unit == "sample") + [
                UndeclaredLineage(about=ALL, missing="lineage.case")
            ] * pooled
        data, cases = in_arms(data, self.case, self.control)
        sizes = arm_sizes(data, cases)
        units, across = pooled_facts(ALL, sizes)
        assert isinstance(across, AcrossStudies)
        design = (
            sizes["n_subjects"]
            .unstack("arm", fill_value=0)
            .set_axis(["n_cases", "n_controls"], axis=1)
        )
        design["used"] = design.min(axis=1) > 0
        facts = [units] * (self.unit == "sample") + [across] * (
            self.studies == "pooled" or not design["used"].any()
        )
        return data, [*facts, *support_facts(ALL, design, studies=data.studies.nunique() > 1)]

    def _clustered(self, data: Dataset, inputs: Inputs) -> Iterator[tuple[str, Dataset]]:
        if self.groups == "tested":
            yield "this analysis", data
        elif isinstance(self.groups, DatasetName):
            yield str(self.groups), inputs.datasets[self.groups]
        elif isinstance(self.groups, AnalysisName):
            source = inputs.analyses[self.groups]
            names = (
                [source.params.data]
                if isinstance(source.params, OnData)
                else source.record.lineage.datasets
            )
            yield from ((str(self.groups), inputs.datasets[name]) for name in names or [data.name])
