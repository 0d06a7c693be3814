"""What `python` and `imported` share: a declared lineage, audited like any other."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, WrapValidator, model_validator

from reaudit.errors import AnalysisError, InputError, under, unknown
from reaudit.kinds.base import Inputs, Kind, OnData, lineage_of
from reaudit.kinds.base.contrast_facts import grouped, pooled_facts, support_facts
from reaudit.kinds.base.parameters import AnalysisName, DatasetName, Selector, Several, Strict
from reaudit.kinds.base.selection import chosen, validated
from reaudit.results.facts import Fact
from reaudit.results.facts.design import AcrossStudies, Grouped, SamplesAsUnits, UndeclaredLineage
from reaudit.results.facts.selection import ChosenWithOutcome
from reaudit.results.records import Lineage, Record, Result, Tag
from reaudit.results.rounding import to_record

if TYPE_CHECKING:
    from reaudit.readers.dataset import Dataset

_ALL = [()]
_P_VALUE = re.compile(
    r"(adj[._]?)?[pq]([._-]?(val(ue)?|adj(ust(ed)?)?))?([._].*)?|fdr", re.IGNORECASE
)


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

    groups: Annotated[str, word_or_name("none", "external", "tested")]
    chosen_from: Annotated[str, word_or_name("none", "external", "outcome")]
    unit: Literal["subject", "sample"]
    studies: Literal["within", "pooled"]
    data: DatasetName | None = None
    where: Selector | None = None
    case: Selector | None = None
    control: Selector | None = None
    strata: Literal["as_given", "held_out", "outcome_blind", "guarded"] = "as_given"
    validates: DatasetName | None = None
    p_values: Several[str] = []
    discoveries: Several[str] = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.case is None) != (self.control is None):
            raise InputError("give both `case` and `control`, or neither")
        if isinstance(self.chosen_from, DatasetName):
            raise InputError(
                "name the analysis that chose, or write `outcome`", key=("chosen_from",)
            )
        needs_data = (
            self.where
            or self.case
            or self.validates
            or type(self.groups) is not str
            or type(self.chosen_from) is not str
        )
        if needs_data and not self.data:
            raise InputError("add `data`: the dataset that was tested")
        return self

    def read(self, inputs: Inputs) -> tuple[Dataset | None, list[Fact]]:
        """The samples that were tested, and the facts."""
        facts: list[Fact] = []
        if self.chosen_from == "outcome":
            facts.append(
                ChosenWithOutcome(
                    about=_ALL,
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
                        about=_ALL,
                        source="this analysis",
                        strata=self.strata,
                        tested_features=0,
                        shared_features=0,
                        same_measurements=["its own table"],
                    )
                )
            unchecked = self.unit == "sample" or self.studies == "pooled"
            return None, facts + [UndeclaredLineage(about=_ALL, missing="lineage.data")] * unchecked
        data, design = self._design(inputs.datasets[self.data].where(self.where))
        facts += [*design, *chosen(_ALL, "What was tested", self.chosen_from, data, inputs)]
        facts += [
            grouped(_ALL, source, self.strata, data, table)
            for source, table in self._clustered(data, inputs)
        ]
        if self.validates:
            facts.append(validated(_ALL, data, inputs.datasets[self.validates]))
        return data, facts

    def _design(self, data: Dataset) -> tuple[Dataset, list[Fact]]:
        from reaudit.methods.contrasts.comparison import in_arms
        from reaudit.methods.contrasts.tables import arm_sizes

        if self.case is None or self.control is None:
            facts: list[Fact] = [
                SamplesAsUnits(
                    about=_ALL, n_samples=len(data.table), n_subjects=data.subjects.nunique()
                )
            ]
            pooled = self.studies == "pooled" and data.studies.nunique() > 1
            return data, facts * (self.unit == "sample") + [
                UndeclaredLineage(about=_ALL, missing="lineage.case")
            ] * pooled
        data, cases = in_arms(data, self.case, self.control)
        sizes = arm_sizes(data, cases)
        units, across = pooled_facts(_ALL, sizes)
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
        return data, [*facts, *support_facts(_ALL, design, studies=bool(data.study))]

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


class OwnWork(Kind):
    """A kind whose values a lab made itself."""

    lineage: Declared | None = Field(
        None,
        description="How the values were made. Without it, claims on them are provisional at best.",
    )

    def audited(self, values: Mapping[str, Any], summary: str, inputs: Inputs) -> Result:
        try:
            record = to_record(self.kind, "", {}, Result(values, Lineage(), summary))
        except (TypeError, ValueError) as error:
            raise AnalysisError(str(error)) from None
        _require_no_ids(record, inputs)
        names = {text for text in _texts(record.values) if _P_VALUE.fullmatch(text)}
        tags: dict[str, Tag] = dict.fromkeys(sorted(names), "p")
        declared, data = self.lineage, None
        facts: list[Fact] = [UndeclaredLineage(about=_ALL, missing="lineage")]
        if declared:
            with under("lineage"):
                data, facts = declared.read(inputs)
            tags.update(dict.fromkeys(declared.p_values, "p"))
            tags.update(dict.fromkeys(declared.discoveries, "discoveries"))
        lineage = replace(
            lineage_of(data) if data else Lineage(),
            datasets=sorted(inputs.datasets),
            simulated=any(one.simulated for one in inputs.datasets.values()),
            outcome=sorted(
                {
                    *((declared and declared.case) or ["an outcome"]),
                    *((declared and declared.control) or ()),
                }
            ),
            facts=facts,
            tags=tags,
        )
        private: dict[str, Any] = {"samples": list(data.table.index)} if data else {}
        private["groups"] = (
            None if declared is None or declared.groups == "none" else str(declared.groups)
        )
        return Result(values, lineage, summary, private=private)

    @staticmethod
    def chart(record: Record) -> Any:
        """The largest values in the first table's first column of numbers; or else the numbers."""
        from reaudit.kinds.base import charts

        rows = [
            {"label": k, "value": v} for k, v in record.values.items() if type(v) in (int, float)
        ]
        title, axis = "Values", ""
        for name, layout in sorted(record.tables.items())[:1]:
            cells = record.rows(name)
            numeric = [
                c for c in layout["columns"] if any(type(row[c]) in (int, float) for row in cells)
            ]
            for axis in sorted(numeric, key=lambda c: record.lineage.tag([c]) == "p")[:1]:
                known = sorted(
                    (row for row in cells if type(row[axis]) in (int, float)),
                    key=lambda row: -abs(row[axis]),
                )
                rows = [
                    {
                        "label": charts.short(" ".join(row[i] for i in layout["index"])),
                        "value": row[axis],
                    }
                    for row in known[:16]
                ]
                title = f"The largest values in {name}"
        return charts.bars(
            [row | {"series": ""} for row in rows], title, axis, {"": charts.SOUND}, ".3~g"
        )


def _texts(value: Any) -> Iterator[str]:
    """Every key and every piece of text in plain data."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(item)


def _require_no_ids(record: Record, inputs: Inputs) -> None:
    texts = set(_texts(record.values))
    for name, data in inputs.datasets.items():
        ids = set() if data.publish_samples else {*data.table.index, *data.subjects}
        found = ids & texts
        # Small numbers also name clusters and folds.
        if any(not text.isdigit() for text in found) or len(found) > max(10, len(ids) / 4):
            raise AnalysisError(
                f"its values hold {len(found)} sample or subject ids of {name}, which would be published. "
                f"Summarise them, or give {name} `publish_samples: true`"
            )
