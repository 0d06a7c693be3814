"""Whether a column was computed from the table: by a cut, by clustering, or as one of its axes."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import special
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.utils.extmath import randomized_svd

from reaudit.methods.diagnostics.hidden.columns import Table, ranks_of
from reaudit.methods.stats.transforms import PSEUDO, clr, nonzero_logs

_MOST_FEATURES, _RATIO_TERMS, _MOST_GROUPS = 2000, 12, 12
_FEWEST_PER_SIDE, _FEWEST_TO_CLUSTER = 10, 30
_WIDEST_GAP, _NEARLY_ALONE = 1.3, 0.9
_MOST_MISPLACED, _NEARLY_BEST, _FOLD_FEATURES = 0.12, 0.8, 100
_AXES, _ON_AXES = 10, 0.95


def cut_of(table: Table, labels: np.ndarray, rows: np.ndarray) -> tuple[str, ...]:
    """The feature, or the two of a ratio, whose cut at a non-zero value gives the labels in `rows`.

    A strong marker can separate the classes too, but it thins out towards the other class. A cut
    goes through the bulk of the values. Of several classes, the two largest are tried.
    """
    rows, side = _two_largest(labels, rows)
    if not len(rows):
        return ()
    features = table.commonest(_MOST_FEATURES)
    shares = table.values(features)[rows]
    forms = [shares]
    if table.totals.max() > 1.001 * table.totals.min():
        forms.append(shares * table.totals[rows])
    found = [((features[j],), values[:, j]) for values in forms for j in _separating(values, side)]
    if not found and not (shares < 0).any():
        found = [(tuple(features[pair]), ratios) for pair, ratios in _ratios(shares, side)]
    # A definition separates the classes once, and a strong disease many times.
    if len({frozenset(names) for names, _ in found}) != 1:
        return ()
    names, values = found[0]
    return tuple(map(str, names)) if _no_gap(values, side) else ()


def is_cut(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a cut through the bulk of these values gives the two largest classes."""
    rows, side = _two_largest(labels, np.arange(len(labels)))
    separates = len(rows) > 0 and len(_separating(values[rows, None], side)) > 0
    return separates and _no_gap(values[rows], side)


def _two_largest(labels: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those rows that are in the two largest classes, and which are in the first. None if too few."""
    sizes = pd.Series(labels[rows]).value_counts()
    if len(sizes) < 2 or sizes.iloc[1] < _FEWEST_PER_SIDE:
        return rows[:0], np.zeros(0, bool)
    rows = rows[np.isin(labels[rows], sizes.index[:2])]
    return rows, labels[rows] == sizes.index[0]


def _ratios(shares: np.ndarray, side: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Pairs of common features whose ratio separates the sides, though neither comes close alone."""
    common = np.flatnonzero((shares > 0).mean(axis=0) >= 0.5)
    ranks = ranks_of(shares[:, common])
    shift = 2 * (ranks[side].mean(axis=0) - ranks[~side].mean(axis=0))
    order = np.argsort(shift)
    for a, b in product(order[-_RATIO_TERMS:], order[:_RATIO_TERMS]):
        top, bottom = shares[:, common[a]], shares[:, common[b]]
        both = top * bottom > 0
        ratios = np.divide(top, bottom, out=np.full(len(top), np.nan), where=both)
        if a == b or not len(_separating(ratios[:, None], side)):
            continue
        # With a zero, the side depends on the pseudocount, so a few exceptions are allowed.
        against = np.where(side, (top == 0) & (bottom > 0), (top > 0) & (bottom == 0)).sum()
        strongest, others = max(shift[a], -shift[b]), np.abs(np.delete(shift, [a, b]))
        if against <= 0.02 * len(side) and others.max(initial=0) < strongest < _NEARLY_ALONE:
            yield [common[a], common[b]], ratios


def _separating(values: np.ndarray, side: np.ndarray) -> np.ndarray:
    a, b = values[side], values[~side]
    above = np.fmin.reduce(a) > np.fmax.reduce(b)
    return np.flatnonzero(above | (np.fmin.reduce(b) > np.fmax.reduce(a)))


def _no_gap(values: np.ndarray, side: np.ndarray) -> bool:
    """Whether the values are as dense at the cut as they are further from it. Zeros take no part."""
    known = ~np.isnan(values) & (values != 0)
    values, side = values[known], side[known]
    if (
        min(side.sum(), (~side).sum()) < _FEWEST_PER_SIDE
        or len(np.unique(values)) < _FEWEST_PER_SIDE
    ):
        return False
    values = np.log(values) if (values > 0).all() else values
    low, high = sorted((np.sort(values[side]), np.sort(values[~side])), key=lambda part: part[0])
    k = min(len(low), len(high)) // 3
    inner = high[k] - low[-1 - k]
    outer = high[2 * k] - low[-1 - 2 * k] - inner
    return bool(inner / (2 * k + 1) < _WIDEST_GAP * outer / (2 * k))


def is_clustering(table: Table, labels: np.ndarray) -> bool:
    """Whether the labels, of which −1 is a blank, look like a clustering of the samples.

    A real factor, such as a batch, is predictable too, but its groups overlap as two bell curves do.
    Two things mark a clustering. Its border is sharper than the groups' spread explains. Or it is
    nearly the best partition of the dominant features, and fold changes tell it less well.
    """
    rows = np.flatnonzero(labels >= 0)
    groups = np.unique(labels[rows], return_inverse=True)[1]
    if len(rows) < _FEWEST_TO_CLUSTER or not 1 <= groups.max() < _MOST_GROUPS:
        return False
    views = {name: view[rows] - view[rows].mean(axis=0) for name, view in _views(table)}
    misplaced = {}
    for name, view in views.items():
        margins = _margins(view, groups)
        misplaced[name] = np.sum(margins < 0)
        spread = [margins[groups == code] for code in range(groups.max() + 1)]
        expected = sum(len(m) * special.ndtr(-m.mean() / m.std()) for m in spread if m.std() > 0)
        if special.pdtr(misplaced[name], expected) < 0.01 and misplaced[name] <= expected / 3:
            return True
    if not table.abundances or misplaced["roots"] > _MOST_MISPLACED * len(rows):
        return False
    by_folds = np.sum(_margins(_fold_changes(table, rows), groups, held_out=True) < 0)
    if by_folds <= 2 * misplaced["roots"] + 0.05 * len(rows):
        return False
    return _share_of_best(views["roots"], groups) >= _NEARLY_BEST


def is_axis(table: Table, numbers: np.ndarray) -> bool:
    """Whether a column of numbers is one feature, or lies in the table's leading components."""
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) < _FEWEST_TO_CLUSTER or not np.ptp(numbers[rows]):
        return False
    target = numbers[rows] - numbers[rows].mean()
    for _, view in _views(table):
        centred = view[rows] - view[rows].mean(axis=0)
        count = min(_AXES, len(rows) // 6, centred.shape[1] // 3)
        axes = randomized_svd(centred, count, random_state=0)[0]
        if np.sum((target @ axes) ** 2) >= _ON_AXES * (target @ target):
            return True
    features = table.values(table.commonest(_MOST_FEATURES))[rows]
    ranks = ranks_of(np.column_stack([target, features])) - 0.5
    lengths = np.linalg.norm(ranks, axis=0)
    return bool((np.abs(ranks[:, 0] @ ranks[:, 1:]) > 0.999 * lengths[0] * lengths[1:]).any())


def predictability(table: Table, labels: np.ndarray, subject: np.ndarray) -> float:
    """Cohen's kappa of labels predicted from the features, for subjects that were held out."""
    sizes = pd.Series(subject).groupby(labels).transform("nunique").to_numpy()
    rows = np.flatnonzero((labels >= 0) & (sizes >= 5))
    labels, subject = labels[rows], subject[rows]
    if len(set(labels)) < 2 or len(set(subject)) < 20:
        return 0.0
    views = [view[rows] for name, view in _views(table) if name in ("roots", "clr", "values")]
    count = min(_AXES, views[0].shape[1] - 1, len(set(subject)) // 8)
    scores = np.hstack(
        [randomized_svd(v - v.mean(axis=0), count, random_state=0)[0] for v in views]
    )
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
    predicted = cross_val_predict(model, scores, labels, groups=subject, cv=GroupKFold(5))
    return float(cohen_kappa_score(labels, predicted))


def _views(table: Table) -> Iterator[tuple[str, np.ndarray]]:
    """The scales on which people cluster such a table."""
    values = np.nan_to_num(table.values(table.commonest(_MOST_FEATURES)))
    if not table.abundances:
        yield "values", values
        yield "standardised", values / np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
        return
    yield "shares", values
    yield "roots", np.sqrt(values)
    yield "clr", clr(values)
    yield "logs", np.log(values + PSEUDO / 10)


def _fold_changes(table: Table, rows: np.ndarray) -> np.ndarray:
    """Standardised logs among carriers, in which a factor that multiplies features shows best."""
    logs = pd.DataFrame(nonzero_logs(table.values(table.commonest(_FOLD_FEATURES))[rows]))
    return ((logs - logs.mean()) / logs.std()).fillna(0).to_numpy()


def _centres(view: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = groups == np.arange(groups.max() + 1)[:, None]
    return members @ view / members.sum(axis=1, keepdims=True)


def _margins(view: np.ndarray, groups: np.ndarray, *, held_out: bool = False) -> np.ndarray:
    """How much nearer each sample is to its own group's centre than to the next, in squares."""
    centres, own = _centres(view, groups), (np.arange(len(groups)), groups)
    distances = np.sum(centres**2, axis=1) - 2 * view @ centres.T + np.sum(view**2, axis=1)[:, None]
    to_own, distances[own] = distances[own], np.inf
    if held_out:
        sizes = np.bincount(groups)[groups]
        to_own *= (sizes / np.maximum(sizes - 1, 1)) ** 2
    return distances.min(axis=1) - to_own


def _share_of_best(view: np.ndarray, groups: np.ndarray) -> float:
    """The variance that the groups explain, as a share of what k-means does."""
    explained = np.bincount(groups) @ np.sum(_centres(view, groups) ** 2, axis=1)
    fitted = KMeans(groups.max() + 1, n_init=3, random_state=0).fit(view)
    return float(explained / max(explained, np.sum(view**2) - fitted.inertia_))
