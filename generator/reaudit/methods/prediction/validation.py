"""Cross-validate a classifier so that nothing about a held-out subject reaches its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError, listed, require_choice
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.prediction import panel
from reaudit.methods.prediction.cohort import (
    ONE_CLASS_EACH,
    Cohort,
    Scale,
    cohort_of,
    matched,
    positions,
)
from reaudit.methods.prediction.label_rules import label_rule
from reaudit.methods.prediction.models import Model, kept, penalty
from reaudit.methods.prediction.scores import Performance, auc, by_fold, by_study, performance
from reaudit.methods.prediction.splits import rebalanced, stratified_folds
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.inference import shuffled

SCHEMES = ("kfold", "leave_one_study_out", "leave_one_out")
MOST_LEFT_OUT_SINGLY = 500
FEWEST_TO_TRAIN = 3
_FOLDS, _FEWEST_PERMUTATIONS, _VALIDATION_DRAWS = 5, 19, 999


@dataclass(frozen=True)
class Fold:
    """What one training set fitted, and how it scored the subjects that were held out.

    `scores` is draws × held-out subjects × classes, with the true labels as the first draw.
    """

    scale: Scale
    pipeline: Pipeline
    class_counts: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Naive:
    """Scaled, selected and tuned on everything, then split by sample and pooled over studies."""

    auc: float
    accuracy: float
    baseline: float
    label_mean_auc: float


@dataclass(frozen=True)
class Validation(Performance):
    """One model, fitted to all of the discovery cohort, on the subjects of another."""

    n_subjects: int = 0
    n_matched: int = 0
    cohort: Cohort | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Classifier(Performance):
    """Held-out performance. `why_missing` explains any sound value that is NaN."""

    naive: Naive
    label_rule: str | None
    label_mean_auc: float = np.nan
    folds: pd.DataFrame | None = None
    studies: pd.DataFrame | None = None
    features: pd.DataFrame | None = None
    panel: Mapping[str, float | None] = field(default_factory=dict)
    why_missing: str | None = None
    fitted: Sequence[Fold] = field(default=(), repr=False)
    cohort: Cohort = field(repr=False)
    model: Model = field(repr=False)
    predictors: pd.Index = field(repr=False)
    outcome: Mapping[str, Any] = field(repr=False)

    def validate(
        self,
        table: pd.DataFrame,
        metadata: pd.DataFrame,
        *,
        subject: Columns = None,
        study: Columns = None,
        block: Columns = None,
        aliases: Mapping[str, str] | None = None,
    ) -> Validation:
        """Refit on the features that both tables hold, and predict the other table's subjects."""
        ours, data = self.cohort, _aligned(table, metadata, subject, study, block)
        names = matched(ours.features, data.table.columns, aliases)
        columns = np.flatnonzero(pd.Index(list(names)).isin(self.predictors))
        if 2 * len(columns) < len(self.predictors):
            raise InputError(
                f"only {len(columns)} of the {len(self.predictors)} predictors are in the validation "
                f"table, which lacks {listed(self.predictors.difference(list(names)), 5)}; "
                "match the names with `aliases`, or filter rare features"
            )
        data = replace(data, table=data.table[list(names.values())])
        theirs = cohort_of(data, **self.outcome, scale=ours.scale)
        if len(new := theirs.classes.difference(ours.classes)):
            raise InputError(f"the model has never seen the classes {listed(new)}")
        values = ours.values[:, ours.features.get_indexer(list(names))]
        scale = Scale(ours.scale).fit(values)
        model = replace(self.model, sizes=sorted({min(k, len(columns)) for k in self.model.sizes}))
        pipeline = model.fit(ours.means(scale.transform(values)[:, columns]), ours.label)
        scores = model.scores(pipeline, theirs.means(scale.transform(theirs.values)[:, columns]))
        label = ours.classes.get_indexer(theirs.classes)[theirs.label]
        labels = _with_shuffles(label, theirs, _VALIDATION_DRAWS, model.seed)
        judged = performance(
            np.broadcast_to(scores, (len(labels), *scores.shape)), labels, theirs.study
        )
        return Validation(
            **vars(judged), n_subjects=len(label), n_matched=len(columns), cohort=theirs
        )


def classifier(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    label: str | pd.Series | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    model: str | BaseEstimator = "logistic",
    grid: Mapping[str, Sequence[Any]] | None = None,
    select: int | Sequence[int] | None = None,
    features: Sequence[str] | None = None,
    scale: str | None = None,
    cv: str = "kfold",
    folds: int | None = None,
    permutations: int = 99,
    seed: int = 0,
) -> Classifier:
    """Estimate how well a table predicts the class of new subjects.

    Size factors, standardisation, selection and tuning are fitted inside each training set. The AUC
    compares subjects of the same study, and the null repeats everything on labels shuffled within
    study.

    Args:
        table: Samples × features.
        metadata: Indexed by sample.
        case, control: Selectors for two classes; or
        label: a metadata column, or a Series by sample, with two classes or more.
        subject, study: Metadata columns.
        block: Metadata columns for subjects that share a site, and so are held out together.
        model: "logistic" (ridge, with C tuned), "random_forest", or any scikit-learn classifier.
        grid: Parameters of your own classifier to tune, as for `GridSearchCV`.
        select: Keep this many features, by their F statistic. A list is tuned.
        features: Predict from these alone.
        scale: "median_ratio", "clr" or "none"; by default the first, unless the table is signed or
            binary.
        cv: "kfold", "leave_one_study_out" or "leave_one_out".
        folds: For "kfold"; by default 5.
        permutations: Shuffles for the null, which also sets the width of the interval.
        seed: Seeds folds, shuffles and the model.

    Examples:
        >>> from reaudit.methods.simulators.predictors import simulate_predictors
        >>> noise = simulate_predictors(features=2000)
        >>> found = classifier(noise.table, noise.metadata, label="diagnosis", select=20)
        >>> bool(found.ci_low < 0.5 < found.ci_high), bool(found.naive.auc > 0.8)
        (True, True)
    """
    require_choice("cv", cv, SCHEMES)
    if folds is not None and (cv != "kfold" or folds < 2):
        raise InputError("`folds` needs `cv: kfold`, and must be at least 2", key=("folds",))
    if permutations < _FEWEST_PERMUTATIONS:
        raise InputError(f"give at least {_FEWEST_PERMUTATIONS}", key=("permutations",))
    outcome: dict[str, Any] = {"case": case, "control": control, "label": label}
    cohort = cohort_of(_aligned(table, metadata, subject, study, block), **outcome, scale=scale)
    columns = positions(features, cohort.features)
    learner = Model(model, _sizes(select, len(columns)), grid or {}, len(cohort.classes), seed)
    assigned, names = _assigned(cohort, cv, folds or _FOLDS, seed)
    always: dict[str, Any] = {
        "cohort": cohort,
        "model": learner,
        "predictors": cohort.features[columns],
        "outcome": outcome,
        "label_rule": label_rule(cohort, columns),
    }
    naive = partial(
        _naive, cohort, columns, learner, None if cv == "leave_one_out" else folds or _FOLDS
    )
    if not cohort.mixed.any():
        return Classifier(**always, naive=naive(), why_missing=ONE_CLASS_EACH)

    labels = _with_shuffles(cohort.label, cohort, permutations, seed)
    _require_training(cohort, assigned, names, cv)
    fit = partial(fit_fold, cohort, columns, learner, labels, assigned)
    fitted = repeat(fit, range(len(names)), "folds")
    scores = np.empty((*labels.shape, len(cohort.classes)))
    for code, fold in enumerate(fitted):
        scores[:, assigned == code] = fold.scores
    shares = np.array([fold.class_counts / fold.class_counts.sum() for fold in fitted])
    studies = by_study(scores, labels, cohort.study, cohort.studies)
    chosen = [kept(fold.pipeline) for fold in fitted]
    markers = panel.feature_table(cohort, columns, chosen)
    across = cv == "leave_one_study_out"
    return Classifier(
        **vars(performance(scores, labels, cohort.study, knows_study=not across)),
        **always,
        naive=naive(),
        label_mean_auc=auc(shares[assigned][None], labels[:1], cohort.study)[0][0],
        folds=by_fold(scores, labels, cohort.study, assigned, names).assign(
            n_training=[fold.class_counts.sum() for fold in fitted],
            n_features=[used.sum() for used in chosen],
            c=[penalty(fold.pipeline) for fold in fitted],
        ),
        studies=studies,
        features=markers,
        panel=panel.checklist(cohort, studies, markers, across_studies=across),
        fitted=fitted,
    )


def fit_fold(
    cohort: Cohort,
    columns: np.ndarray,
    model: Model,
    labels: np.ndarray,
    assigned: np.ndarray,
    code: int,
) -> Fold:
    """Fit everything without the fold `code`, for the true labels and for each shuffle."""
    held = assigned == code
    training = _training(labels, cohort.study, assigned, code, model.seed)
    scale = Scale(cohort.scale).fit(cohort.values[~held[cohort.subject]])
    means = cohort.means(scale.transform(cohort.values)[:, columns])
    own = labels[0, training[0]]
    pipeline = model.fit(means[training[0]], own)
    null = model.refitted_scores(means[~held], labels[1:, ~held], training[1:, ~held], means[held])
    scores = np.concatenate([model.scores(pipeline, means[held])[None], null])
    return Fold(scale, pipeline, np.bincount(own, minlength=model.n_classes), scores)


def _aligned(
    table: pd.DataFrame, metadata: pd.DataFrame, subject: Columns, study: Columns, block: Columns
) -> Dataset:
    columns = (block,) if isinstance(block, str) else tuple(block or ())
    return replace(align(table, metadata, subject, study), block=columns)


def _training(
    labels: np.ndarray, study: np.ndarray, assigned: np.ndarray, code: int, seed: int
) -> np.ndarray:
    priority = np.random.default_rng([seed, 2, code]).permutation(len(study))
    return rebalanced(labels, study, assigned, code, priority)


def _with_shuffles(label: np.ndarray, cohort: Cohort, draws: int, seed: int) -> np.ndarray:
    """The labels, and then their shuffles. A block of one class moves whole; a mixed one stays put."""
    rng, block = np.random.default_rng([seed, 1]), cohort.block
    first = np.unique(block, return_index=True)[1]
    mixed = np.isin(block, block[label != label[first][block]])
    strata = np.where(mixed[first], -1, cohort.study[first])
    rows = shuffled(label[first], strata, draws, rng)[:, block]
    rows[:, mixed] = shuffled(label[mixed], block[mixed], draws, rng)
    return np.vstack([label, rows])


def _sizes(select: int | Sequence[int] | None, available: int) -> list[int]:
    sizes = [] if select is None else sorted(set(np.atleast_1d(select).tolist()))
    if sizes and not 1 <= sizes[0] <= sizes[-1] <= available:
        raise InputError(
            f"`select` must be from 1 to the {available:,} features, not {select}", key=("select",)
        )
    return sizes


def _assigned(cohort: Cohort, cv: str, folds: int, seed: int) -> tuple[np.ndarray, pd.Index]:
    """Each subject's fold, and the folds' names."""
    first = np.unique(cohort.block, return_index=True)[1]
    sizes, n = cohort.counts.sum(axis=0), len(first)
    fewest = max(FEWEST_TO_TRAIN + 1, folds if cv == "kfold" else 0)
    if sizes.min() < fewest:
        raise AnalysisError(
            f'the class "{cohort.classes[sizes.argmin()]}" has {sizes.min()} subjects, but {cv} needs '
            f"{fewest} in every class. Leave it out with `where`, or merge it with another"
        )
    if cv == "leave_one_study_out":
        if len(cohort.studies) < 2:
            raise InputError(
                "leave_one_study_out needs at least 2 studies; set `study` on the dataset",
                key=("cv",),
            )
        if (cohort.study != cohort.study[first][cohort.block]).any():
            raise InputError(
                "a block spans studies, so it would be on both sides of a split; use kfold, or add "
                "the study column to `block`",
                key=("cv",),
            )
        return cohort.study, cohort.studies.rename("fold")
    if n < folds:
        raise AnalysisError(f"{folds} folds need {folds} blocks, but there are {n}")
    if cv == "leave_one_out" and len(cohort.values) > MOST_LEFT_OUT_SINGLY:
        raise InputError(
            f"leave_one_out takes up to {MOST_LEFT_OUT_SINGLY} samples, not {len(cohort.values):,}; "
            "use kfold",
            key=("cv",),
        )
    # Shuffled, so that a fold's number does not say whom it holds.
    priority = np.random.default_rng(seed).permutation(n)
    if cv == "leave_one_out":
        return priority[cohort.block], pd.RangeIndex(1, n + 1, name="fold")
    strata = (cohort.label * len(cohort.studies) + cohort.study)[first]
    return stratified_folds(strata, folds, priority)[cohort.block], pd.RangeIndex(
        1, folds + 1, name="fold"
    )


def _require_training(cohort: Cohort, assigned: np.ndarray, names: pd.Index, cv: str) -> None:
    for code, name in enumerate(names):
        training = _training(cohort.label[None], cohort.study, assigned, code, 0)[0]
        counts = np.bincount(cohort.label[training], minlength=len(cohort.classes))
        if counts.min() < FEWEST_TO_TRAIN:
            repair = "Use kfold, or add a study" if cv == "leave_one_study_out" else "Add subjects"
            raise AnalysisError(
                f'without the fold "{name}", the class "{cohort.classes[counts.argmin()]}" has '
                f"{counts.min()} subjects to train on, and needs {FEWEST_TO_TRAIN}. {repair}"
            )


def _naive(cohort: Cohort, columns: np.ndarray, model: Model, folds: int | None) -> Naive:
    """With no `folds`, each sample is left out in turn."""
    values, label = cohort.scaled[:, columns], cohort.label[cohort.subject]
    whole = model.fit(values, label)
    values, n = whole[:-1].transform(values), len(label)
    priority = np.random.default_rng(model.seed).permutation(n)
    assigned = stratified_folds(label, folds, priority) if folds else priority
    scores, shares = np.empty((2, 1, n, model.n_classes))
    for held in (assigned == code for code in np.unique(assigned)):
        fitted = clone(whole["model"]).fit(values[~held], label[~held])
        scores[0, held] = model.scores(fitted, values[held])
        shares[0, held] = np.bincount(label[~held], minlength=model.n_classes) / (~held).sum()
    return Naive(
        auc=auc(scores, label[None], np.zeros(n))[0][0],
        accuracy=np.mean(scores[0].argmax(axis=1) == label),
        baseline=np.bincount(label).max() / n,
        label_mean_auc=auc(shares, label[None], np.zeros(n))[0][0],
    )
