"""The kind `overlap_null`."""

from typing import Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.checks import Check, checked
from reaudit.results.records import Record, Result


class OverlapNull(Check):
    """Compare the overlap of two groups' top lists with that under permuted group labels."""

    top: int = Field(30, ge=1, description="The length of a top list.")
    permutations: int = Field(199, ge=1, le=10**6, description="Never under 2 × pairs / alpha.")

    results: ClassVar = {
        "pairs": "Per group and later group: `jaccard`; its `chance` level, between `low_chance` and "
        "`high_chance`; `p` and `q` for an overlap this low; `n_draws`; and after a `control` refit.",
        "naive": "`pairs`, for the pooled tests.",
        "n_failed": "Refits that failed.",
    }

    def run(self, inputs: Inputs) -> Result:
        found = methods.overlap_null(
            self.test(inputs), top=self.top, permutations=self.permutations, seed=self.seed
        )
        sentences = [
            f"For {name}, {(pairs['q'] < 0.05).sum()} of {pairs['q'].count()} pairs of lists overlap less "
            "than by chance."
            if pairs["q"].count()
            else f"For {name}, no two groups could both be tested."
            for name, pairs in (("the sound test", found.pairs), ("common practice", found.naive))
        ]
        values = {"pairs": found.pairs, "naive": {"pairs": found.naive}}
        return checked(self.of, inputs, values, " ".join(sentences), found.failures)

    @staticmethod
    def procedure(record: Record) -> list[str]:
        params = record.params
        return [
            f"Each group's {params['top']} features farthest from no effect, in standard errors, were "
            "compared with each other group's by the Jaccard index.",
            f"Its null distribution came from at least {params['permutations']:,} permutations of the "
            "subjects' group labels, within study and arm.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        seen, chance = "Observed", "With permuted labels"
        rows = [
            {"label": f"{row['group']} and {row['other']}, {test}", "series": series}
            | dict(zip(("value", "low", "high"), (row[name] for name in columns), strict=True))
            | {"naive": table != "pairs"}
            for test, table in (("sound test", "pairs"), ("common practice", "naive.pairs"))
            for row in record.rows(table)
            for series, columns in (
                (seen, ["jaccard"] * 3),
                (chance, ["chance", "low_chance", "high_chance"]),
            )
        ]
        return charts.intervals(
            rows,
            "Overlap between two groups' top lists",
            "Jaccard index",
            {seen: charts.SOUND, chance: charts.NEUTRAL},
            None,
            caption="Grey lines hold the middle 95% of the overlaps of arbitrary groups. Two lists "
            "differ beyond chance if their observed overlap lies to the left of that.",
        )


KIND = OverlapNull
