"""The kind `empty_features`."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, OnData, prediction
from reaudit.kinds.base.parameters import DatasetName, Selector
from reaudit.results.facts.decisions import Basis, Decision
from reaudit.results.facts.prediction import LabelsInTransform
from reaudit.results.records import Record, Result

_TEST = ("effect", "ci_low", "ci_high", "p", "q", "call")
_ASSOCIATION = [("n_significant",), *(("features", "*", name) for name in _TEST)]
_CAUSES = {
    "sample-wise": ("n_sample_wise", "a transform of each sample alone, which leaks nothing"),
    "other samples": ("n_other_samples", "a step that used other samples, but no labels"),
    "labels": ("n_leaked", "a step that saw the labels"),
    "unexplained": ("n_unexplained", "a step that could not be identified"),
}


class EmptyFeatures(OnData):
    """Explain why features that are zero in the raw data differ between the arms once transformed."""

    case: Selector = Field(description="Selects the cases.")
    control: Selector = Field(description="Selects the controls.")
    transformed: DatasetName | None = Field(
        None, description="The same samples after your pipeline. By default the transform is CLR."
    )
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The false discovery rate.")

    results: ClassVar = {
        "n_empty": "Features that are zero in every sample. CLR adds one if there is none.",
        "n_significant": "Those that differ between the arms once transformed.",
        "n_sample_wise": "Those whose values come from the sample alone; by other causes, "
        "`n_other_samples`, `n_leaked` and `n_unexplained`.",
        "features": "Per empty feature: `effect`, `ci_low`, `ci_high`, `p`, `q`, `call`; the `cause`; "
        "`geometric_r2`, the share of it that the geometric mean explains; and with `transformed`, "
        "`p_labels`.",
        **prediction.COHORT_RESULTS,
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        others = [inputs.datasets[self.transformed]] if self.transformed else []
        found = methods.empty_features(
            data.table,
            data.metadata,
            transformed=others[0].table if others else None,
            **data.design,
            **self.model_dump(include={"case", "control", "alpha"}),
        )
        features = found.features
        counts = {name: (features["cause"] == cause).sum() for cause, (name, _) in _CAUSES.items()}
        significant = (features["q"] < self.alpha).sum()
        values = {"features": features, "n_empty": len(features), "n_significant": significant}
        name = str(self.transformed or "CLR")
        basis: Basis = (
            "estimated" if counts["n_other_samples"] + counts["n_unexplained"] else "fixed"
        )
        facts = [
            *prediction.cohort_facts(_ASSOCIATION, found.cohort),
            *prediction.block_facts(_ASSOCIATION, data.only(found.cohort.data.table.index)),
            LabelsInTransform(
                about=_ASSOCIATION, dataset=name, n_empty=len(features), n_leaked=counts["n_leaked"]
            ),
            Decision(
                what="Transform",
                value=name,
                basis="outcome" if counts["n_leaked"] else basis,
                detail="judged from the empty features" if others else "",
                parameters=["transformed"],
            ),
        ]
        summary = (
            f"Once transformed, {significant:,} of {len(features):,} empty features differ between the arms."
        ) + "".join(
            f" The values of {counts[count]:,} come from {words}."
            for count, words in _CAUSES.values()
            if counts[count]
        )
        return prediction.result_of(
            found.cohort,
            data,
            values | counts,
            summary,
            others=others,
            about=_ASSOCIATION,
            outcome=sorted({*self.case, *self.control}),
            facts=facts,
            tags={"n_leaked": "discoveries"},
        )

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        palette = (charts.SOUND, charts.GOOD, charts.NAIVE, charts.PALETTE[3], charts.NEUTRAL)
        rows = [
            {"label": charts.short(row["feature"]), "series": row["cause"], "value": row["effect"]}
            | {"low": row["ci_low"], "high": row["ci_high"]}
            for row in sorted(record.rows("features"), key=lambda row: row["p"])[:16]
        ]
        colours = dict(zip([*_CAUSES, "constant"], palette, strict=True))
        axis = "Case minus control once transformed, with 95% interval"
        return charts.intervals(rows, "Empty features, by what filled them", axis, colours)


KIND = EmptyFeatures
