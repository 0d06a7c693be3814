"""What the kinds that compare labelled subjects share: parameters, facts and decisions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from reaudit.kinds.base import left_out, lineage_of
from reaudit.kinds.base.contrast_facts import metadata_facts, support_facts
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.decisions import Decision
from reaudit.results.facts.design import (
    AcrossStudies,
    Arms,
    SamplesAsUnits,
)
from reaudit.results.records import Result

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.prediction.cohort import Cohort

NAIVE = [("naive",)]
Scale = Annotated[
    Literal["median_ratio", "clr", "none"] | None,
    Field(description="By default `median_ratio`, or `none` for a signed or yes-or-no table."),
]


def plain_fields(found: Any, sort: type) -> dict[str, Any]:
    """The fields that `found` has as a `sort`."""
    return {field.name: getattr(found, field.name) for field in fields(sort)}


def pooled_facts(cohort: Cohort) -> Iterator[Fact]:
    """What is wrong with the naive values, which ignore subject and study."""
    yield SamplesAsUnits(about=NAIVE, n_samples=len(cohort.subject), n_subjects=len(cohort.label))
    yield _across(NAIVE, cohort)


def cohort_facts(about: Sequence[ValuePath], cohort: Cohort) -> Iterator[Fact]:
    """The subjects and studies behind an estimate that compares classes within study."""
    import pandas as pd

    if not cohort.mixed.any():
        yield _across(about, cohort)
        return
    largest = cohort.counts.max(axis=1)
    arms = {"n_cases": cohort.counts.sum(axis=1) - largest, "n_controls": largest}
    design = pd.DataFrame({**arms, "used": cohort.mixed}, cohort.studies)
    facts = support_facts(about, design, studies=bool(cohort.data.study))
    yield from (fact for fact in facts if not isinstance(fact, Arms))
    yield Arms(about=about, smallest=cohort.counts[cohort.mixed].sum(axis=0).min())


def block_facts(about: Sequence[ValuePath], data: Dataset) -> Iterator[Fact]:
    """These values take subjects as independent, which those of one block are not."""
    if data.block:
        yield SamplesAsUnits(
            about=about, n_samples=data.subjects.nunique(), n_subjects=data.blocks.nunique()
        )


def _hidden_design(
    about: Sequence[ValuePath], cohort: Cohort, data: Dataset, outcome: Sequence[str]
) -> Iterator[Fact]:
    """What the metadata shows and the analysis was not told."""
    import pandas as pd

    case = None
    if len(cohort.classes) == 2 and cohort.mixed.any():
        case = pd.Series(cohort.label[cohort.subject] == 1, data.table.index)
    return metadata_facts(about, data, case, [*outcome, *data.block])


def _across(about: Sequence[ValuePath], cohort: Cohort) -> AcrossStudies:
    """The class that is spread most unlike the others stands as the cases."""
    inside = cohort.counts
    rest = inside.sum(axis=1, keepdims=True) - inside
    unlike = abs(inside / inside.sum(axis=0) - rest / rest.sum(axis=0)).sum(axis=0)
    code = unlike.argmax() if len(unlike) > 2 else 1
    return AcrossStudies(about=about, cases=list(inside[:, code]), controls=list(rest[:, code]))


def scale_decision(cohort: Cohort, fitted_on: str) -> Decision:
    estimated = cohort.scale == "median_ratio"
    return Decision(
        what="scale",
        value=cohort.scale,
        basis="estimated" if estimated else "fixed",
        detail=f"size factors from {fitted_on}" if estimated else "",
        parameters=["scale"],
    )


def result_of(
    cohort: Cohort,
    whole: Dataset,
    values: Mapping[str, Any],
    summary: str,
    notes: Sequence[str | None] = (),
    others: Sequence[Dataset] = (),
    *,
    about: Sequence[ValuePath],
    outcome: Sequence[str],
    facts: Sequence[Fact],
    **lineage: Any,
) -> Result:
    """The result of an analysis that saw the outcome of the `cohort`, a part of `whole`.

    `about` lists its sound values.
    """
    samples = cohort.data.table.index
    used = whole.only(samples)
    facts = [*facts, *_hidden_design(about, cohort, used, outcome)]
    counted = {
        "n_subjects": len(cohort.label),
        "design": cohort.design,
        "left_out": left_out(whole.left_out, cohort.data.left_out),
    }
    return Result(
        counted | dict(values),
        lineage_of(used, *others, outcome=outcome, facts=facts, **lineage),
        summary,
        [note for note in notes if note],
        {"samples": list(samples)},
    )


COHORT_RESULTS = {
    "n_subjects": "The subjects that were used.",
    "design": "Per study and class: `n_samples`, `n_subjects`.",
    "left_out": "Dropped samples, by reason.",
}
