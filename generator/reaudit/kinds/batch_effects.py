"""The kind `batch_effects`."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, OnData, prediction
from reaudit.kinds.base.parameters import Seed, Selector
from reaudit.kinds.base.prediction import Scale
from reaudit.results.records import Record, Result

# The mean of fewer subjects would come close to publishing each one's own position.
_FEWEST_SHOWN = 5


class BatchEffects(OnData):
    """Compare the variance that goes with the study and the variance that goes with the phenotype."""

    case: Selector | None = Field(None, description="Selects the cases.")
    control: Selector | None = Field(None, description="Selects the controls.")
    label: str | None = Field(None, description="In their place: a metadata column.")
    scale: Scale = None
    permutations: int = Field(999, ge=19, le=10**6, description="Shuffles for each p-value.")
    seed: Seed = 0

    results: ClassVar = {
        "study": "Its share of variance beyond the phenotype's, `r2`; what `chance` would give; the "
        "excess as `effect`, with `ci_low` and `ci_high`; and `p`.",
        "phenotype": "The same, beyond the study's share.",
        "shared": "The share that either could claim.",
        "ordination": f"Per study and class with {_FEWEST_SHOWN} subjects: the mean and spread on two "
        "principal components, `pc1`, `pc1_sd`, `pc2`, `pc2_sd`.",
        "explained": "Each component's share of variance.",
        "scores": "Each subject's position, only where the dataset has `publish_samples`.",
        "naive": "The phenotype's term over pooled samples, ignoring study and subject.",
        **prediction.COHORT_RESULTS,
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        own = self.model_dump(exclude={"data", "where"})
        found = methods.batch_effects(data.table, data.metadata, **data.design, **own)
        cells = found.scores.groupby(["study", "class"])
        centres = cells.mean().join(cells.std().add_suffix("_sd")).assign(n_subjects=cells.size())
        values = {
            **{name: vars(getattr(found, name)) for name in ("study", "phenotype", "naive")},
            "shared": found.shared,
            "ordination": centres[centres["n_subjects"] >= _FEWEST_SHOWN],
            "explained": found.explained,
            **({"scores": found.scores} if data.publish_samples else {}),
        }
        summary = (
            f"Study and phenotype together take {found.shared:.1%} of the variance."
            if found.why_missing
            else f"The study alone explains {found.study.r2:.1%} of the variance between subjects, and "
            f"the phenotype alone {found.phenotype.r2:.1%}; chance would give {found.study.chance:.1%} "
            f"and {found.phenotype.chance:.1%}."
        )
        facts = [
            *prediction.pooled_facts(found.cohort),
            *prediction.block_facts(
                [("study",), ("phenotype",), ("naive",)], data.only(found.cohort.data.table.index)
            ),
            *prediction.cohort_facts([("phenotype",)], found.cohort),
            prediction.scale_decision(found.cohort, "all samples"),
        ]
        outcome = (
            [self.label] if self.label else sorted({*(self.case or ()), *(self.control or ())})
        )
        return prediction.result_of(
            found.cohort,
            data,
            values,
            summary,
            [found.why_missing],
            about=[("phenotype",)],
            outcome=outcome,
            facts=facts,
        )

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        colours = {"Observed": charts.SOUND, "Chance": charts.NEUTRAL}
        shares = [
            {"label": label, "series": series, "value": record.values[term][key]}
            for label, term in (("Study", "study"), ("Phenotype", "phenotype"))
            for series, key in zip(colours, ("r2", "chance"), strict=True)
            if record.values[term][key] is not None
        ]
        title = "Variance that only this factor explains"
        return charts.stacked(
            charts.bars(shares, title, "Share of variance", colours, ".1%") if shares else None,
            _ordination(record),
        )


def _ordination(record: Record) -> Any:
    import altair as alt

    from reaudit.kinds.base import charts

    centres, explained = record.rows("ordination"), record.values["explained"]
    if not centres or len(explained) < 2:
        return None
    x, y = (
        channel(f"{name}:Q", title=f"{name.upper()} ({explained[name]:.1%} of variance)")
        for channel, name in ((alt.X, "pc1"), (alt.Y, "pc2"))
    )
    colour = alt.Color("study:N", scale=alt.Scale(range=charts.PALETTE), title="Study")
    shape = alt.Shape("class:N", title="Class")
    ends = [
        row | {name: row[name] + side * row[f"{name}_sd"], "bar": f"{i} {name}"}
        for i, row in enumerate(centres)
        for name in explained
        for side in (-1, 1)
    ]
    tooltip = ["study:N", "class:N", "n_subjects:Q"]
    subjects = charts.chart(record.rows("scores")).mark_point(size=12, opacity=0.4)
    return alt.layer(
        *([subjects.encode(x, y, colour, shape)] if "scores" in record.tables else []),
        charts.chart(ends)
        .mark_line(strokeWidth=1, opacity=0.6)
        .encode(x, y, colour, detail="bar:N"),
        charts.chart(centres)
        .mark_point(filled=True, size=110, opacity=1)
        .encode(x, y, colour, shape, tooltip=tooltip),
    ).properties(title="Each study and class: mean ± one standard deviation", height=280)


KIND = BatchEffects
