"""The fact of a test inside groups: how far they were built from what is tested."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reaudit.results.facts import ValuePath
from reaudit.results.facts.design import (
    Grouped,
)

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset


def grouped(
    about: Sequence[ValuePath], source: str, strata: str, tested: Dataset, clustered: Dataset
) -> Grouped:
    """How far the groups' table and the tested table are the same thing."""
    from reaudit.readers.names import match_features

    aliases = {**clustered.aliases, **tested.aliases}
    shared = match_features(tested.table.columns, clustered.table.columns, aliases)
    return Grouped(
        about=about,
        source=source,
        strata=strata,
        tested_features=tested.table.shape[1],
        shared_features=len(shared),
        same_measurements=sorted(tested.ancestors & clustered.ancestors),
    )
