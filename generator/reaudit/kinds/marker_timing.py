"""The kind `marker_timing`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from reaudit import methods
from reaudit.kinds.base import Inputs, OnData, prediction
from reaudit.kinds.base.contrast_facts import support_facts
from reaudit.kinds.base.parameters import Selector
from reaudit.kinds.base.prediction import Scale
from reaudit.kinds.base.selection import Features, FeaturesOrigin, chosen, require_origin
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    import pandas as pd

_TABLES = ("markers", "innate", "treated", "reactive")
_COUNTS = ("n_innate", "n_reactive", "n_both")
_SOUND = [(name,) for name in (*_TABLES, *_COUNTS)]


class MarkerTiming(OnData):
    """Tell markers that separate phenotypes before treatment from those that the treatment brings out."""

    case: Selector = Field(description="Selects one phenotype.")
    control: Selector = Field(description="Selects the other.")
    untreated: Selector = Field(description="Selects the untreated samples.")
    treated: Selector = Field(description="Selects the treated samples.")
    features: Features = []
    chosen_from: FeaturesOrigin = None
    scale: Scale = None
    min_subjects: int = Field(3, ge=2, description="A study needs this many per arm and condition.")
    equivalence: float | None = Field(
        None, gt=0, description="Call a difference equivalent if shown within ± this."
    )
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The false discovery rate of each table.")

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
        **prediction.COHORT_RESULTS,
        "design": "Per study and condition: `n_cases`, `n_controls`, and whether it was `used`.",
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_origin("features", self.features, self.chosen_from)
        return self

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        own = self.model_dump(exclude={"data", "where", "chosen_from"})
        found = methods.marker_timing(data.table, data.metadata, **data.design, **own)
        values = {name: getattr(found, name) for name in (*_TABLES, "design")}
        values |= _calls(found.markers, data.truth) | {"naive": _calls(found.naive, data.truth)}
        used = data.only(found.cohort.data.table.index)
        smaller = found.design.groupby("study").min()
        facts = [
            *support_facts(_SOUND, smaller, studies=bool(data.study)),
            *chosen(_SOUND, "The features", self.chosen_from, used, inputs),
            *prediction.block_facts(_SOUND, used),
            prediction.scale_decision(found.cohort, "all samples"),
        ]
        summary = (
            f"Of {len(found.markers):,} features, {values['n_innate']:,} differ between the phenotypes "
            f"before treatment, {values['n_reactive']:,} change their difference under it, and "
            f"{values['n_both']:,} do both."
        )
        return prediction.result_of(
            found.cohort,
            data,
            values,
            summary,
            about=_SOUND,
            outcome=sorted({*self.case, *self.control}),
            facts=facts,
            tags=dict.fromkeys(_COUNTS, "discoveries") | {"timing": "call"},
        )

    @staticmethod
    def chart(record: Record) -> Any:
        import altair as alt

        from reaudit.kinds.base import charts

        colours = {
            "innate": charts.SOUND,
            "reactive": charts.NAIVE,
            "both": charts.GOOD,
            "undecided": charts.NEUTRAL,
        }
        rows = [
            {"name": charts.short(row["feature"]), "timing": row["timing"]}
            | {
                part: record.values[part][row["feature"]]["effect"]
                for part in ("innate", "reactive")
            }
            for row in record.rows("markers")
        ]
        points = charts.chart(rows).mark_point(filled=True, size=40, opacity=0.8)
        points = points.encode(
            x=alt.X("innate:Q", title="Case minus control, untreated"),
            y=alt.Y("reactive:Q", title="Change in that difference under treatment"),
            color=charts.colour("timing", colours),
            tooltip=["name:N", "timing:N", "innate:Q", "reactive:Q"],
        )
        layers = alt.layer(charts.rule(0), charts.rule(0, "y"), points)
        return layers.properties(title="When each marker differs", height=280)


def _calls(markers: pd.DataFrame, truth: pd.DataFrame | None) -> dict[str, Any]:
    timing = markers["timing"]
    values = {"markers": markers, **{name: (timing == name[2:]).sum() for name in _COUNTS}}
    if truth is not None and "change" in truth:
        false = timing.isin(["reactive", "both"]) & (truth["change"][timing.index] == 0)
        values["truth"] = {"n_false_reactive": false.sum()}
    return values


KIND = MarkerTiming
