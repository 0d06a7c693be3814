"""The kind `held_out_features`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.checks import Check, checked
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    from reaudit.methods.diagnostics.held_out import HeldOutLists

_MEANS = (
    "jaccard",
    "ceiling",
    "chance",
    "like_for_like",
    "like_for_like_chance",
    "like_for_like_control",
)


class HeldOutFeatures(Check):
    """Refit the ecotypes on half of the features, and see whether the other half's top list holds."""

    splits: int = Field(5, ge=1, le=1000, description="Random halves.")
    top: int = Field(30, ge=1, description="The length of a top list.")
    bounded: float | None = Field(
        None, ge=0, le=1, description="Call the leak bounded above this index."
    )
    dominant: float | None = Field(
        None, ge=0, le=1, description="Call it dominant below this index."
    )

    results: ClassVar = {
        "groups": "Per group: `jaccard` with its `ceiling`, `chance` and `control`; `like_for_like` with "
        "`like_for_like_chance` and `like_for_like_control`; and a `verdict`, given cut-offs.",
        "jaccard": "The mean over groups; likewise `ceiling`, `chance` and the `like_for_like` values.",
        "splits": "The same, per group and split.",
        "features": "Per original top feature: `n_held_out`, and how often it then `persists`.",
        "naive": "All of the above, for the pooled tests.",
        "refit_ari": "The refits' agreement with the declared groups; `control_ari` with nothing held out.",
        "n_failed": "Refits that failed.",
    }

    def run(self, inputs: Inputs) -> Result:
        found = methods.held_out_features(
            self.test(inputs), splits=self.splits, top=self.top, seed=self.seed
        )
        values: dict[str, Any] = self._lists(found) | {
            "naive": self._lists(found.naive),
            "refit_ari": found.refit_ari,
            "control_ari": found.control_ari,
        }
        sentences = [
            f"{name} top lists overlap by {part['like_for_like']:.2f} after the refit; a new seed alone "
            f"leaves {part['like_for_like_control']:.2f}, and chance is {part['like_for_like_chance']:.2f}."
            for name, part in (("The sound test's", values), ("Common practice's", values["naive"]))
            if part["groups"]["n_splits"].any()
        ]
        summary = " ".join(sentences) or "No group could be tested both before and after a refit."
        tags = {"like_for_like": "score", "control": "chance", "like_for_like_control": "chance"}
        return checked(self.of, inputs, values, summary, found.failures, tags=tags)

    def _lists(self, lists: HeldOutLists) -> dict[str, Any]:
        groups = lists.groups
        if self.bounded is not None or self.dominant is not None:
            index = groups["jaccard"]
            verdict = index.map(lambda _: "between", na_action="ignore").astype(object)
            verdict = verdict.mask(index > (1 if self.bounded is None else self.bounded), "bounded")
            groups = groups.assign(verdict=verdict.mask(index < (self.dominant or 0), "dominant"))
        means = lists.groups[list(_MEANS)].mean().to_dict()
        return {"groups": groups, "splits": lists.splits, "features": lists.features, **means}

    @staticmethod
    def procedure(record: Record) -> list[str]:
        params = record.params
        return [
            f"The features were split in half at random {params['splits']} times. Each time, the "
            "ecotypes were refitted on one half, and the other half was tested inside them.",
            f"The {params['top']} features farthest from no effect, in standard errors, were compared "
            "with the original list by the Jaccard index, beside its chance level and a refit that "
            "changed only the seed.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        series = {
            "like_for_like": ("Features held out", charts.SOUND),
            "like_for_like_control": ("New seed only", charts.GOOD),
            "like_for_like_chance": ("Chance", charts.NEUTRAL),
        }
        rows = [
            {"label": f"{row['group']}, {test}", "series": name, "value": row[column]}
            | {"naive": table != "groups"}
            for test, table in (("sound test", "groups"), ("common practice", "naive.groups"))
            for row in record.rows(table)
            for column, (name, _) in series.items()
        ]
        return charts.bars(
            rows,
            "How much of each ecotype's top list survives a refit",
            "Overlap with the original list (Jaccard index)",
            dict(series.values()),
            ".2f",
            caption="Bars are means over the splits. A list that depends on the clustering survives "
            "a new seed better than it survives holding its own features out.",
        )


KIND = HeldOutFeatures
