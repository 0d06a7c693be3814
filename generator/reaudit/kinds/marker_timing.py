"""The kind `marker_timing`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.columns import scale_decision, scaling
from reaudit.kinds.base.designed import OnOutcome, Tested
from reaudit.kinds.base.parameters import Selector
from reaudit.kinds.base.scaled import DESIGN_RESULTS, Scale, result_of
from reaudit.kinds.base.selection import Features, FeaturesOrigin, chosen, require_origin
from reaudit.methods.parameters import Equivalence
from reaudit.results.facts.testing import Family
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    import pandas as pd

_TABLES = ("markers", "innate", "treated", "reactive")
_COUNTS = ("n_innate", "n_reactive", "n_both")
_SOUND = [(name,) for name in (*_TABLES, *_COUNTS)]


class MarkerTiming(OnOutcome):
    """Tell markers that separate phenotypes before treatment from those that the treatment brings out."""

    untreated: Selector = Field(description="Selects the untreated samples.")
    treated: Selector = Field(description="Selects the treated samples.")
    features: Features = []
    chosen_from: FeaturesOrigin = None
    scale: Scale = None
    min_subjects: int = Field(2, ge=2, description="A study needs this many per arm and condition.")
    equivalence: Equivalence = None
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The false discovery rate of each table.")

    version: ClassVar = 2
    results: ClassVar = {
        "markers": "Per feature, its `timing`: innate, reactive, both or undecided.",
        "n_innate": "Features with that timing; also `n_reactive` and `n_both`.",
        "innate": "Per feature, case minus control when untreated: `effect`, `ci_low`, `ci_high`, `p`, "
        "`q`, `call`.",
        "treated": "The same under treatment.",
        "reactive": "The same for the interaction: the treated effect less the untreated one.",
        "naive": "`markers` and the counts, calling reactive whatever is significant only when treated.",
        "truth": "On simulated data, `n_false_reactive`: calls of a change where none was planted. "
        "So has `naive`.",
        **DESIGN_RESULTS,
        "design": "Per study and condition: `n_cases`, `n_controls`, and whether it was `used`.",
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_origin("features", self.features, self.chosen_from)
        if self.change:
            raise InputError(
                "marker_timing cannot model a change between two times; `untreated` and `treated` "
                "take its place",
                key=("change",),
            )
        return self

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        arguments = self.design_arguments(data, inputs)
        arguments |= self.model_dump(exclude={"data", "where", "chosen_from", *arguments})
        del arguments["change"]
        found = methods.marker_timing(data.table, data.metadata, **arguments)
        values = {name: getattr(found, name) for name in (*_TABLES, "design")}
        values |= _calls(found.markers, data.truth) | {"naive": _calls(found.naive, data.truth)}
        design = found.used.design
        facts = [
            *(
                Family(about=[(name,)], n_tests=len(found.markers), alpha=self.alpha)
                for name in _TABLES[1:]
            ),
            *chosen(_SOUND, "The features", self.chosen_from, data.only(design.samples), inputs),
            scale_decision(found.used.scale),
        ]
        summary = (
            f"Of {len(found.markers):,} features, {values['n_innate']:,} differ between the phenotypes "
            f"before treatment, {values['n_reactive']:,} change their difference under it, and "
            f"{values['n_both']:,} do both."
        )
        return result_of(
            design,
            data,
            values,
            summary,
            about=_SOUND,
            facts=facts,
            tested=Tested(self.features),
            tags=dict.fromkeys(_COUNTS, "discoveries") | {"timing": "call"},
        )

    @staticmethod
    def procedure(record: Record) -> list[str]:
        return [
            *scaling(record),
            "Each feature was regressed on the phenotype in untreated samples and in treated ones.",
            "The difference of the two effects was tested on each subject's change, and between "
            "subjects where they were seen in one condition only.",
            "Each of the three tables had the Benjamini-Hochberg correction.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        colours = {
            "innate": charts.SOUND,
            "reactive": charts.NAIVE,
            "both": charts.GOOD,
            "undecided": charts.NEUTRAL,
        }
        markers = record.rows("markers")
        rows = [
            {"label": charts.short(row["feature"]), "series": row["timing"]}
            | {
                axis: record.values[table][row["feature"]]["effect"]
                for axis, table in (("x", "innate"), ("y", "reactive"))
            }
            for row in markers
        ]
        rows = [row for row in rows if None not in (row["x"], row["y"])]
        unit = " (natural log)" if scaling(record) else ""
        return charts.scatter(
            rows,
            f"When each feature differs, {charts.contrast(record)}",
            (f"Untreated, {charts.difference(record)}{unit}", f"Its change under treatment{unit}"),
            colours,
            caption="Each point is a feature. An innate one differs before treatment, and a reactive "
            "one changes its difference under it.",
            note=charts.selection(len(rows), len(markers), "features that could be tested"),
        )


def _calls(markers: pd.DataFrame, truth: pd.DataFrame | None) -> dict[str, Any]:
    timing = markers["timing"]
    values = {"markers": markers, **{name: (timing == name[2:]).sum() for name in _COUNTS}}
    if truth is not None and "change" in truth:
        false = timing.isin(["reactive", "both"]) & (truth["change"][timing.index] == 0)
        values["truth"] = {"n_false_reactive": false.sum()}
    return values


KIND = MarkerTiming
