"""The kind `partial_correlation`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.columns import (
    NAIVE,
    OnColumns,
    made_from,
    magnitude,
    on_scale,
    paths,
    predicted,
    scale_decision,
    scaling,
)
from reaudit.kinds.base.designed import Tested, designed_lineage, samples_left_out
from reaudit.kinds.base.figures import Choice, Figure, groups, scatter
from reaudit.kinds.base.genomes import PGLS, Phylogeny, related_by
from reaudit.kinds.base.parameters import Several
from reaudit.kinds.base.support import pooled_facts
from reaudit.methods.association.parameters import ColumnScale, CorrelationBound
from reaudit.results.facts import Fact
from reaudit.results.facts.genomes import SharedComponents
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

_TEST = ("r", "ci_low", "ci_high", "p")
_SOUND = paths(*_TEST, "p_equivalence")


def _axis(record: Record, side: str) -> str:
    name = charts.short(record.params[side])
    return on_scale(name, record) if side in record.figures.get("in_table", ()) else name


def _scatter(record: Record, values: str | None = None) -> Any:
    values = values or ("adjusted" if "adjusted" in record.figures else "observed")
    x, y = (charts.short(record.params[side]) for side in "xy")
    r, p = show(record.values["r"]), show(record.values["p"], p=True)
    adjusted = values == "adjusted"
    return scatter.draw(
        record,
        values,
        f"{y} against {x}" + (", adjusted" if adjusted else ""),
        (_axis(record, "x"), _axis(record, "y")),
        "What the study and the given columns explain has been taken out of both, by least squares."
        if adjusted
        else groups.pooled(record).strip(),
        note=f"{record.params['method'].title()}'s r = {r}, p = {p}"
        if adjusted or "adjusted" not in record.figures
        else "With nothing controlled",
    )


class PartialCorrelation(OnColumns):
    """Correlate two columns, given others and the study, with subjects as units."""

    x: str = Field(description="A numeric column of the table or the metadata.")
    y: str = Field(description="Another.")
    given: Several[str] = Field(
        [], description="Columns to control for. Text is a factor, and so are a few whole numbers."
    )
    method: Literal["pearson", "spearman"] = Field("pearson", description="The correlation.")
    equivalence: CorrelationBound = None
    scale: ColumnScale = None
    phylogeny: Phylogeny = None

    version: ClassVar = 2
    results: ClassVar = {
        "r": "The partial correlation, with `ci_low`, `ci_high` and `p`.",
        "n": "Subjects; `df` gives the degrees of freedom.",
        "p_equivalence": "Given a bound: small where r is shown to lie within it.",
        "phylogeny_share": "With `phylogeny`: the share of y's remaining variance that follows it.",
        "naive": "`r`, its interval, `p` and `n` over pooled samples, with nothing controlled.",
        "left_out": "Dropped samples, by reason.",
    }
    figures: ClassVar = {
        "scatter": Figure(
            _scatter,
            'One column against the other, adjusted as r is; with `values="observed"`, as they are.',
            {
                "values": Choice(
                    lambda record: [name for name in record.figures if name != "in_table"]
                )
            },
        )
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        tree, others, notes = related_by(self.phylogeny, inputs)
        arguments = self.arguments(data, "phylogeny") | data.declared
        found = methods.partial_correlation(**arguments, phylogeny=tree)
        design = found.study_design
        names = (*_TEST, "n", "df", *["p_equivalence"] * bool(self.equivalence))
        values = {name: getattr(found, name) for name in names} | {
            "naive": {name: getattr(found.naive, name) for name in (*_TEST, "n")},
            "left_out": samples_left_out(design, data),
        }
        if tree:
            values["phylogeny_share"] = found.phylogeny_share
        summary = (
            f"r = {show(found.r)} over {found.n:,} subjects, with p = {show(found.p, p=True)}. "
            f"With nothing controlled, it would be {show(found.naive.r)}."
        )
        facts = [*pooled_facts(design), *self._facts(data.only(found.samples))]
        if found.scale != "none":
            facts.append(scale_decision(found.scale))
        tested = Tested(
            values=found.values[[self.y]],
            p=found.p,
            against=found.values[self.x],
            kinship=bool(tree),
        )
        lineage = designed_lineage(
            design, data, *others, about=_SOUND, facts=facts, tested=tested, outcome=[self.y]
        )
        points = {"observed": found.by_subject(adjusted=False)}
        if self.given or len(set(design.study)) > 1:
            points["adjusted"] = found.by_subject(adjusted=True)
        figures: dict[str, Any] = {
            name: scatter.stored(*own.to_numpy().T) for name, own in points.items()
        }
        figures["in_table"] = [side for side in "xy" if getattr(self, side) in data.table]
        private = {"samples": list(found.samples)}
        return Result(values, lineage, summary, notes, private, figures=figures, points=points)

    def _facts(self, data: Dataset) -> Iterator[Fact]:
        from reaudit.methods.association.formulas import operands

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
    def procedure(record: Record) -> list[str]:
        params = record.params
        return [
            *scaling(record),
            f"{params['method'].title()}'s correlation of {params['x']} and {params['y']} was taken "
            "over subjects' means, within studies.",
            PGLS
            if params.get("phylogeny")
            else "Its p-value came from the t test, or a jackknife over any blocks; where both columns had "
            "heavy tails, it was at least that of a permutation test.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        params, sound, naive = record.params, *charts.TESTS
        parts = {sound: record.values, naive: record.values["naive"]}
        given = " and ".join(params["given"])
        return charts.intervals(
            [charts.estimate(name, name, part, "r") for name, part in parts.items()],
            f"Correlation of {params['x']} with {params['y']}",
            f"{params['method'].title()}'s correlation",
            charts.TESTS,
            caption=f"The sound estimate is over subjects{f', given {given}' if given else ''}, with its "
            "95% interval. Common practice pools all samples, and controls for nothing.",
        )


KIND = PartialCorrelation
