"""The parameter `within`: an `ecotypes` analysis, or a metadata column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ValidationInfo, WrapValidator

from reaudit.errors import InputError, nearest
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.parameters import Strict
from reaudit.kinds.ecotypes import Ecotypes, EcotypesName, grouping_of

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.clustering.grouping import Grouping

_MOST_LEVELS = 50


class Column(Strict):
    column: str


def _groups(given: Any, _: Any, info: ValidationInfo) -> EcotypesName | Column:
    """A bare name is a column only where it is not an analysis, nor a likely slip for one."""
    names = info.context
    assert names is not None
    if not isinstance(given, str):
        return Column.model_validate(given)
    if "/" in given or names.qualified(given) in names.analyses:
        return EcotypesName.resolve(given, names)
    if close := nearest(given, names.spellings(names.analyses), cutoff=0.75):
        raise InputError(
            f'no analysis "{given}"; did you mean "{close}"? '
            f"For a metadata column, write {{column: {given}}}"
        )
    return Column(column=given)


Groups = Annotated[EcotypesName | Column, WrapValidator(_groups)]


def resolve_groups(
    groups: EcotypesName | Column, data: Dataset, inputs: Inputs
) -> tuple[Grouping, Dataset | None]:
    """The groups, and the dataset that was clustered to make them, if any."""
    from reaudit.data.selectors import combined
    from reaudit.methods.clustering.grouping import Grouping

    if isinstance(groups, Column):
        labels = combined(data.metadata, groups.column).dropna()
        if labels.nunique() > _MOST_LEVELS or groups.column in data.subject or labels.is_unique:
            raise InputError(
                f'column "{groups.column}" must name up to {_MOST_LEVELS} groups of subjects, '
                f"but has {labels.nunique()} values"
            )
        return Grouping(labels), None
    upstream = inputs.analyses[groups]
    assert isinstance(upstream.params, Ecotypes)
    return grouping_of(upstream, inputs), inputs.datasets[upstream.params.data]
