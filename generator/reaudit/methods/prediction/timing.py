"""Whether a marker separates phenotypes before any treatment, or does so because of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of, without
from reaudit.methods.design.outcome import either, outcome_of
from reaudit.methods.design.units import varies
from reaudit.methods.parameters import Alpha, Equivalence, checked
from reaudit.methods.prediction.scaling import ScaledTable, complete, positions
from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.model import Fit

CONDITIONS = ("untreated", "treated")


@dataclass(frozen=True)
class MarkerTiming:
    """Case minus control in `innate` (untreated) and `treated` samples; `reactive` is the change.

    `markers` gives each feature's timing. `naive` does so by whether each of two separate tests is
    significant, with no test of their difference.
    """

    markers: pd.DataFrame
    innate: pd.DataFrame
    treated: pd.DataFrame
    reactive: pd.DataFrame
    naive: pd.DataFrame
    design: pd.DataFrame
    left_out: Mapping[str, int]
    used: ScaledTable = field(repr=False)


@checked
def marker_timing(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
    covariates: str | Sequence[str] = (),
    untreated: Selector,
    treated: Selector,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
    features: Sequence[str] | None = None,
    scale: str | None = None,
    min_subjects: int = 2,
    equivalence: Equivalence = None,
    alpha: Alpha = 0.05,
) -> MarkerTiming:
    """Test the phenotype in untreated samples, and its interaction with treatment.

    A subject may be sampled in one condition or both. Studies count if they have `min_subjects` in
    each arm under each condition; for a continuous outcome, twice that many in all.

    Examples:
        >>> from reaudit.methods.simulators.treatments import simulate_treatments
        >>> data = simulate_treatments(innate=1, reactive=1, effect=3)
        >>> found = marker_timing(
        ...     data.table, data.metadata, subject="subject",
        ...     case={"phenotype": "resistant"}, control={"phenotype": "sensitive"},
        ...     untreated={"condition": "untreated"}, treated={"condition": "treated"},
        ... )
        >>> list(found.markers["timing"][:3])
        ['innate', 'reactive', 'undecided']
    """
    data = align(table, metadata, subject, study, block, categorical, numeric)
    data, scale = complete(data, scale)
    condition = either(data, CONDITIONS, (untreated, treated))
    lacking = {"neither untreated nor treated": np.isnan(condition)}
    phenotype = outcome_of(data, case, control, outcome, reference)
    design = design_of(data, phenotype, covariates, lacking=lacking)
    design.refuse("marker_timing", "paired", "categorical")
    counts = _counts(design, condition[design.rows], min_subjects)
    if not counts["used"].any():
        raise AnalysisError(
            f"no study has {min_subjects} cases and {min_subjects} controls both untreated and "
            "treated, so the phenotype cannot be told from the treatment"
        )
    usable = counts["used"].groupby("study").all()[design.studies[design.study]].to_numpy()
    design = without(design, ~usable, "its study lacks an arm under one condition")
    used, later = ScaledTable(design, scale), condition[design.rows] == 1
    columns = positions(features, used.features)
    values = used.scaled[:, columns]

    def tested(fit: Fit) -> pd.DataFrame:
        low, high = fit.interval
        p = np.where(fit.se == 0, 1, fit.p)
        tests = {"effect": fit.effect, "ci_low": low, "ci_high": high, "p": p}
        if equivalence:
            tests["p_equivalence"] = fit.equivalence_p(equivalence)
        return TestFamily(pd.DataFrame(tests, used.features[columns]), alpha).table

    innate, after = (tested(_fit(design, values, rows)[0]) for rows in (~later, later))
    reactive = tested(_interaction(design, values, later))
    early, late, changed = (part["q"] < alpha for part in (innate, after, reactive))
    return MarkerTiming(
        markers=_timing(early, changed),
        innate=innate,
        treated=after,
        reactive=reactive,
        naive=_timing(early, late & ~early),
        design=counts,
        left_out=design.left_out,
        used=used,
    )


def _counts(design: Design, condition: np.ndarray, fewest: int) -> pd.DataFrame:
    """Subjects per study and condition. A continuous outcome has no arms, and gives `n_subjects`."""
    assert design.outcome is not None
    arms = {"n_subjects": np.ones(len(condition), bool)}
    if design.outcome.levels:
        arms = {"n_cases": design.outcome.values == 1, "n_controls": design.outcome.values == 0}
    studies = np.unique(design.study)
    cells = [(design.study == study) & (condition == code) for study in studies for code in (0, 1)]
    counts = pd.DataFrame(
        {name: [len(set(design.subject[c & arm])) for c in cells] for name, arm in arms.items()},
        pd.MultiIndex.from_product(
            [design.studies[studies], CONDITIONS], names=["study", "condition"]
        ),
    )
    smallest = counts.min(axis=1).groupby("study").transform("min")
    return counts.assign(used=smallest * len(arms) >= 2 * fewest)


def _fit(design: Design, values: np.ndarray, rows: np.ndarray) -> tuple[Fit, float]:
    """The outcome's effect in some samples, and its weight: zero where it has no error to show."""
    part = design.take(rows)
    fit = part.model.fit(part.unit_values(values[rows]))
    return fit, 0.0 if np.isnan(fit.df).all() else float(np.sum(part.model.residual_exposure**2))


def _interaction(design: Design, values: np.ndarray, later: np.ndarray) -> Fit:
    """The treated effect less the untreated one, as a weighted sum of independent fits."""
    terms = list(_terms(design, values, later))
    total = sum(weight for _, weight in terms if weight > 0)
    if not total:
        raise AnalysisError("too few subjects share their conditions to test a change")
    parts = [(fit, weight / total) for fit, weight in terms]
    variance = sum((share * fit.se) ** 2 for fit, share in parts)
    spread = sum((share * fit.se) ** 4 / fit.df for fit, share in parts)
    df = ratio(np.asarray(variance) ** 2, np.asarray(spread), otherwise=1)
    effect = sum(share * fit.effect for fit, share in parts)
    return Fit(np.asarray(effect), np.asarray(variance), np.asarray(variance), df)


def _terms(design: Design, values: np.ndarray, later: np.ndarray) -> Iterator[tuple[Fit, float]]:
    """Subjects seen in both conditions give their changes, and the rest a difference of effects.

    That difference is taken study by study, so that a study's own effect cancels. The weights are
    best where a subject's two samples correlate at one half.
    """
    twice = varies(later, design.subject)
    if twice.any():
        changes, weight = _fit(replace(design, phase=later.astype(int)), values, twice)
        if weight:
            yield changes, weight
    for study in np.unique(design.study[~twice]):
        once = ~twice & (design.study == study)
        if (once & later).any() and (once & ~later).any():
            (before, a), (after, b) = (
                _fit(design, values, once & rows) for rows in (~later, later)
            )
            if a and b:
                yield after, a * b / (a + b)
                yield before, -a * b / (a + b)


def _timing(innate: pd.Series, reactive: pd.Series) -> pd.DataFrame:
    names = ["both", "innate", "reactive"]
    timing = np.select([innate & reactive, innate, reactive], names, "undecided")
    return pd.DataFrame({"timing": timing}, innate.index)
