"""The clustering methods behind one interface, so that any of them can be refitted."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from reaudit.errors import AnalysisError
from reaudit.methods.clustering.agreement import matching
from reaudit.methods.clustering.kmeans import kmeans, nearest
from reaudit.methods.clustering.lda import as_counts, fit_lda
from reaudit.methods.stats.transforms import clr

BASE_METHODS = ("lda", "gmm", "kmeans")
METHODS = (*BASE_METHODS, "consensus")
# Takes samples × features, and a mask of the features that were measured in them.
Assign = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Fit:
    """The fitted samples' labels, and the rule that labels other samples from some features."""

    labels: np.ndarray
    assign: Assign


@dataclass(frozen=True)
class Clustering:
    """Everything needed to repeat a clustering on other samples or features."""

    method: str
    k: int
    starts: int = 10
    components: int = 10
    seed: int = 0

    def fit(self, values: np.ndarray) -> Fit:
        if self.k > len(values):
            raise AnalysisError(f"k is {self.k}, but there are only {len(values)} samples")
        if self.k == 1:
            return Fit(np.zeros(len(values), int), lambda new, _: np.zeros(len(new), int))
        fitters = {"lda": self._lda, "consensus": self._consensus}
        return fitters.get(self.method, self._on_components)(values)

    def _lda(self, values: np.ndarray) -> Fit:
        counts = as_counts(values)
        topics = fit_lda(counts, self.k, starts=self.starts, seed=self.seed)
        return Fit(
            topics.transform(counts).argmax(axis=1),
            lambda new, known: topics.transform_known(as_counts(new[:, known]), known).argmax(
                axis=1
            ),
        )

    def _on_components(self, values: np.ndarray) -> Fit:
        scores, project = principal_components(values, self.components)
        if self.method == "kmeans":
            centres = kmeans(scores, self.k, self.starts, self.seed)
            return Fit(
                nearest(scores, centres), lambda new, known: nearest(project(new, known), centres)
            )
        model = GaussianMixture(self.k, n_init=self.starts, random_state=self.seed)
        with warnings.catch_warnings():
            # Fewer distinct groups than k shows in the sizes.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return Fit(
                model.fit_predict(scores), lambda new, known: model.predict(project(new, known))
            )

    def _consensus(self, values: np.ndarray) -> Fit:
        """A majority vote of the three methods, with LDA deciding when they all differ."""
        fits = [replace(self, method=method).fit(values) for method in BASE_METHODS]
        renames = [matching(fit.labels, fits[0].labels, self.k) for fit in fits]

        def vote(ballots: list[np.ndarray]) -> np.ndarray:
            lda, gmm, means = (r[labels] for r, labels in zip(renames, ballots, strict=True))
            return np.where(gmm == means, gmm, lda)

        return Fit(
            vote([f.labels for f in fits]),
            lambda new, known: vote([f.assign(new, known) for f in fits]),
        )


def principal_components(values: np.ndarray, count: int) -> tuple[np.ndarray, Assign]:
    """Scores on the leading components of CLR values (or of a 0/1 table), and the projection."""
    scale = (lambda table: table) if ((values == 0) | (values == 1)).all() else clr
    scaled = scale(values)
    centre = scaled.mean(axis=0)
    centred = scaled - centre
    wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if wide else centred.T @ centred
    count = max(1, min(count, len(gram) - 1))
    variances, axes = linalg.eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    if variances[-1] < 1e-12:
        raise AnalysisError("every sample has the same profile, so there is nothing to cluster")
    real = variances > variances[-1] * 1e-10
    variances, axes = variances[real][::-1], axes[:, real][:, ::-1]
    if wide:
        axes = centred.T @ axes / np.sqrt(variances)
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])

    def project(new: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The scores that best fit the known features. Their CLR is off by a constant per sample."""
        if scale is not clr and known.all():
            return (new - centre) @ axes
        basis = np.column_stack([axes[known], *[np.ones(known.sum())] * (scale is clr)])
        return ((scale(new[:, known]) - centre[known]) @ linalg.pinv(basis).T)[:, : axes.shape[1]]

    return centred @ axes, project
