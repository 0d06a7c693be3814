"""What the kinds that compare a scaled table share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from reaudit.kinds.base.designed import designed_lineage, samples_left_out
from reaudit.results.records import Result

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.design.design import Design

Scale = Annotated[
    Literal["median_ratio", "clr", "none"] | None,
    Field(description="By default `median_ratio`, or `none` for a signed or yes-or-no table."),
]
DESIGN_RESULTS = {
    "n_subjects": "The subjects that were compared.",
    "design": "Per study and class: `n_samples`, `n_subjects`, `n_units`, and whether it was `used`.",
    "left_out": "Dropped samples, by reason.",
}


def result_of(
    design: Design,
    data: Dataset,
    values: Mapping[str, Any],
    summary: str,
    notes: Sequence[str | None] = (),
    others: Sequence[Dataset] = (),
    *,
    figures: Mapping[str, Any] | None = None,
    points: Mapping[str, Any] | None = None,
    **lineage: Any,
) -> Result:
    """The kind's own values, with those that describe its design."""
    counted = {
        "n_subjects": design.n_subjects,
        "design": design.summary().rename_axis(["study", "class"]),
        "left_out": samples_left_out(design, data),
    }
    return Result(
        counted | dict(values),
        designed_lineage(design, data, *others, **lineage),
        summary,
        [note for note in notes if note],
        {"samples": list(design.samples)},
        figures=figures or {},
        points=points or {},
    )
