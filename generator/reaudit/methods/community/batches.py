"""How much of a table's variance goes with the study, and how much with the phenotype."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.prediction.cohort import (
    ONE_CLASS_EACH,
    Cohort,
    batches_of,
    cohort_of,
    subject_means,
)
from reaudit.methods.stats.inference import interval, permutation_p, shuffled

# With more levels than this, a sparse product is quicker than a dense one.
_MOST_DENSE = 6


@dataclass(frozen=True)
class Term:
    """A factor's share of all variance, `r2`, beyond what the other factor explains.

    An unrelated factor would take `chance`. `effect` is the excess, to which the interval belongs.
    """

    r2: float = np.nan
    chance: float = np.nan
    effect: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    p: float = np.nan


@dataclass(frozen=True)
class BatchEffects:
    """`shared` is the variance that either factor could claim.

    `scores` places each subject on two principal components, whose shares are `explained`. `naive` is
    the phenotype's term over pooled samples.
    """

    study: Term
    phenotype: Term
    shared: float
    naive: Term
    scores: pd.DataFrame
    explained: Mapping[str, float]
    why_missing: str | None
    cohort: Cohort = field(repr=False)


def batch_effects(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    study: Columns,
    case: Selector | None = None,
    control: Selector | None = None,
    label: str | None = None,
    subject: Columns = None,
    scale: str | None = None,
    permutations: int = 999,
    seed: int = 0,
) -> BatchEffects:
    """Partition the variance between subjects, as PERMANOVA does on Euclidean distances.

    Each factor is adjusted for the other, and shuffled within the other's levels. The arguments are
    those of `classifier`.

    Examples:
        >>> from reaudit.methods.simulators.predictors import simulate_predictors
        >>> data = simulate_predictors(studies=4, study_effect=0.5)
        >>> found = batch_effects(data.table, data.metadata, label="diagnosis", study="study")
        >>> bool(found.study.ci_low > 0.1 > found.phenotype.ci_high)
        True
    """
    cohort = cohort_of(align(table, metadata, subject, study), case, control, label, scale)
    if len(cohort.studies) < 2:
        raise InputError("batch effects need at least 2 studies; set `study` on the dataset")
    means, rng = cohort.means(cohort.scaled), np.random.default_rng(seed)
    if len(means) <= len(cohort.studies) + len(cohort.classes) or not np.ptp(means, axis=0).any():
        raise AnalysisError("there are too few subjects, or no feature varies between them")
    batch = _term(means, cohort.study, cohort.label, permutations, rng)
    phenotype = _term(means, cohort.label, cohort.study, permutations, rng)
    pooled = np.zeros(len(cohort.subject), int)
    alone = 1 - np.sum(_residuals(means, cohort.study) ** 2) / (
        len(means) * means.var(axis=0).sum()
    )
    axes = PCA(min(2, means.shape[1]), random_state=seed).fit(means)
    names = [f"pc{i + 1}" for i in range(axes.n_components_)]
    scores = pd.DataFrame(axes.transform(means), columns=names).assign(
        study=cohort.studies[cohort.study], **{"class": cohort.classes[cohort.label]}
    )
    return BatchEffects(
        study=batch,
        phenotype=phenotype,
        shared=alone - np.nan_to_num(batch.r2),
        naive=_term(cohort.scaled, cohort.label[cohort.subject], pooled, permutations, rng),
        scores=scores.set_axis(pd.Index(np.unique(cohort.data.subjects), name="subject")),
        explained=dict(zip(names, axes.explained_variance_ratio_, strict=True)),
        why_missing=None if cohort.mixed.any() else ONE_CLASS_EACH,
        cohort=cohort,
    )


def _residuals(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return values - subject_means(values, strata)[1][strata]


def _term(
    values: np.ndarray, factor: np.ndarray, strata: np.ndarray, draws: int, rng: np.random.Generator
) -> Term:
    levels = np.arange(factor.max() + 1)
    design = _residuals((factor[:, None] == levels).astype(float), strata)
    spread, vectors = np.linalg.eigh(design.T @ design)
    if not (estimable := spread > 1e-8).any():
        return Term()
    # Shuffling within strata leaves the design's cross-products, and so this whitening, as they are.
    whiten = (vectors[:, estimable] / np.sqrt(spread[estimable])).T
    left = _residuals(values, strata)
    fit = whiten @ design.T @ left
    explained, hits = np.sum(fit**2), 0
    for some in batches_of(draws, max(len(values), len(levels) * values.shape[1]), 500_000):
        rows = shuffled(factor, strata, some.stop - some.start, rng)
        null = np.sum((whiten @ _level_sums(left, rows, len(levels))) ** 2, axis=(1, 2))
        hits += np.sum(null >= explained * (1 - 1e-9))

    total = np.sum((values - values.mean(axis=0)) ** 2, axis=1)
    before, after = np.sum(left**2, axis=1), np.sum((left - design @ whiten.T @ fit) ** 2, axis=1)
    df = len(values) - (strata.max() + 1)
    r2, chance = explained / total.sum(), estimable.sum() / df * before.sum() / total.sum()
    se = np.linalg.norm(before - after - r2 * total) / total.sum()
    low, high = np.clip(interval(r2 - chance, se, max(df - estimable.sum(), 1)), 0, 1)
    return Term(r2, chance, r2 - chance, low, high, float(permutation_p(hits, draws)))


def _level_sums(values: np.ndarray, rows: np.ndarray, n_levels: int) -> np.ndarray:
    """Draws × levels × features, for values whose columns sum to zero."""
    draws, n = rows.shape
    if n_levels <= _MOST_DENSE:
        members = rows[:, None] == np.arange(1, n_levels)[:, None]
        sums = (members.reshape(-1, n).astype(float) @ values).reshape(draws, n_levels - 1, -1)
        return np.concatenate([-sums.sum(axis=1, keepdims=True), sums], axis=1)
    targets = (rows + n_levels * np.arange(draws)[:, None]).T.ravel()
    gather = (np.ones(rows.size), targets, draws * np.arange(n + 1))
    return (sparse.csc_array(gather, (draws * n_levels, n)) @ values).reshape(draws, n_levels, -1)
