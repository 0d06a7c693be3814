"""The facts on how many subjects and studies stand behind an estimate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.design import AcrossStudies, Arms, SamplesAsUnits, WithinStudies

if TYPE_CHECKING:
    from reaudit.methods.design.design import Design


def support_facts(design: Design, about: Sequence[ValuePath], unit: str) -> Iterator[Fact]:
    """The smallest arm and the heaviest study. `unit` is the plural for what counts as independent."""
    import numpy as np

    from reaudit.methods.stats.transforms import centred

    if design.outcome is None:
        return
    if not design.used.any():
        yield _across_studies(design, about)
        return
    units, levels = design.units, design.outcome.levels
    outcome = units.outcome[units.informative]
    if not levels:
        yield Arms(about=about, smallest=len(outcome) // 2, unit=unit, continuous=True)
    else:
        sizes = np.bincount(outcome.astype(int), minlength=len(levels))
        yield Arms(about=about, smallest=int(np.sort(sizes)[-2]), unit=unit)
        for level, size in zip(levels[1:], sizes[1:], strict=True) if len(levels) > 2 else ():
            smallest, place = int(min(size, sizes[0])), f"for {level}"
            yield Arms(about=[("levels", level)], smallest=smallest, unit=unit, place=place)
    study = design.study[units.first_sample]
    if len(design.studies) > 1:
        columns = design.outcome.model_columns[units.first_sample]
        weights = np.bincount(study, (centred(columns, units.stratum) ** 2).sum(axis=1))
        yield WithinStudies(
            about=about,
            n_studies=len(np.unique(study[units.informative])),
            largest=design.studies[weights.argmax()],
            weight=float(weights.max() / weights.sum()),
        )


def pooled_facts(design: Design, about: Sequence[ValuePath] = (("naive",),)) -> Iterator[Fact]:
    """What is wrong with values that take samples as independent, and ignore the study."""
    n_independent = int(design.independent.max()) + 1
    yield SamplesAsUnits(about=about, n_samples=len(design.rows), n_subjects=n_independent)
    if design.outcome is not None:
        yield _across_studies(design, about)


def _across_studies(design: Design, about: Sequence[ValuePath]) -> AcrossStudies:
    """With more than two arms, the one that is spread most unlike the others stands as the cases."""
    import pandas as pd

    assert design.outcome is not None
    first = design.units.first_sample
    inside = pd.crosstab(design.study[first], design.outcome.arms[first]).to_numpy()
    rest = inside.sum(axis=1, keepdims=True) - inside
    unlike = abs(inside / inside.sum(axis=0) - rest / rest.sum(axis=0).clip(min=1)).sum(axis=0)
    code = unlike.argmax() if len(unlike) > 2 else -1
    return AcrossStudies(
        about=about, cases=inside[:, code].tolist(), controls=rest[:, code].tolist()
    )
