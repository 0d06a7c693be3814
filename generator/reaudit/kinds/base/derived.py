"""The facts on compared columns that a formula made outside the project."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reaudit.kinds.base.columns import made_from
from reaudit.kinds.base.tested import Tested
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.derived import (
    ChangeAgainstLevel,
    PickedTerms,
    RichnessAtUnequalDepth,
    SameSource,
)

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from reaudit.data.dataset import Dataset
    from reaudit.methods.design.design import Design
    from reaudit.methods.diagnostics.hidden.columns import Table

_MOST_COLUMNS = 500


@dataclass(frozen=True)
class _Side:
    """One side of a comparison: the table's `features` behind it, and whether it is a diversity.

    `name` is None for several columns, and `numbers` for anything but one column of numbers.
    """

    name: str | None
    features: frozenset[str] = frozenset()
    diversity: bool = False
    richness: bool = False
    numbers: np.ndarray | None = None


def derived_facts(
    design: Design, data: Dataset, about: Sequence[ValuePath], tested: Tested
) -> Iterator[Fact]:
    """`data` holds just the design's samples."""
    from reaudit.methods.diagnostics.hidden import derived
    from reaudit.methods.diagnostics.hidden.columns import Table

    if not design.used.any() or (design.outcome is None and tested.against is None):
        return
    table, columns = Table(data.table), tested.columns(data)
    exposure, response = _exposure(design, data, table, tested), _response(columns, data, table)
    if exposure.name is None:
        return
    if not made_from(data, [exposure.name]) & made_from(data, columns):
        shared = sorted(exposure.features & response.features)
        if shared or (exposure.diversity and response.diversity):
            computed = response.name if exposure.name in data.table else exposure.name
            yield SameSource(about=about, column=computed or exposure.name, shared=shared)
        yield from _changes(exposure, response, design, data, about)
    for side, other in ((response, exposure), (exposure, response)):
        if side.name is None or side.numbers is None:
            continue
        contrasts = [other.numbers] if other.numbers is not None else []
        if side is response and design.outcome is not None:
            contrasts = list(design.outcome.model_columns.T)
        terms = sorted(side.features)
        if side.richness and any(
            derived.follows_depth(table, side.numbers, design, x) for x in contrasts
        ):
            yield RichnessAtUnequalDepth(about=about, column=side.name)
        if terms[1:] and any(derived.look_picked(table, terms, design, x) for x in contrasts):
            yield PickedTerms(about=about, column=side.name, n_terms=len(terms))


def _exposure(design: Design, data: Dataset, table: Table, tested: Tested) -> _Side:
    from reaudit.methods.diagnostics.hidden.derived import is_cut_of_diversity

    if tested.against is not None:
        return _column(str(tested.against.name), data, table)
    assert design.outcome is not None
    names = [name for name in design.outcome.columns if name not in design.outcome.filters]
    if len(names) != 1:
        return _Side(None)
    if design.outcome.levels:
        return _Side(names[0], diversity=is_cut_of_diversity(table, design.outcome.arms))
    return _column(names[0], data, table)


def _response(columns: set[str], data: Dataset, table: Table) -> _Side:
    if len(columns) == 1:
        return _column(min(columns), data, table)
    return _Side(None, frozenset(columns), diversity=columns >= set(data.table.columns))


def _column(name: str, data: Dataset, table: Table) -> _Side:
    import pandas as pd

    from reaudit.methods.diagnostics.hidden import derived

    if name not in (described := data.described([name])):
        return _Side(None)
    numbers = pd.to_numeric(described[name], errors="coerce").to_numpy(float, na_value=float("nan"))
    if name in data.table or name in data.components:
        features = made_from(data, [name]) & set(table.numbers.columns)
    elif indices := derived.diversity_indices(table, numbers):
        return _Side(name, diversity=True, richness="richness" in indices, numbers=numbers)
    else:
        features = set(derived.terms_of(table, numbers))
    return _Side(name, frozenset(features), numbers=numbers)


def _changes(
    exposure: _Side, response: _Side, design: Design, data: Dataset, about: Sequence[ValuePath]
) -> Iterator[Fact]:
    from reaudit.methods.diagnostics.hidden.derived import is_baseline, is_change_from

    if exposure.numbers is None or response.numbers is None:
        return
    assert exposure.name and response.name
    if is_baseline(exposure.numbers, response.numbers, design):
        yield ChangeAgainstLevel(about=about, level=exposure.name)
    # The second measurement may be in a sample that a `where` left out.
    whole = data.selections[0][1] if data.selections else data
    columns = _numeric_columns(whole)
    for level, change in ((exposure.name, response.name), (response.name, exposure.name)):
        if {level, change} <= set(columns) and is_change_from(
            level, change, columns, whole.subjects
        ):
            yield ChangeAgainstLevel(about=about, level=level)


def _numeric_columns(data: Dataset) -> pd.DataFrame:
    import pandas as pd

    described = data.described(data.table.columns if data.table.shape[1] <= _MOST_COLUMNS else ())
    return described.apply(pd.to_numeric, errors="coerce").astype(float)
