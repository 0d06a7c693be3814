"""The kind `pathway_selection`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, charts, selection
from reaudit.kinds.base.columns import NAIVE, scale_decision, scaling
from reaudit.kinds.base.designed import OnOutcome
from reaudit.kinds.base.parameters import Seed
from reaudit.kinds.base.scaled import DESIGN_RESULTS, Scale, result_of
from reaudit.kinds.base.selection import Origin, chosen
from reaudit.results.facts import Fact
from reaudit.results.facts.decisions import Decision
from reaudit.results.facts.selection import ChosenWithOutcome
from reaudit.results.facts.testing import Family
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.prediction import pathways

_TEST = ("effect", "ci_low", "ci_high", "p")
_MOST_SHOWN = 10
_OWN = [(name,) for name in _TEST]
_SOUND = [*_OWN, ("sets",), ("n_significant",)]


class PathwaySelection(OnOutcome):
    """Test a prespecified set of features, or find the best set and allow for the search."""

    sets: str | dict[str, list[str]] = Field(
        description="Each set's features; or a GMT file, or a table of set and feature."
    )
    source: str | None = Field(None, description="The database that the sets came from.")
    source_version: str | None = Field(None, description="Its release.")
    sets_from: Origin | None = Field(None, description="An analysis that the sets were built from.")
    pathway: str | None = Field(None, description="Test this set, instead of searching.")
    chosen_from: Origin | None = Field(
        None, description="Where `pathway` came from: an analysis, or `external`."
    )
    scale: Scale = None
    min_size: int = Field(3, ge=1, description="Skip sets with fewer of the table's features.")
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The chance of any false set.")
    permutations: int = Field(1999, ge=99, le=10**6, description="Shuffles of the outcome.")
    seed: Seed = 0

    version: ClassVar = 2
    results: ClassVar = {
        "pathway": "The prespecified set, or else the best.",
        "effect": "Its features' mean absolute correlation with the outcome, less the others'; with "
        "`ci_low`, `ci_high` and `p`. For the best set these allow for the search.",
        "sets": "Per set: `size`, `score`, `effect`, and an interval and `p` that allow for the search.",
        "n_significant": "Sets with such a p under alpha, of `n_tests`.",
        "n_matched": "The table's features that are in a set; `n_skipped` sets could not be tested.",
        "naive": "`p`, the interval, `sets` and `n_significant`, as if each set were the only one.",
        **DESIGN_RESULTS,
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        selection.require_origin("pathway", self.pathway, self.chosen_from)
        return self

    def files(self) -> list[str]:
        return [self.sets] if isinstance(self.sets, str) else []

    def run(self, inputs: Inputs) -> Result:
        from reaudit.readers.feature_sets import read_sets

        data, sets = self.dataset(inputs), self.sets
        if isinstance(sets, str):
            if not (inputs.root / sets).is_file():
                raise InputError(f'"{sets}" must name one file', key=("sets",))
            sets = read_sets(inputs.root / sets, sets)
        own = {"pathway", "scale", "min_size", "permutations", "seed"}
        found = methods.pathway_selection(
            data.table,
            data.metadata,
            sets=sets,
            aliases=data.aliases,
            **self.design_arguments(data, inputs),
            **self.model_dump(include=own),
        )
        alone = found.naive.loc[found.pathway]
        values = {name: getattr(found, name) for name in ("pathway", "sets", "n_matched", *_TEST)}
        values |= {
            "n_tests": len(found.sets),
            "n_skipped": found.skipped,
            "n_significant": (found.sets["p"] < self.alpha).sum(),
            "naive": {
                **alone[list(_TEST)],
                "sets": found.naive,
                "n_significant": (found.naive["p"] < self.alpha).sum(),
            },
        }
        summary = (
            f"The prespecified set {found.pathway} has p = {show(found.p, p=True)}."
            if self.pathway
            else f"The best of {len(found.sets):,} sets is {found.pathway}, with p = "
            f"{show(found.p, p=True)} once the search is allowed for. Ignoring the search would give "
            f"{show(alone['p'], p=True)}."
        )
        used = data.only(found.used.design.samples)
        return result_of(
            found.used.design,
            data,
            values,
            summary,
            about=_SOUND,
            facts=list(self._facts(found, used, inputs)),
        )

    def _facts(
        self, found: pathways.PathwaySelection, used: Dataset, inputs: Inputs
    ) -> Iterator[Fact]:
        smallest = max(found.used.design.smallest_p, 1 / (self.permutations + 1))
        yield Family(
            about=[("sets",)],
            n_tests=len(found.sets),
            alpha=self.alpha,
            adjustment="the largest of shuffled scores",
            smallest_p=smallest,
        )
        yield scale_decision(found.used.scale)
        yield from chosen(_SOUND, "The sets", self.sets_from, used, inputs)
        yield Decision(
            what="Sets",
            value=f"{len(found.sets):,} tested",
            basis="fixed" if self.sets_from in (None, "external") else "estimated",
            source=self.source or (self.sets if isinstance(self.sets, str) else "the finding"),
            version=self.source_version,
            parameters=["sets", "source", "source_version", "sets_from"],
        )
        if self.pathway:
            yield from chosen(_OWN, "The pathway", self.chosen_from, used, inputs)
            return
        search = f"a search of {len(found.sets):,} sets"
        yield Decision(
            what="Pathway",
            value=found.pathway,
            basis="outcome",
            detail=f"by {search}, which every shuffle repeats",
            parameters=["pathway"],
        )
        if len(found.sets) > 1:
            yield ChosenWithOutcome(
                about=NAIVE, what="The pathway", source=search, n_subjects=None, n_shared=None
            )

    @staticmethod
    def procedure(record: Record) -> list[str]:
        search = (
            ""
            if record.params["pathway"]
            else ", each of which repeated the search for the best set"
        )
        return [
            *scaling(record),
            "A set's effect was its features' mean absolute correlation with the outcome, less that "
            "of the other features.",
            f"It was tested by up to {record.params['permutations']:,} shuffles of the outcome{search}.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        values, sound, naive = record.values, *charts.TESTS
        ranked = sorted(values["sets"], key=lambda name: -(values["sets"][name]["score"] or 0))
        shown = list(dict.fromkeys([values["pathway"], *ranked[:_MOST_SHOWN]]))
        rows = [
            charts.estimate(name, series, table[name], "effect")
            for name in shown
            for series, table in ((sound, values["sets"]), (naive, values["naive"]["sets"]))
        ]
        first = (
            "The planned set and the best others" if record.params["pathway"] else "The best sets"
        )
        return charts.intervals(
            rows,
            f"{first}, {charts.contrast(record)}",
            "Correlation with the outcome, beyond other features'",
            charts.TESTS,
            caption="Points are effects, with 95% intervals that allow for the search over all sets. "
            "Common practice treats each set as if it were the only one.",
            note=charts.selection(len(shown), len(ranked), "sets, the rest having lower scores"),
        )


KIND = PathwaySelection
