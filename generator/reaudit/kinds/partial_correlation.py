"""The kind `partial_correlation`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, left_out, lineage_of
from reaudit.kinds.base.columns import (
    NAIVE,
    OnColumns,
    made_from,
    magnitude,
    paths,
    pooled,
    predicted,
)
from reaudit.kinds.base.effects import beside
from reaudit.kinds.base.parameters import Several
from reaudit.results.facts import Fact
from reaudit.results.facts.genomes import SharedComponents
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

_TEST = ("r", "ci_low", "ci_high", "p")
_SOUND = paths(*_TEST, "p_equivalence")


class PartialCorrelation(OnColumns):
    """Correlate two columns, given others and the study, with subjects as units."""

    x: str = Field(description="A numeric column of the table or the metadata.")
    y: str = Field(description="Another.")
    given: Several[str] = Field(
        [], description="Columns to control for. Text is taken as a factor."
    )
    method: Literal["pearson", "spearman"] = Field("pearson", description="The correlation.")
    equivalence: float | None = Field(None, gt=0, lt=1, description="Test that r is within ± this.")

    results: ClassVar = {
        "r": "The partial correlation, with `ci_low`, `ci_high` and `p`.",
        "n": "Subjects; `df` gives the degrees of freedom.",
        "p_equivalence": "Given a bound: small where r is shown to lie within it.",
        "naive": "`r`, its interval, `p` and `n` over pooled samples, with nothing controlled.",
        "left_out": "Dropped samples, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        found = methods.partial_correlation(**self.arguments(data))
        names = (*_TEST, "n", "df", *["p_equivalence"] * bool(self.equivalence))
        values = {name: getattr(found, name) for name in names} | {
            "naive": {name: getattr(found.naive, name) for name in (*_TEST, "n")},
            "left_out": left_out(data.left_out, found.left_out),
        }
        summary = (
            f"r = {show(found.r)} over {found.n:,} subjects, with p = {show(found.p, p=True)}. "
            f"With nothing controlled, it would be {show(found.naive.r)}."
        )
        used = data.only(found.samples)
        lineage = lineage_of(used, outcome=[self.y], facts=list(self._facts(used)))
        return Result(values, lineage, summary, private={"samples": list(found.samples)})

    def _facts(self, data: Dataset) -> Iterator[Fact]:
        from reaudit.methods.association.formulas import operands

        yield pooled(data)
        yield magnitude(paths("r"), data, {"the correlation": self.method})
        yield from predicted([*_SOUND, *NAIVE], data, [self.x, self.y])
        frame = data.described(data.table.columns)
        parts = {}
        for name, other in ((self.x, self.y), (self.y, self.x)):
            found = operands(frame, name, [other, *self.given])
            parts[name] = made_from(data, [name, *found])
        if shared := sorted(parts[self.x] & parts[self.y]):
            # A part that is controlled for still distorts a ratio, so it is no excuse.
            yield SharedComponents(
                about=[*_SOUND, *NAIVE], first=self.x, second=self.y, shared=shared
            )
        for covariate in self.given:
            for name in (self.y, self.x):
                if shared := sorted(made_from(data, [covariate]) & parts[name]):
                    yield SharedComponents(
                        about=_SOUND, first=covariate, second=name, shared=shared, covariate=True
                    )

    @staticmethod
    def chart(record: Record) -> Any:
        values, params = record.values, record.params
        title = f"{params['x']} against {params['y']}"
        label = f"{params['method'].title()}'s r"
        return beside(
            [(label, values, values["naive"])], "r", title, "Correlation, with 95% interval"
        )


KIND = PartialCorrelation
