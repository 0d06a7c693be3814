"""The facts of a comparison between cases and controls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reaudit.kinds.base.columns import predicted
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.design import (
    AcrossStudies,
    Arms,
    Grouped,
    SamplesAsUnits,
    SharedBlocks,
    Unadjusted,
    UndeclaredColumn,
    WithinStudies,
)

if TYPE_CHECKING:
    import pandas as pd

    from reaudit.data.dataset import Dataset
    from reaudit.methods import DifferentialAbundance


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


def pooled_facts(about: Sequence[ValuePath], design: pd.DataFrame) -> Iterator[Fact]:
    """The facts of a test that ignores study and subject, from its counts per study and arm."""
    yield SamplesAsUnits(
        about=about, n_samples=design["n_samples"].sum(), n_subjects=design["n_subjects"].sum()
    )
    subjects = design["n_subjects"].unstack("arm").reindex(columns=["case", "control"])
    cases, controls = subjects.fillna(0).astype(int).T.to_numpy().tolist()
    yield AcrossStudies(about=about, cases=cases, controls=controls)


def support_facts(
    about: Sequence[ValuePath], design: pd.DataFrame, *, studies: bool, place: str = ""
) -> Iterator[Fact]:
    """The subjects and studies behind one estimate: the fewest under any set of labels."""
    used = design[design["used"]]
    parts = [part for _, part in used.groupby("strata")] if "strata" in used.index.names else [used]
    if used.empty:
        return
    smallest = min(part[["n_cases", "n_controls"]].sum().min() for part in parts)
    yield Arms(about=about, place=place, smallest=smallest)
    if studies:
        weights = [
            (p["n_cases"] * p["n_controls"] / (p["n_cases"] + p["n_controls"]))
            .groupby("study")
            .sum()
            for p in parts
        ]
        most = max(weights, key=lambda weight: weight.max() / weight.sum())
        yield WithinStudies(
            about=about,
            place=place,
            n_studies=len(most),
            largest=most.idxmax(),
            weight=most.max() / most.sum(),
        )


def hidden_design_facts(
    about: Sequence[ValuePath], data: Dataset, test: DifferentialAbundance, declared: Sequence[str]
) -> Iterator[Fact]:
    """What the metadata shows and the test was not told. `declared` names the columns that it used."""
    import pandas as pd

    comparison = test.comparison
    studies = test.design[test.design["used"]].index.get_level_values("study")
    counted = comparison.studies[comparison.study].isin(studies)
    if counted.any():
        data = data.only(comparison.samples[counted])
        yield from predicted(about, data, declared)
        if data.block:
            yield SharedBlocks(
                about=about, n_subjects=data.subjects.nunique(), n_blocks=data.blocks.nunique()
            )
        case = pd.Series(comparison.case[counted], data.table.index)
        yield from metadata_facts(about, data, case, declared)


def metadata_facts(
    about: Sequence[ValuePath], data: Dataset, case: pd.Series | None, declared: Sequence[str]
) -> Iterator[Fact]:
    """Columns that look like an undeclared design and, given two arms, those that separate them."""
    from reaudit.methods.diagnostics.design_checks import separating, undeclared

    used = {*declared, *data.subject, *data.study}
    for role, column, levels in undeclared(data, used):
        yield UndeclaredColumn(about=about, role=role, column=column, levels=levels)
    if case is not None:
        for column, study, separation in separating(data, case, used):
            place = study if data.study else "the data"
            yield Unadjusted(about=about, column=column, study=place, separation=separation)
