"""The pipeline that each training set fits: standardise, select, tune and classify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from reaudit.errors import InputError, require_choice
from reaudit.methods.prediction.logistic import INNER_FOLDS, Ridge

MODELS = ("logistic", "random_forest")


@dataclass(frozen=True)
class Model:
    """`sizes` lists the numbers of features to choose from, and is empty to keep them all."""

    estimator: str | BaseEstimator
    sizes: Sequence[int]
    grid: Mapping[str, Sequence[Any]]
    n_classes: int
    seed: int

    def __post_init__(self) -> None:
        if isinstance(self.estimator, str):
            require_choice("model", self.estimator, MODELS)
            if self.grid:
                raise InputError("`grid` needs an estimator of your own as `model`", key=("grid",))
        elif not hasattr(self.estimator, "fit") or not is_classifier(self.estimator):
            raise InputError("`model` must be a name or a scikit-learn classifier", key=("model",))

    def fit(self, values: np.ndarray, labels: np.ndarray) -> Pipeline:
        """Tune and fit on these rows alone."""
        if self.estimator == "logistic":
            everyone = np.ones((1, len(labels)), bool)
            ridge = self._ridge(values, values[:0])
            [size], [c] = self._tuned(ridge, labels[None], everyone)
            model = LogisticRegression(C=c, tol=1e-6, max_iter=1000)
            model = OneVsRestClassifier(model) if self.n_classes > 2 else model
            return self._pipeline(model, size).fit(values, labels)
        pipeline = self._pipeline(self._seeded(), max(self.sizes, default=0))
        grid = {f"model__{name}": options for name, options in self.grid.items()}
        grid |= {"select__k": self.sizes} if len(self.sizes) > 1 else {}
        if not grid or np.unique(labels, return_counts=True)[1].min() < INNER_FOLDS:
            return pipeline.fit(values, labels)
        scoring = "neg_log_loss" if hasattr(pipeline, "predict_proba") else "balanced_accuracy"
        inner = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=self.seed)
        search = GridSearchCV(
            pipeline, grid, scoring=scoring, cv=inner, n_jobs=1, error_score="raise"
        )
        return search.fit(values, labels).best_estimator_

    def scores(self, pipeline: Pipeline, values: np.ndarray) -> np.ndarray:
        """Rows × classes; the highest is the prediction."""
        if hasattr(pipeline, "predict_proba"):
            known = pipeline.predict_proba(values)
        else:
            known = pipeline.decision_function(values)
            known = np.column_stack([-known, known]) if known.ndim == 1 else known
        scores = np.full((len(values), self.n_classes), min(known.min(), 0.0))
        scores[:, pipeline.classes_] = known
        return scores

    def refitted_scores(
        self, values: np.ndarray, labels: np.ndarray, training: np.ndarray, held: np.ndarray
    ) -> np.ndarray:
        """Scores of the rows `held`, selecting, tuning and fitting anew for each row of `labels`."""
        if self.estimator == "logistic":
            ridge = self._ridge(values, held)
            return ridge.predict(labels, training, *self._tuned(ridge, labels, training))
        scores = np.zeros((len(labels), len(held), self.n_classes))
        for draw, (own, rows) in enumerate(zip(labels, training, strict=True)):
            # A shuffle can leave one class to train on; every score then ties.
            if len(np.unique(own[rows])) > 1:
                scores[draw] = self.scores(self.fit(values[rows], own[rows]), held)
        return scores

    def _ridge(self, values: np.ndarray, held: np.ndarray) -> Ridge:
        standard = StandardScaler().fit(values).transform(np.vstack([values, held]))
        return Ridge(standard, len(values), self.n_classes)

    def _tuned(
        self, ridge: Ridge, labels: np.ndarray, training: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        priority = np.random.default_rng(self.seed).permutation(ridge.n_training)
        return ridge.tune(labels, training, self.sizes or [ridge.values.shape[1]], priority)

    def _seeded(self) -> BaseEstimator:
        if isinstance(self.estimator, str):
            return RandomForestClassifier(random_state=self.seed, n_jobs=1)
        estimator = clone(self.estimator)
        params = estimator.get_params()
        unset = [k for k, value in params.items() if k.endswith("random_state") and value is None]
        return estimator.set_params(**dict.fromkeys(unset, self.seed))

    def _pipeline(self, model: BaseEstimator, size: int) -> Pipeline:
        select = SelectKBest(explained, k=int(size)) if self.sizes else "passthrough"
        return Pipeline([("standardise", StandardScaler()), ("select", select), ("model", model)])


def explained(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each feature's share of variance between classes. Unlike F, it is 0 for a constant."""
    members = (labels == np.unique(labels)[:, None]).astype(float)
    centred = values - values.mean(axis=0)
    between = ((members @ centred) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    return between / np.maximum(
        (centred**2).sum(axis=0), 1e-9 * np.mean(values**2, axis=0) + 1e-300
    )


def kept(pipeline: Pipeline) -> np.ndarray:
    """Which features a fitted pipeline uses."""
    if pipeline["select"] == "passthrough":
        return np.ones(pipeline.n_features_in_, bool)
    return pipeline["select"].get_support()


def penalty(pipeline: Pipeline) -> float | None:
    """The C of a fitted pipeline's model, if it has one."""
    model = pipeline["model"]
    return getattr(model.estimator if isinstance(model, OneVsRestClassifier) else model, "C", None)
