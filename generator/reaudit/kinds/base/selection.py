"""Typed feature lists and validation sets, with the facts that say how independent they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, ValidationInfo, WrapValidator

from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, OnData, Upstream
from reaudit.kinds.base.parameters import AnalysisName, Several
from reaudit.results.facts import ValuePath
from reaudit.results.facts.selection import ChosenWithOutcome, Validated

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset


def _origin(given: Any, validate: Any, info: ValidationInfo) -> str:
    assert info.context is not None
    return given if given == "external" else AnalysisName.resolve(validate(given), info.context)


# Where a typed list came from: an analysis, or "external".
Origin = Annotated[str, WrapValidator(_origin)]


Features = Annotated[Several[str], Field(description="Use only these features.")]
FeaturesOrigin = Annotated[
    Origin | None, Field(description="Where `features` came from: an analysis, or `external`.")
]


def require_origin(name: str, given: object, origin: str | None) -> None:
    """A typed choice must say where it came from."""
    if given and origin is None:
        raise InputError(
            f"say where `{name}` came from: `chosen_from: ANALYSIS`, or `chosen_from: external` if it "
            "was fixed without looking at these data",
            key=(name,),
        )
    if origin and not given:
        raise InputError(f"`chosen_from` has no effect without `{name}`", key=("chosen_from",))


def chosen(
    about: Sequence[ValuePath], what: str, origin: str | None, data: Dataset, inputs: Inputs
) -> Iterator[ChosenWithOutcome]:
    """How many of the subjects in `data` had their outcome seen by the analysis `origin`."""
    from reaudit.methods.diagnostics.overlap import find_overlap

    if (
        isinstance(origin, AnalysisName)
        and (source := inputs.analyses[origin]).record.lineage.outcome
    ):
        shared = [find_overlap(data, one).n_shared for one in samples_seen(source, inputs)]
        yield ChosenWithOutcome(
            about=about,
            what=what,
            source=str(origin),
            n_subjects=data.subjects.nunique(),
            n_shared=max(shared, default=None),
        )


def samples_seen(source: Upstream, inputs: Inputs) -> list[Dataset]:
    """The samples that an analysis used, by dataset; none where they are unknown."""
    seen = [inputs.datasets[name] for name in source.record.lineage.datasets]
    if isinstance(source.params, OnData):
        seen = [source.params.dataset(inputs)]
    if "samples" in source.private:
        seen = [one.only(one.table.index.intersection(source.private["samples"])) for one in seen]
    return [one for one in seen if len(one.table)]


def validated(about: Sequence[ValuePath], validation: Dataset, discovery: Dataset) -> Validated:
    from reaudit.methods.diagnostics.overlap import find_overlap

    overlap = find_overlap(validation, discovery)
    return Validated(
        about=about,
        validation=validation.name,
        discovery=discovery.name,
        n_subjects=overlap.n_subjects,
        n_shared=overlap.n_shared,
        by_id=overlap.by_id.sum(),
        by_profile=overlap.by_profile.sum(),
    )
