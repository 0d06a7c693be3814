"""Aggregates that show how values lie without showing any subject's: boxes, ellipses and bins.

Each rests on at least `fewest` subjects, and is None, or left out, where there are not so many.
"""

import numpy as np

# With fewer, the tenth and ninetieth percentiles are little else than the extremes.
_FEWEST_FOR_WHISKERS = 20
_MOST_BINS, _MOST_HALVINGS = 20, 6


def box(values: np.ndarray, fewest: int) -> list[float] | None:
    """The quartiles of one value per subject; of twenty or more, between two further deciles."""
    if len(values := values[np.isfinite(values)]) < fewest:
        return None
    inner = [25, 50, 75]
    wanted = [10, *inner, 90] if len(values) >= _FEWEST_FOR_WHISKERS else inner
    return np.percentile(values, wanted).tolist()


def ellipse(points: np.ndarray, fewest: int) -> list[float] | None:
    """Of a point per subject: the two means, the two standard deviations, and the correlation."""
    if len(points) < fewest:
        return None
    covariance = np.cov(points.T)
    spread = np.sqrt(np.diag(covariance))
    correlation = covariance[0, 1] / spread.prod() if spread.all() else 0.0
    return [*points.mean(axis=0), *spread, correlation]


def neighbourhoods(points: np.ndarray, fewest: int) -> list[list[float]]:
    """Of a point per subject: the means of small sets of neighbours, found by halving the widest axis."""

    def halved(own: np.ndarray, depth: int) -> list[list[float]]:
        if len(own) < 2 * fewest or depth == _MOST_HALVINGS:
            return [[float(f"{mean:.3g}") for mean in own.mean(axis=0)]]
        order = np.argsort(own[:, own.std(axis=0).argmax()], kind="stable")
        return [mean for half in np.array_split(order, 2) for mean in halved(own[half], depth + 1)]

    return halved(points, 0) if len(points) >= 2 * fewest else []


def bins(
    x: np.ndarray, subject: np.ndarray, fewest: int, most: int = _MOST_BINS
) -> list[np.ndarray]:
    """Positions, in runs of rising `x` of about equal size. Equal values stay together.

    `subject` has a code for each value, or for values of pairs a row of two.
    """
    order = np.argsort(x, kind="stable")
    count = min(most, len(np.unique(subject)) // fewest)
    ends = np.searchsorted(
        x[order], x[order][len(x) * np.arange(1, count) // max(count, 1) - 1], "right"
    )
    found: list[np.ndarray] = []
    start = 0
    for end in (*np.unique(ends), len(x)):
        if len(np.unique(subject[order[start:end]])) >= fewest:
            found.append(order[start:end])
            start = end
    if found:
        found[-1] = np.concatenate([found[-1], order[start:]])
    return found
