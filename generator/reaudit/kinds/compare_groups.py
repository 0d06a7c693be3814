"""The kind `compare_groups`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.columns import (
    NAIVE,
    magnitude,
    on_scale,
    paths,
    pipelines,
    predicted,
    require_one_table,
    scale_decision,
    scaling,
)
from reaudit.kinds.base.designed import (
    OnOutcome,
    Tested,
    designed_lineage,
    family_fact,
    samples_left_out,
)
from reaudit.kinds.base.genomes import PGLS, Phylogeny, related_by
from reaudit.kinds.base.support import pooled_facts
from reaudit.methods.association.parameters import Alternative, ColumnScale, ShiftMethod
from reaudit.methods.parameters import Equivalence
from reaudit.results.facts import Fact
from reaudit.results.facts.genomes import ArmPipelines
from reaudit.results.facts.testing import TestedBy
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.association.comparison import GroupComparison

_SHIFT = ("effect", "ci_low", "ci_high")
_TWO_ARMS = ("u", "superiority", "n_cases", "n_controls")
_QUARTILES = ("lower_quartile", "median", "upper_quartile")
_SOUND = paths(*_SHIFT, "u", "superiority", "p", "p_equivalence", "levels")
_MEDIANS = [("groups", "*", name) for name in _QUARTILES]


class CompareGroups(OnOutcome):
    """Compare one column between groups, or along a continuous outcome, by ranks or by means."""

    value: str = Field(description="A numeric column of the table or the metadata.")
    method: ShiftMethod = "ranks"
    alternative: Alternative = "two-sided"
    equivalence: Equivalence = None
    scale: ColumnScale = None
    phylogeny: Phylogeny = None

    version: ClassVar = 2
    results: ClassVar = {
        "effect": "Case minus control, or the slope on a continuous outcome, with `ci_low`, `ci_high` "
        "and `p`. By ranks it is the median of the differences.",
        "levels": "With several levels, each against the reference: `effect`, its interval, `p`, `q` "
        "and `call`. `p` at the top is then the overall test.",
        "u": "The pairs of a case and a control in which the case is higher.",
        "superiority": "The chance that a case exceeds a control; 0.5 with no difference.",
        "p_equivalence": "Given a bound: small where the shift is shown to lie within it.",
        "n_subjects": "Subjects compared; with two arms also `n_cases` and `n_controls`.",
        "groups": "Per arm, or per quarter of a continuous outcome: `n`, `n_missing`, the `median` "
        "and the quartiles.",
        "phylogeny_share": "With `phylogeny`: the share of the remaining variance that follows it.",
        "design": "Subjects per study and arm, and whether the study is `used`.",
        "naive": "`p` over pooled samples; with two arms also `u`, `n_cases` and `n_controls`.",
        "left_out": "Dropped samples, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        require_one_table(data)
        own = self.model_dump(include={"value", "method", "alternative", "equivalence", "scale"})
        tree, others, notes = related_by(self.phylogeny, inputs)
        found = methods.compare_groups(
            data.table, data.metadata, **self.design_arguments(data, inputs), **own, phylogeny=tree
        )
        design = found.study_design
        assert design.outcome is not None
        form = design.outcome.form
        names = ["p", "groups", "design"]
        if form != "categorical":
            names += [*_SHIFT, "p_equivalence"] if self.equivalence else _SHIFT
        if form == "binary":
            # Ranks take no account of relatedness, so the test does not speak for them.
            names += ("n_cases", "n_controls") if tree else _TWO_ARMS
        if tree:
            names.append("phylogeny_share")
        values = {name: getattr(found, name) for name in names} | {
            "n_subjects": design.n_subjects,
            "naive": vars(found.naive) if form == "binary" else {"p": found.naive.p},
            "left_out": samples_left_out(design, data),
        }
        if found.levels:
            values["levels"] = found.levels.table
        lineage = designed_lineage(
            design,
            data,
            *others,
            about=[*_SOUND, *_MEDIANS],
            facts=list(self._facts(found, data.only(design.samples))),
            tested=Tested(values=found.values.to_frame(), p=found.p, kinship=bool(tree)),
        )
        notes += [] if design.used.any() else ["No study holds subjects of both groups."]
        if design.used.any() and math.isnan(found.p):
            notes.append("The covariates determine the outcome, or leave too few subjects.")
        private = {"samples": list(design.samples)}
        return Result(values, lineage, self._summary(found), notes, private)

    def _summary(self, found: GroupComparison) -> str:
        if math.isnan(found.p):
            return "There is no sound estimate."
        value = f"the change of {self.value}" if self.change else self.value
        p, n = f"p = {show(found.p, p=True)}", found.study_design.n_subjects
        if found.levels:
            return f"In {value}, the overall test of the levels, on {n:,} subjects, gives {p}."
        if found.n_cases is None:
            return f"Over {n:,} subjects, the slope of {value} is {show(found.effect)}, with {p}."
        return (
            f"In {value}, {found.n_cases:,} cases differ from {found.n_controls:,} controls by "
            f"{show(found.effect)}, with {p}."
        )

    def _facts(self, found: GroupComparison, data: Dataset) -> Iterator[Fact]:
        every, design = [*_SOUND, *_MEDIANS, *NAIVE], found.study_design
        yield from pooled_facts(design)
        yield TestedBy(about=_MEDIANS, row=())
        if found.levels:
            yield family_fact([("levels",)], found.levels)
        if found.scale != "none":
            yield scale_decision(found.scale)
        yield from predicted(every, data, [self.value])
        yield magnitude([("effect",), *_MEDIANS], data)
        if design.outcome is not None and design.outcome.form == "binary":
            arms = [pipelines(data.keep(design.outcome.values == arm, "")) for arm in (1, 0)]
            if any(arms):
                yield ArmPipelines(about=every, cases=arms[0], controls=arms[1])

    @staticmethod
    def procedure(record: Record) -> list[str]:
        params = record.params
        test = {
            "ranks": "on its ranks within strata, or its signed ranks in pairs; the effect was the "
            "Hodges-Lehmann shift",
            "linear": "by least squares, with the larger of the usual and the robust (HC2) variance",
        }[params.get("method", "ranks")]
        sentences = [*scaling(record), f"The column {params['value']} was tested {test}."]
        if params.get("phylogeny"):
            sentences[-1:] = [f"Means of {params['value']} were compared.", PGLS]
        if params["alternative"] != "two-sided":
            sentences.append(f"The test was one-sided ({params['alternative']}).")
        if "levels" in record.values:
            sentences.append(
                "Levels were compared with the reference under the Benjamini-Hochberg correction."
            )
        if params["equivalence"]:
            sentences.append(
                f"Two one-sided tests assessed equivalence within ±{params['equivalence']:g}."
            )
        return sentences

    @staticmethod
    def chart(record: Record) -> Any:
        values, name = record.values, record.params["value"]
        name = f"change in {name}" if record.params.get("change") else name
        named = dict(zip(("case", "control"), charts.arms(record), strict=True))
        arms = [
            (
                f"{named.get(row['arm'], row['arm'])} ({row.get('n_subjects') or row['n'] or 0:,})",
                row,
            )
            for row in record.rows("groups")
        ]
        shifts = [(row["level"], row) for row in record.rows("levels")] or [
            ("All subjects", values)
        ]
        by_ranks = record.params.get("method", "ranks") == "ranks"
        return charts.stacked(
            charts.quartiles(
                arms, f"Median {name}, {charts.contrast(record)}", on_scale(name, record)
            ),
            charts.intervals(
                [charts.estimate(label, charts.SOUND_TEST, row, "effect") for label, row in shifts],
                f"The estimated effect, {charts.difference(record)}",
                f"Effect on {on_scale(name, record)}",
                charts.TESTS,
                caption=f"Each point is the {'rank-based' if by_ranks else 'least-squares'} estimate, "
                "with its 95% interval. The dashed line is no effect.",
            ),
        )


KIND = CompareGroups
