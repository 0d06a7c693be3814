"""Differential abundance: the sound test, with common practice beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, combined
from reaudit.errors import InputError, require_choice, under, unknown
from reaudit.methods.abundance.comparison import Comparison, as_comparison, compare, in_arms
from reaudit.methods.abundance.estimators import P, Settings
from reaudit.methods.abundance.strata import STRATA, Designs
from reaudit.methods.abundance.tables import (
    arm_sizes,
    counts,
    design_table,
    feature_table,
    why_untestable,
)
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.clustering.typology import Ecotypes
from reaudit.methods.design.alignment import Columns, align, with_abundances
from reaudit.methods.stats.inference import q_values
from reaudit.readers.names import match_features

Within: TypeAlias = Ecotypes | Grouping | pd.Series | str | None


@dataclass(frozen=True)
class Tests:
    """A table of tests, indexed by feature, or by group and feature."""

    features: pd.DataFrame

    @property
    def n_tests(self) -> int:
        return int(self.features["p"].notna().sum())

    @property
    def n_significant(self) -> int | None:
        """None where nothing could be tested."""
        return counts(self.features)["n_significant"]


@dataclass(frozen=True)
class Naive(Tests):
    """The pooled tests. `design` counts their samples and subjects per study and arm."""

    design: pd.DataFrame
    comparison: Comparison


@dataclass(frozen=True)
class DifferentialAbundance(Tests):
    """The result of `differential_abundance`.

    Attributes:
        features: `effect` (natural-log difference, case minus control), its 95% interval, `p`,
            `q`, `call`, the share of studies that agree in sign (`concordance`), and `i2`.
        n_studies: The studies that the estimate rests on.
        n_cases: Their case subjects; `n_controls` likewise.
        naive: The same contrast by CLR Mann-Whitney tests on pooled samples.
        design: Subjects per study and arm (and group), with the cells that were left out.
        left_out: Dropped samples, counted by reason.
        why_missing: Why there is no sound estimate, where there is none.
        strata: The design used inside groups.
        heterogeneity: Per feature, a test that its effect differs between groups.
        blind_only: Under "guarded", the hits in the outcome-blind groups that it did not keep.
        refit_ari: The agreement of refitted groups with the declared ones.
        arguments: Those of the call, with which the test can be repeated on other data.
    """

    n_studies: int
    n_cases: int
    n_controls: int
    naive: Naive
    design: pd.DataFrame
    left_out: Mapping[str, int]
    why_missing: str | None
    strata: str | None
    heterogeneity: pd.DataFrame | None
    blind_only: pd.DataFrame | None
    refit_ari: float | None
    comparison: Comparison
    grouping: Grouping | None
    arguments: Mapping[str, Any] = field(repr=False)


def differential_abundance(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector,
    control: Selector,
    subject: Columns = None,
    study: Columns = None,
    within: Within = None,
    strata: str | None = None,
    covariates: Sequence[str] = (),
    features: Sequence[str] | None = None,
    method: str = "permutation",
    scale: str | None = None,
    pooling: str | None = None,
    min_subjects: int = 10,
    equivalence: float | None = None,
    alpha: float = 0.05,
    permutations: int | None = None,
    folds: int = 5,
    seed: int = 0,
) -> DifferentialAbundance:
    """Compare cases with controls, subject by subject and study by study.

    Args:
        table: Samples × features: counts, proportions or percentages.
        metadata: One row per sample.
        case: Selects the cases, as in `{"diagnosis": "CD"}`.
        control: Selects the controls.
        subject: The metadata columns that say who was sampled.
        study: The metadata columns that name the cohort or batch.
        within: Groups to test inside: the result of `ecotypes`, labels, or a metadata column.
        strata: "guarded", "outcome_blind", "held_out" or "as_given". The default is "guarded"
            for ecotypes that share features with `table`, and "as_given" otherwise.
        covariates: Metadata columns to adjust for.
        features: Report only these, with q over them. The scale still uses every feature.
        method: "permutation", "inverse_variance", "mann_whitney" or "linda".
        scale: "median_ratio" (the default) or "clr".
        pooling: "random" (the default) or "fixed" effects, for "inverse_variance".
        min_subjects: A study counts only with this many subjects in both arms.
        equivalence: A feature shown to lie within ± this log difference is called equivalent.
        alpha: The false discovery rate.
        permutations: The most to draw; 9,999 by default, and never under 2 × tests / alpha.
        folds: Folds of features, for "held_out".
        seed: Seeds the permutations and folds.

    Example:
        >>> from reaudit.methods import simulate_cohorts
        >>> data = simulate_cohorts(effect=2)
        >>> result = differential_abundance(
        ...     data.table, data.metadata, subject="subject", study="study",
        ...     case={"diagnosis": "case"}, control={"diagnosis": "control"},
        ... )
        >>> result.n_tests, result.n_studies
        (100, 3)
    """
    arguments = dict(locals())
    settings = Settings(
        method, scale, pooling, min_subjects, alpha, equivalence, permutations, seed
    )
    data = with_abundances(align(table, metadata, subject, study))
    grouping = as_grouping(within, data)
    strata = _strata(strata, grouping, data)
    data, cases = in_groups(*in_arms(data, case, control), grouping)
    comparison = compare(
        data, cases, [covariates] if isinstance(covariates, str) else covariates, settings
    )

    groups = grouping or Grouping(pd.Series("all", data.table.index))
    designs = Designs(comparison, groups, folds, differences=True)
    tested = getattr(designs, strata or "as_given")
    chosen = _chosen(features, comparison.features)
    index = comparison.features[chosen]
    design = design_table(tested.slots, groups.names, comparison.studies)
    if grouping:
        index = pd.MultiIndex.from_product([groups.names, index])
    else:
        design = design.droplevel(["strata", "group"])
    tests = feature_table(tested.columns[..., chosen], index, alpha)
    blind_only = None
    if strata == "guarded":
        hits = feature_table(designs.outcome_blind.columns[..., chosen], index, alpha)
        blind_only = hits[(hits["q"] < alpha) & ~(tests["q"] < alpha)]
    differs = pd.DataFrame(
        {"p": tested.differs[chosen], "q": q_values(tested.differs[chosen])},
        comparison.features[chosen],
    )
    answered = ~np.isnan(tested.columns[P]).all(axis=1)
    used = [s for s in next(iter(tested.slots.values())) if not s.excluded and answered[s.group]]
    arms = {
        subject: case
        for s in used
        for subject, case in zip(s.design.subjects, s.design.case, strict=True)
    }
    return DifferentialAbundance(
        features=tests,
        n_studies=len({slot.study for slot in used}),
        n_cases=int(sum(arms.values())),
        n_controls=int(len(arms) - sum(arms.values())),
        naive=_naive(data, cases, groups, index, chosen, settings),
        design=design,
        left_out=comparison.left_out,
        why_missing=None if tests["p"].notna().any() else why_untestable(design, min_subjects),
        strata=strata,
        heterogeneity=differs if grouping else None,
        blind_only=blind_only,
        refit_ari=None if strata in (None, "as_given") else tested.refit_ari,
        comparison=comparison,
        grouping=grouping,
        arguments=arguments,
    )


def as_grouping(within: Within, data: Dataset) -> Grouping | None:
    """Whatever `within` was given as, in one form."""
    if within is None or isinstance(within, Grouping):
        return within
    if isinstance(within, Ecotypes):
        return within.grouping
    with under("within"):
        labels = combined(data.metadata, within) if isinstance(within, str) else within
    return Grouping(labels.dropna().astype(str))


def in_groups(
    data: Dataset, cases: pd.Series, grouping: Grouping | None
) -> tuple[Dataset, pd.Series]:
    """Keep the samples that have a group."""
    if grouping is None:
        return data, cases
    labelled = data.table.index.isin(grouping.labels.index)
    if not labelled.any():
        raise InputError("none of the samples compared has a group", key=("within",))
    return data.keep(labelled, "no group"), cases[labelled]


def _strata(strata: str | None, grouping: Grouping | None, data: Dataset) -> str | None:
    if grouping is None:
        if strata:
            raise InputError("`strata` has no effect without `within`", key=("strata",))
        return None
    same_axis = grouping.table is not None and match_features(
        data.table.columns, grouping.table.columns
    )
    strata = strata or ("guarded" if same_axis else "as_given")
    require_choice("strata", strata, STRATA)
    if strata != "as_given" and grouping.table is None:
        raise InputError(f'"{strata}" refits the groups, so they must be ecotypes', key=("strata",))
    if strata == "held_out" and not same_axis:
        raise InputError("the groups were not built from these features", key=("strata",))
    return strata


def _chosen(names: Sequence[str] | None, features: pd.Index) -> np.ndarray:
    for name in names or ():
        if name not in features:
            raise InputError(unknown("feature", name, features), key=("features",))
    return np.ones(len(features), bool) if names is None else features.isin(names)


def _naive(
    data: Dataset,
    cases: pd.Series,
    groups: Grouping,
    index: pd.Index,
    chosen: np.ndarray,
    settings: Settings,
) -> Naive:
    comparison = as_comparison(data, cases, settings).pooled()
    columns = Designs(comparison, groups).as_given.columns[: P + 1, :, chosen]
    return Naive(feature_table(columns, index, settings.alpha), arm_sizes(data, cases), comparison)
