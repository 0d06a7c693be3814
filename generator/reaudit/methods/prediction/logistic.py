"""Ridge logistic regression for many labellings of one table at once.

Tuning and the permutation null refit one table thousands of times. Here those fits share one
eigendecomposition and advance together as matrix products. They minimise the objective of
scikit-learn's `LogisticRegression`, one class against the rest.

`labels` and `training` are draws × subjects, and scores are draws × subjects × classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reaudit.methods.prediction.scaling import batches_of
from reaudit.methods.prediction.splits import stratified_folds
from reaudit.methods.stats.inference import ratio

C_GRID = (0.001, 0.01, 0.1, 1.0)
INNER_FOLDS = 3
_BUDGET = 1_000_000
_TOLERANCE, _MOST_STEPS, _LONGEST_STEP = 1e-6, 200, 8.0


@dataclass(frozen=True)
class Ridge:
    """Standardised training rows, then any rows to predict, with `n_classes` to tell apart."""

    values: np.ndarray
    n_training: int
    n_classes: int

    def tune(
        self, labels: np.ndarray, training: np.ndarray, sizes: Sequence[int], priority: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Per draw, the number of features and the C with the least log loss in inner folds."""
        inner = stratified_folds(np.where(training, labels, self.n_classes), INNER_FOLDS, priority)
        tested = np.concatenate([training & (inner == fold) for fold in range(INNER_FOLDS)])
        labels, training = (np.tile(rows, (INNER_FOLDS, 1)) for rows in (labels, training))
        losses = np.empty((len(labels), len(sizes), len(C_GRID)))
        for i, size in enumerate(sizes):
            for rows, fits in self._fits(labels, training & ~tested, size):
                for j, c in enumerate(C_GRID):
                    scores = fits.solve(np.full(rows.stop - rows.start, c))
                    own = np.take_along_axis(scores, labels[rows, :, None], axis=2)[..., 0]
                    losses[rows, i, j] = -(np.log(own + 1e-15) * tested[rows]).sum(axis=1)
        total = losses.reshape(INNER_FOLDS, -1, len(sizes) * len(C_GRID)).sum(axis=0)
        best_size, best_c = np.divmod(total.round(6).argmin(axis=1), len(C_GRID))
        return np.array(sizes)[best_size], np.array(C_GRID)[best_c]

    def predict(
        self, labels: np.ndarray, training: np.ndarray, sizes: np.ndarray, c: np.ndarray
    ) -> np.ndarray:
        """Scores of the rows to predict, with each draw's own number of features and C."""
        scores = np.empty((len(labels), len(self.values) - self.n_training, self.n_classes))
        for size in np.unique(sizes):
            draws = np.flatnonzero(sizes == size)
            for rows, fits in self._fits(labels[draws], training[draws], size):
                fits.solve(c[draws[rows]])
                scores[draws[rows]] = fits.held_out()
        return scores

    def _fits(
        self, labels: np.ndarray, training: np.ndarray, size: int
    ) -> Iterator[tuple[slice, "_Fits"]]:
        n, width = self.n_training, self.values.shape[1]
        if size >= width:
            for rows in batches_of(len(labels), n * self.n_classes, _BUDGET):
                yield rows, _Fits(*self._whole, labels[rows], training[rows], self.n_classes)
            return
        for rows in batches_of(len(labels), max(n * size, width * self.n_classes)):
            strength = self._explained(labels[rows], training[rows])
            top = np.argpartition(strength, -size, axis=1)[:, -size:]
            rotated = _rotated(self._columns[top], n)
            yield rows, _Fits(*rotated, labels[rows], training[rows], self.n_classes)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.values.T)

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray]:
        return _rotated(self.values.T[None], self.n_training)

    def _explained(self, labels: np.ndarray, training: np.ndarray) -> np.ndarray:
        """Each feature's share of variance between classes, which orders them as F does."""
        values = self.values[: self.n_training]
        between, total = 0.0, 0.0
        for code in range(self.n_classes):
            members = (training & (labels == code)).astype(float)
            sums = members @ values
            between = between + sums**2 / np.maximum(members.sum(axis=1, keepdims=True), 1)
            total = total + sums
        mean = total**2 / np.maximum(training.sum(axis=1, keepdims=True), 1)
        return (between - mean) / np.maximum(training.astype(float) @ values**2 - mean, 1e-9)


def _rotated(columns: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Tables × features × rows, as an intercept and principal axes: training rows, and the rest."""
    own = columns[..., :n]
    if columns.shape[1] <= n:
        axes = np.linalg.eigh(own @ own.mT)[1].mT @ columns
    else:
        gram = own.mT @ columns
        spread, vectors = np.linalg.eigh(gram[..., :n])
        length = np.sqrt(np.where(spread > 1e-9, spread, np.inf))
        axes = (vectors / length[:, None]).mT @ gram
    axes = np.concatenate([np.ones_like(axes[:, :1]), axes], axis=1)
    return np.ascontiguousarray(axes[..., :n]), axes[..., n:]


class _Fits:
    """Binary problems, as tables × problems × rows. Each solution is the start of the next."""

    def __init__(
        self,
        axes: np.ndarray,
        rest: np.ndarray,
        labels: np.ndarray,
        training: np.ndarray,
        n_classes: int,
    ) -> None:
        targets = np.arange(n_classes) if n_classes > 2 else np.array([1])
        shape = len(axes), -1, labels.shape[1]
        self.axes, self.rest, self.n_targets = axes, rest, len(targets)
        self.spread = (axes**2).mean(axis=2)[:, None]
        self.weight = np.repeat(training, len(targets), axis=0).reshape(shape).astype(float)
        self.wanted = (labels[:, None] == targets[:, None]).reshape(shape) * self.weight
        hits, n = self.wanted.sum(axis=2), self.weight.sum(axis=2)
        self.coefficients = np.zeros((*n.shape, axes.shape[1]))
        self.coefficients[..., 0] = np.log((hits + 0.5) / (n - hits + 0.5))
        self.logits = self.coefficients[..., :1] * axes[:, :1]

    def solve(self, c: np.ndarray) -> np.ndarray:
        """Fit by conjugate gradients, preconditioned by the Hessian's diagonal. Returns scores."""
        penalty = np.empty(self.coefficients.shape)
        penalty[:] = np.repeat(1 / c, self.n_targets).reshape(len(self.axes), -1, 1)
        penalty[..., 0] = 1e-8
        direction, earlier, before = 0.0, 0.0, np.inf
        enough = _TOLERANCE * self.weight.shape[2]
        for _ in range(_MOST_STEPS):
            fitted = _logistic(self.logits)
            expected = fitted * self.weight
            curvature = expected * (1 - fitted)
            gradient = (expected - self.wanted) @ self.axes.mT + penalty * self.coefficients
            scaled = gradient / (curvature.sum(axis=2, keepdims=True) * self.spread + penalty)
            decrement = _dot(gradient, scaled)
            if decrement.max() < enough:
                break
            momentum = np.maximum(_dot(gradient - earlier, scaled) / before, 0)
            direction = momentum * direction - scaled
            earlier, before = gradient, decrement + 1e-300
            change = direction @ self.axes
            bend = _dot(curvature * change, change) + _dot(penalty * direction, direction)
            # Newton's step along the line overshoots where the loss is nearly flat.
            longest = _LONGEST_STEP / (np.abs(change).max(axis=2, keepdims=True) + 1e-300)
            step = np.clip(ratio(-_dot(gradient, direction), bend, 0), -longest, longest)
            self.coefficients += step * direction
            self.logits += step * change
        return self._scores(fitted)

    def held_out(self) -> np.ndarray:
        return self._scores(_logistic(self.coefficients @ self.rest))

    def _scores(self, fitted: np.ndarray) -> np.ndarray:
        fitted = fitted.reshape(-1, self.n_targets, fitted.shape[2])
        if self.n_targets == 1:
            return np.concatenate([1 - fitted, fitted], axis=1).mT
        return (fitted / fitted.sum(axis=1, keepdims=True)).mT


def _logistic(logits: np.ndarray) -> np.ndarray:
    """Several times quicker than `scipy.special.expit`."""
    odds = np.exp(np.minimum(logits, 700))
    return np.divide(odds, odds + 1, out=odds)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[..., None]
