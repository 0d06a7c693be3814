"""The kind `compare_groups`."""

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
    pipelines,
    pooled,
    predicted,
)
from reaudit.kinds.base.contrast_facts import support_facts
from reaudit.kinds.base.parameters import Selector
from reaudit.results.facts import Fact
from reaudit.results.facts.design import AcrossStudies
from reaudit.results.facts.genomes import ArmPipelines
from reaudit.results.facts.selection import LabelDefined
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.association.comparison import GroupComparison

_TEST = ("u", "p", "effect", "ci_low", "ci_high", "superiority")
_QUARTILES = ("lower_quartile", "median", "upper_quartile")
_SOUND = paths(*_TEST, "p_equivalence")
_MEDIANS = [("groups", "*", name) for name in _QUARTILES]


class CompareGroups(OnColumns):
    """Compare one column between two groups, by a Mann-Whitney test on subjects within studies."""

    value: str = Field(description="A numeric column of the table or the metadata.")
    case: Selector = Field(description="Selects the first group.")
    control: Selector = Field(description="Selects the second.")
    alternative: Literal["two-sided", "greater", "less"] = Field(
        "two-sided", description="`greater` asks whether cases are higher."
    )
    equivalence: float | None = Field(
        None, gt=0, description="Test that the shift is within ± this."
    )

    results: ClassVar = {
        "u": "The pairs in which the case is higher; with `p`.",
        "effect": "The median of case minus control, with `ci_low` and `ci_high`.",
        "superiority": "The chance that a case exceeds a control; 0.5 with no difference.",
        "p_equivalence": "Given a bound: small where the shift is shown to lie within it.",
        "n_cases": "Subjects compared; and `n_controls`.",
        "groups": "For `case` and `control`: `n`, `n_missing`, the `median` and the quartiles.",
        "design": "Subjects per study and arm, and whether the study is `used`.",
        "naive": "`u`, `p`, `n_cases` and `n_controls` over pooled samples.",
        "left_out": "Dropped samples, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        found = methods.compare_groups(**self.arguments(data))
        names = (*_TEST, "n_cases", "n_controls", "groups", "design")
        values = {name: getattr(found, name) for name in names} | {
            "naive": vars(found.naive),
            "left_out": left_out(data.left_out, found.left_out),
        }
        if self.equivalence:
            values["p_equivalence"] = found.p_equivalence
        notes = [] if found.n_cases else ["No study holds subjects of both groups."]
        summary = (
            f"In {self.value}, {found.n_cases:,} cases differ from {found.n_controls:,} controls by "
            f"{show(found.effect)}, with U = {found.u:,.10g} and p = {show(found.p, p=True)}."
            if found.n_cases
            else "There is no sound estimate."
        )
        used = data.only(found.arms.index)
        lineage = lineage_of(
            used, outcome=sorted({*self.case, *self.control}), facts=list(self._facts(found, used))
        )
        return Result(values, lineage, summary, notes, {"samples": list(found.arms.index)})

    def _facts(self, found: GroupComparison, data: Dataset) -> Iterator[Fact]:
        every, selecting = [*_SOUND, *_MEDIANS, *NAIVE], sorted({*self.case, *self.control})
        yield pooled(data)
        cases, controls = (found.design[arm].tolist() for arm in ("n_cases", "n_controls"))
        mixed = [*NAIVE, *([] if found.n_cases else _SOUND)]
        yield AcrossStudies(about=mixed, cases=cases, controls=controls)
        yield from support_facts(_SOUND, found.design, studies=bool(data.study))
        yield from predicted(every, data, [self.value, *selecting])
        yield magnitude([("effect",), *_MEDIANS], data)
        arms = [pipelines(data.keep(found.arms == arm, "")) for arm in ("case", "control")]
        if any(arms):
            yield ArmPipelines(about=every, cases=arms[0], controls=arms[1])
        # A condition that both arms share is a filter, and defines neither.
        parting = [name for name in selecting if self.case.get(name) != self.control.get(name)]
        if shared := sorted(made_from(data, parting) & made_from(data, [self.value])):
            yield LabelDefined(
                about=every,
                label="The group",
                inputs=", ".join(shared),
                evidence=f"it is selected by {', '.join(parting)}, and {self.value} is then compared",
                repair="Compare a column that has no part in the groups, or use `threshold_sweep`.",
            )

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts
        from reaudit.kinds.base.effects import beside, quartiles

        values, name = record.values, record.params["value"]
        arms = []
        for row in record.rows("groups"):
            conditions = list(record.params[row["arm"]].values())
            named = f": {', '.join(conditions)}" if {*map(type, conditions)} == {str} else ""
            arms.append((f"{row['arm'].title()}{named} ({row['n']:,})", row))
        shift: list[Any] = [("Case minus control", values, {})]
        return charts.stacked(
            quartiles(arms, name),
            beside(shift, "effect", "The shift", f"{name}, with 95% interval"),
        )


KIND = CompareGroups
