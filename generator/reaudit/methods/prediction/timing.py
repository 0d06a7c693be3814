"""Whether a marker separates phenotypes before any treatment, or does so because of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reaudit.data.selectors import Selector, select
from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.abundance.cells import Cell, pool
from reaudit.methods.abundance.tables import feature_table
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.prediction.cohort import Cohort, cohort_of, positions, subject_means
from reaudit.methods.stats.inference import equivalence_p, interval, ratio, two_sided_p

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
    cohort: Cohort = field(repr=False)


def marker_timing(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector,
    control: Selector,
    untreated: Selector,
    treated: Selector,
    subject: Columns = None,
    study: Columns = None,
    features: Sequence[str] | None = None,
    scale: str | None = None,
    min_subjects: int = 3,
    equivalence: float | None = None,
    alpha: float = 0.05,
) -> MarkerTiming:
    """Test the phenotype in untreated samples, and its interaction with treatment.

    A subject may be sampled in one condition or both. Studies count if they have `min_subjects` in
    each arm under each condition.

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
    data = align(table, metadata, subject, study)
    with under("untreated"):
        before = select(data.metadata, untreated)
    with under("treated"):
        after = select(data.metadata, treated)
        if (before & after).any():
            raise InputError(
                f"{(before & after).sum()} samples match both `untreated` and `treated`; "
                "make them exclusive"
            )
    data = data.keep(before | after, "neither untreated nor treated")
    cohort = cohort_of(data, case, control, scale=scale)
    columns = positions(features, cohort.features)
    condition = after[cohort.data.table.index].to_numpy()
    # Cells take values under 1e-10 for rounding error, which concentrations can really be.
    values = cohort.scaled[:, columns]
    unit = np.abs(values).max(axis=0).clip(min=1e-300)
    pairs = _cells(cohort, values / unit, condition)
    design = pd.DataFrame(
        [(cell.case.sum(), (~cell.case).sum()) for pair in pairs for cell in pair],
        pd.MultiIndex.from_product([cohort.studies, CONDITIONS], names=["study", "condition"]),
        ["n_cases", "n_controls"],
    )
    design["used"] = design.min(axis=1).groupby("study").transform("min") >= max(min_subjects, 2)
    pairs = [pair for pair, used in zip(pairs, design["used"].iloc[::2], strict=True) if used]
    if not pairs:
        raise AnalysisError(
            f"no study has {min_subjects} cases and {min_subjects} controls both untreated and "
            "treated, so the phenotype cannot be told from the treatment"
        )

    def tested(effect: np.ndarray, se: np.ndarray, df: np.ndarray) -> pd.DataFrame:
        effect, se = effect * unit, se * unit
        found = [effect, *interval(effect, se, df), two_sided_p(ratio(effect, se, otherwise=0), df)]
        found += [equivalence_p(effect, se, df, equivalence)] if equivalence else []
        return feature_table(np.array(found), cohort.features[columns], alpha)

    innate, later = (tested(e.effect, e.se, e.df) for e in map(pool, zip(*pairs, strict=True)))
    reactive = tested(*_interaction(pairs))
    early, late, changed = (part["q"] < alpha for part in (innate, later, reactive))
    return MarkerTiming(
        markers=_timing(early, changed),
        innate=innate,
        treated=later,
        reactive=reactive,
        naive=_timing(early, late & ~early),
        design=design,
        left_out=cohort.data.left_out,
        cohort=cohort,
    )


def _cells(cohort: Cohort, values: np.ndarray, treated: np.ndarray) -> list[list[Cell]]:
    """Per study, its untreated and its treated subjects."""

    def cell(rows: np.ndarray) -> Cell:
        people, means = subject_means(values[rows], cohort.subject[rows])
        return Cell(means, cohort.label[people] == 1, np.empty((len(people), 0)), people)

    own = (cohort.study[cohort.subject] == code for code in range(len(cohort.studies)))
    return [[cell(rows & ~treated), cell(rows & treated)] for rows in own]


def _interaction(pairs: Sequence[Sequence[Cell]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The change in effect, its standard error, and Satterthwaite's degrees of freedom.

    Adding up each subject's influence on both effects allows for any pairing.
    """
    weights = np.array([1 / (1 / a.weight + 1 / b.weight) for a, b in pairs])
    effect, parts, dfs, robust, plain = [], [], [], [], []
    for share, (a, b) in zip(weights / weights.sum(), pairs, strict=True):
        effect.append(share * (b.effect - a.effect))
        robust += [share**2 * pool([cell]).robust for cell in (a, b)]
        plain += [share**2 * pool([cell]).plain for cell in (a, b)]
        for ours, theirs in ((a.case, b.case), (~a.case, ~b.case)):
            people = np.union1d(a.subjects[ours], b.subjects[theirs])
            influence = np.zeros((len(people), a.values.shape[1]))
            influence[people.searchsorted(a.subjects[ours])] -= a.influence[ours] / a.weight
            influence[people.searchsorted(b.subjects[theirs])] += b.influence[theirs] / b.weight
            parts.append(share**2 * np.sum(influence**2, axis=0))
            dfs.append(min(ours.sum(), theirs.sum()) - 1)
    variance = np.sum(parts, axis=0)
    df = ratio(variance**2, np.reciprocal(dfs, dtype=float) @ np.square(parts), otherwise=sum(dfs))
    # As in `Pooled.se`: the robust variance alone is too small on sparse features.
    widening = np.maximum(ratio(np.sum(plain, axis=0), np.sum(robust, axis=0), otherwise=1), 1)
    return np.sum(effect, axis=0), np.sqrt(variance * widening), df


def _timing(innate: pd.Series, reactive: pd.Series) -> pd.DataFrame:
    names = ["both", "innate", "reactive"]
    timing = np.select([innate & reactive, innate, reactive], names, "undecided")
    return pd.DataFrame({"timing": timing}, innate.index)
