"""Why a feature that is zero in every sample differs between the arms once it is transformed.

CLR gives it minus the log of the sample's geometric mean, which may well follow the phenotype: no
label has leaked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.design.adjustment import Adjustment
from reaudit.methods.design.alignment import Columns, align, with_abundances
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.outcome import outcome_of
from reaudit.methods.parameters import Alpha, checked
from reaudit.methods.prediction.scaling import ScaledTable, matched, require_comparison
from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.inference import q_values, ratio
from reaudit.methods.stats.model import Fit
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
    family: TestFamily = field(repr=False)
    design: Design = field(repr=False)


@checked
def empty_features(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
    change: Mapping[str, Selector] | None = None,
    covariates: str | Sequence[str] = (),
    transformed: pd.DataFrame | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
    alpha: Alpha = 0.05,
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
    data = with_abundances(align(table, metadata, subject, study, block, categorical, numeric))
    if transformed is not None:
        data = data.keep(data.table.index.isin(transformed.dropna().index), "not transformed")
        if data.table.index.empty:
            raise InputError("it has no complete sample of the raw table", key=("transformed",))
    design = design_of(
        data, outcome_of(data, case, control, outcome, reference), covariates, change
    )
    design.refuse("empty_features", "categorical")
    require_comparison(design)
    used = ScaledTable(design, "clr")
    raw, names = used.values, used.features
    if transformed is None:
        if raw.any(axis=0).all():
            raw, names = np.pad(raw, ((0, 0), (0, 1))), pd.Index([*names, PROBE], name="feature")
        empty = ~raw.any(axis=0)
        family = _tested(design, clr(raw)[:, empty], names[empty], alpha)
        # The transform is this function's own, so there is nothing to trace.
        return EmptyFeatures(
            family.table.assign(cause="sample-wise", geometric_r2=1.0), family, design
        )

    match = matched(names, transformed.columns)
    after = transformed.loc[design.samples, list(match.values())].to_numpy(dtype=float)
    columns = names.get_indexer(list(match))
    empty = ~raw[:, columns].any(axis=0)
    if not empty.any():
        raise AnalysisError(
            "no feature of the transformed table is zero throughout the raw one. Add an empty feature "
            "before your pipeline, and keep `min_prevalence` off the raw dataset"
        )
    values = after[:, empty]
    family = _tested(design, values, names[columns[empty]], alpha)
    zeros = raw[:, columns] == 0
    tied = _zeros_tie(zeros, after)
    in_step = tied or _zeros_in_step(zeros, after, design.study)
    causes = _causes(design, raw, values, alpha, tied=tied, in_step=in_step)
    return EmptyFeatures(family.table.assign(**causes), family, design)


def _tested(design: Design, values: np.ndarray, names: pd.Index, alpha: float) -> TestFamily:
    fit = design.model.fit(design.unit_values(values))
    if np.isnan(fit.df).all():
        raise AnalysisError(f"{design.n_subjects} subjects are too few for this model")
    low, high = fit.interval
    tests = {"effect": fit.effect, "ci_low": low, "ci_high": high, "p": _p(fit)}
    return TestFamily(pd.DataFrame(tests, names), alpha)


def _causes(
    design: Design, raw: np.ndarray, values: np.ndarray, alpha: float, *, tied: bool, in_step: bool
) -> dict[str, np.ndarray]:
    study, varies = design.study, np.ptp(values, axis=0) > 1e-9
    centre = _log_geometric_mean(raw, values[:, varies], study)
    overall = _unexplained(values, centre, np.zeros_like(study))
    by_study = _unexplained(values, centre, study)

    summaries = np.column_stack([centre, np.log(raw.sum(axis=1)), (raw > 0).mean(axis=1)])
    summaries, means = design.unit_values(summaries), design.unit_values(values)
    model = replace(design.model, covariates=np.hstack([design.unit_covariates, summaries]))
    p, share = np.full((2, values.shape[1]), np.nan)
    if model.estimable and not np.isnan((fit := model.fit(means)).df).all():
        p = np.where(by_study < _EXACT, 1, _p(fit))
        left = np.sum(Adjustment(design, summaries).residuals(means) ** 2, axis=0)
        share = ratio(fit.effect**2 * np.sum(model.residual_exposure**2), left, otherwise=0)
    # Where all of a sample's zeros move together, an unknown sample-wise transform is the likelier
    # reason for a leftover association, unless the label explains nearly all that is left.
    leaked = (q_values(p) < alpha) & (not in_step or share > _MOSTLY)
    cause = np.select(
        [~varies, overall < _EXACT, by_study < _EXACT, leaked],
        ["constant", "sample-wise", "other samples", "labels"],
        "sample-wise" if tied else "other samples" if in_step else "unexplained",
    )
    return {"cause": cause, "geometric_r2": np.where(varies, 1 - overall, np.nan), "p_labels": p}


def _p(fit: Fit) -> np.ndarray:
    """A transform can leave no spread at all within the arms, and then any difference is certain."""
    return np.where(fit.se > 0, fit.p, np.abs(fit.effect) <= 1e-9)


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
