"""What the kinds that examine another analysis share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs, Kind
from reaudit.kinds.base.parameters import AnalysisName, Seed
from reaudit.kinds.differential_abundance import DifferentialAbundance
from reaudit.kinds.ecotypes import grouping_of
from reaudit.results.facts import Fact, ValuePath, covers
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    from reaudit.methods.clustering.grouping import Grouping


class TestName(AnalysisName):
    kinds = ("differential_abundance",)


class TestOrEcotypesName(AnalysisName):
    kinds = ("differential_abundance", "ecotypes")


class Check(Kind):
    """A kind that refits the analysis named by `of`."""

    version = 2
    parallel = True
    of: TestName = Field(description="A `differential_abundance` analysis.")
    seed: Seed = 0

    def test(self, inputs: Inputs) -> methods.DifferentialAbundance:
        """The test in its groups as given, which is what a leakage check examines."""
        params = inputs.analyses[self.of].params
        assert isinstance(params, DifferentialAbundance)
        strata: dict[str, Any] = {"strata": "as_given"} if params.within else {}
        return methods.differential_abundance(**params.arguments(inputs) | strata)


def rebuilt(name: str, inputs: Inputs) -> methods.DifferentialAbundance | Grouping:
    """An upstream test or clustering, as the Python API gives it."""
    upstream = inputs.analyses[name]
    if isinstance(upstream.params, DifferentialAbundance):
        return methods.differential_abundance(**upstream.params.arguments(inputs))
    return grouping_of(upstream, inputs)


def inherited(record: Record, table: ValuePath, about: Sequence[ValuePath]) -> Iterator[Fact]:
    """The facts on one of an upstream analysis's tables, restated for values made from it."""
    for fact in record.lineage.facts:
        if not fact.on and covers(fact.about, table):
            yield replace(fact, about=about)


def checked(
    of: str,
    inputs: Inputs,
    values: dict[str, Any],
    summary: str,
    failures: Mapping[str, int],
    **lineage: Any,
) -> Result:
    """The result of a check, which read what `of` read, with its failed refits counted."""
    upstream = inputs.analyses[of]
    notes = [
        f"{count} refits failed, and count in no figure: {why}." for why, count in failures.items()
    ]
    cleared: dict[str, Any] = {"facts": (), "tags": {}, "membership": {}}
    return Result(
        values | {"n_failed": sum(failures.values())},
        replace(upstream.record.lineage, **cleared | lineage),
        summary,
        [*upstream.record.notes, *notes],
        {key: upstream.private[key] for key in ("samples", "groups") if key in upstream.private},
    )
