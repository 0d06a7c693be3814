"""Why a feature that is zero in every sample differs between the arms once it is transformed.

CLR gives it minus the log of the sample's geometric mean, which may well follow the phenotype: no
label has leaked.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.abundance.cells import Cell, pool
from reaudit.methods.abundance.tables import feature_table
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.prediction.cohort import ONE_CLASS_EACH, Cohort, cohort_of, matched
from reaudit.methods.stats.inference import interval, q_values, ratio, two_sided_p
from reaudit.methods.stats.transforms import clr, proportions

PROBE = "(added empty feature)"
# What is left of a feature's variance when a fit is exact but for the rounding in a file.
_EXACT = 1e-4
_MOSTLY, _PROBES = 0.9, 5
_WITNESSES, _FEWEST_ZEROS, _IN_STEP = 30, 3, 0.999


@dataclass(frozen=True)
class EmptyFeatures:
    """Per empty feature: its difference between the arms after the transform, and the `cause`.

    The cause is "sample-wise", "other samples", "labels", "unexplained", or "constant" where the
    feature still does not vary. `p_labels` tests whether the label predicts the feature beyond what
    the sample's own raw values do.
    """

    features: pd.DataFrame
    cohort: Cohort = field(repr=False)


def empty_features(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector,
    control: Selector,
    transformed: pd.DataFrame | None = None,
    subject: Columns = None,
    study: Columns = None,
    alpha: float = 0.05,
) -> EmptyFeatures:
    """Find the features that are zero throughout the raw `table`, and trace what they hold afterwards.

    `transformed` is the table after your own pipeline. Without it the transform is CLR, and an empty
    feature is added if there is none.

    Examples:
        >>> from reaudit.methods.simulators.sparse_counts import simulate_sparse_counts
        >>> data = simulate_sparse_counts()
        >>> arms = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
        >>> empty_features(data.table, data.metadata, **arms).features.iloc[0][["call", "cause"]].tolist()
        ['up', 'sample-wise']
    """
    data = align(table, metadata, subject, study)
    if transformed is not None:
        data = data.keep(data.table.index.isin(transformed.dropna().index), "not transformed")
        if data.table.index.empty:
            raise InputError("it has no complete sample of the raw table", key=("transformed",))
    cohort = cohort_of(data, case, control, scale="clr")
    raw, names = cohort.values, cohort.features
    if transformed is None:
        if raw.any(axis=0).all():
            raw, names = np.pad(raw, ((0, 0), (0, 1))), pd.Index([*names, PROBE], name="feature")
        empty = ~raw.any(axis=0)
        features = _tested(cohort, clr(raw)[:, empty], names[empty], alpha)
        # The transform is this function's own, so there is nothing to trace.
        return EmptyFeatures(features.assign(cause="sample-wise", geometric_r2=1.0), cohort)

    match = matched(names, transformed.columns)
    after = transformed.loc[cohort.data.table.index, list(match.values())].to_numpy(dtype=float)
    columns = names.get_indexer(list(match))
    empty = ~raw[:, columns].any(axis=0)
    if not empty.any():
        raise AnalysisError(
            "no feature of the transformed table is zero throughout the raw one. Add an empty feature "
            "before your pipeline, and keep `min_prevalence` off the raw dataset"
        )
    values = after[:, empty]
    features = _tested(cohort, values, names[columns[empty]], alpha)
    zeros = raw[:, columns] == 0
    tied = _zeros_tie(zeros, after)
    in_step = tied or _zeros_in_step(zeros, after, cohort.study[cohort.subject])
    causes = _causes(cohort, raw, values, alpha, tied=tied, in_step=in_step)
    return EmptyFeatures(features.assign(**causes), cohort)


def _tested(cohort: Cohort, values: np.ndarray, names: pd.Index, alpha: float) -> pd.DataFrame:
    cells = cohort.cells(cohort.means(values))
    if not cells:
        raise AnalysisError(
            "no study has 2 subjects in both arms" if cohort.mixed.any() else ONE_CLASS_EACH
        )
    pooled = pool(cells)
    tests = [pooled.effect, *interval(pooled.effect, pooled.se, pooled.df), _p(cells)]
    return feature_table(np.array(tests), names, alpha)


def _causes(
    cohort: Cohort, raw: np.ndarray, values: np.ndarray, alpha: float, *, tied: bool, in_step: bool
) -> dict[str, np.ndarray]:
    study, varies = cohort.study[cohort.subject], np.ptp(values, axis=0) > 1e-9
    centre = _log_geometric_mean(raw, values[:, varies], study)
    overall = _unexplained(values, centre, np.zeros_like(study))
    by_study = _unexplained(values, centre, study)

    summaries = cohort.means(
        np.column_stack([centre, np.log(raw.sum(axis=1)), (raw > 0).mean(axis=1)])
    )
    cells = [
        replace(c, covariates=summaries[c.subjects]) for c in cohort.cells(cohort.means(values))
    ]
    p, share = np.full((2, values.shape[1]), np.nan)
    if cells := [cell for cell in cells if cell.estimable]:
        p = np.where(by_study < _EXACT, 1, _p(cells))
        before, after = (
            sum(np.sum(part**2, axis=0) for part in parts)
            for parts in zip(*((cell.adjusted, cell.residuals) for cell in cells), strict=True)
        )
        share = 1 - ratio(np.asarray(after), np.asarray(before), otherwise=1)
    # Where all of a sample's zeros move together, an unknown sample-wise transform is the likelier
    # reason for a leftover association, unless the label explains nearly all that is left.
    leaked = (q_values(p) < alpha) & (not in_step or share > _MOSTLY)
    cause = np.select(
        [~varies, overall < _EXACT, by_study < _EXACT, leaked],
        ["constant", "sample-wise", "other samples", "labels"],
        "sample-wise" if tied else "other samples" if in_step else "unexplained",
    )
    return {"cause": cause, "geometric_r2": np.where(varies, 1 - overall, np.nan), "p_labels": p}


def _p(cells: list[Cell]) -> np.ndarray:
    pooled = pool(cells)
    certain = np.where(np.abs(pooled.effect) > 1e-9, np.inf, 0)
    t = np.where(pooled.se > 0, ratio(pooled.effect, pooled.se), certain)
    return two_sided_p(t, pooled.df)


def _zeros_tie(zeros: np.ndarray, after: np.ndarray) -> bool:
    """Whether each sample's zeros, in features that are present elsewhere too, share one value."""
    spread = np.ma.masked_where(~zeros, after).ptp(axis=1).max()
    return bool((zeros & ~zeros.all(axis=0)).any() and spread <= _EXACT * np.ptp(after))


def _zeros_in_step(zeros: np.ndarray, after: np.ndarray, study: np.ndarray) -> bool:
    """Whether other features' zeros keep the order of an empty one's, within each study.

    They do after a sample-wise transform and any rescaling of features that is blind to the label.
    """
    empty = zeros.sum(axis=0) == len(zeros)
    probe, agreement = after[:, empty][:, after[:, empty].std(axis=0).argmax()], []
    for column in np.argsort(-zeros.sum(axis=0) * ~empty, kind="stable")[:_WITNESSES]:
        for rows in (zeros[:, column] & (study == own) for own in np.unique(study)):
            pair = np.array([probe[rows], after[rows, column]])
            if not empty[column] and rows.sum() >= _FEWEST_ZEROS and np.ptp(pair, axis=1).all():
                agreement.append(np.corrcoef(stats.rankdata(pair, axis=1))[0, 1])
    return bool(agreement and np.mean(agreement) > _IN_STEP)


def _log_geometric_mean(raw: np.ndarray, values: np.ndarray, study: np.ndarray) -> np.ndarray:
    """Each sample's, on counts or proportions, with the pseudocount that fits `values` best."""

    def best(form: np.ndarray) -> tuple[float, np.ndarray]:
        rows, present = np.nonzero(form)[0], form[form > 0]

        def centre(log_pseudocount: float) -> np.ndarray:
            return np.bincount(rows, np.log1p(present / np.exp(log_pseudocount))) / raw.shape[1]

        found = optimize.minimize_scalar(
            lambda guess: _unexplained(values[:, :_PROBES], centre(guess), study).sum(),
            bounds=(np.log(present.min()) - 12, np.log(np.median(present)) + 3),
            options={"xatol": 1e-3},
        )
        return found.fun, centre(found.x)

    return min(map(best, (raw, proportions(raw))), key=lambda fit: fit[0])[1]


def _unexplained(values: np.ndarray, predictor: np.ndarray, study: np.ndarray) -> np.ndarray:
    """The share of each column's variance within studies that a line per study leaves."""
    left, total = np.zeros((2, values.shape[1]))
    for rows in (study == own for own in np.unique(study)):
        x, y = (part[rows] - part[rows].mean(axis=0) for part in (predictor[:, None], values))
        left += np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2, axis=0)
        total += np.sum(y**2, axis=0)
    return ratio(left, np.where(total > 1e-18, total, 0), otherwise=0)
