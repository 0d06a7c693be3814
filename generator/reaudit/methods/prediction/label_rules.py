"""Whether a label is a simple rule over the predictors.

A strong marker can also separate the classes. It leaves a gap or an overlap between them, whereas a
definition cuts through the bulk of the values and still makes no error.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special
from sklearn.tree import DecisionTreeClassifier

from reaudit.errors import listed
from reaudit.methods.prediction.examples import Examples
from reaudit.methods.prediction.models import explained
from reaudit.methods.stats.transforms import proportions

_MOST_FEATURES, _MOST_LEAVES = 50, 32
# A rule must explain this many bits more than it takes to name it among all that were tried.
_SPARE_BITS = 7
_FEWEST_EXPECTED_ERRORS = 5
_SLACK = 0.01
# Of evenly spread values, an eighth lie within a quarter of the way from an end to the median.
_FEWEST_AT_EDGE, _SHARE_AT_EDGE = 3, 0.07


def label_rule(examples: Examples, columns: np.ndarray) -> str | None:
    """A clause that describes the rule, or None. Each subject's first sample stands for it."""
    names = examples.features[columns]
    for values in (form[:, columns] for form in _forms(examples)):
        strength = explained(values, examples.label)
        top = np.argsort(-strength, kind="stable")[:_MOST_FEATURES]
        for search in (_by_cuts, _by_sum):
            if rule := search(values[:, top], examples.label, names[top], len(strength)):
                return f"{rule} gives the class of {len(values):,} subjects with next to no error"
    return None


def _forms(examples: Examples) -> Iterator[np.ndarray]:
    values = examples.values[examples.first_sample]
    yield values
    if examples.scale != "none":
        totals = values.sum(axis=1)
        if totals.max() > 1.5 * totals.min():
            yield proportions(values)
        yield (values > 0).astype(float)


def _by_cuts(values: np.ndarray, label: np.ndarray, names: pd.Index, tried: int) -> str | None:
    levels = [len(np.unique(column)) for column in values.T]
    bits = np.log2(tried * max(levels)) + _SPARE_BITS
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_MOST_LEAVES,
        min_impurity_decrease=bits / len(label),
        random_state=0,
    ).fit(values, label)
    if (tree.predict(values) != label).sum() > _allowed(label):
        return None
    nodes, reached = tree.tree_, tree.decision_path(values).toarray().astype(bool)
    cuts = np.flatnonzero(nodes.feature >= 0)
    for node in cuts:
        column = values[reached[:, node], nodes.feature[node]]
        right = reached[reached[:, node], nodes.children_right[node]]
        if levels[nodes.feature[node]] > 2 and not _through_bulk(column, right):
            return None
    return f"cutting {listed(sorted(names[np.unique(nodes.feature[cuts])]))}"


def _by_sum(values: np.ndarray, label: np.ndarray, names: pd.Index, tried: int) -> str | None:
    """Add the features up, strongest first, and look for classes that are ranges of the total."""
    centred, classes = values - values.mean(axis=0), label.max() + 1
    for target in range(classes) if classes > 2 else [1]:
        slopes = np.linalg.lstsq(centred, (label == target).astype(float))[0]
        order = np.argsort(-np.abs(slopes) * centred.std(axis=0), kind="stable")
        terms = (values[:, order] * np.sign(slopes[order])).T
        for size, total in enumerate(np.cumsum(terms, axis=0)[1:], start=2):
            if not _ranges(total, label) or not _through_bulk(total, label == target):
                continue
            # The other terms must do more than mend a few errors of the best one.
            left = min(_bits_left(term, label == target) for term in terms[:size])
            if left > (size - 1) * np.log2(2 * tried / size * math.e) + _SPARE_BITS:
                return f"cutting the signed sum of {listed(sorted(names[order[:size]]))}"
    return None


def _bits_left(values: np.ndarray, side: np.ndarray) -> float:
    """What it takes to list the errors of the best cut of one feature, with `side` above it."""
    ordered = side[np.argsort(values, kind="stable")].astype(int)
    share = np.min((~side).sum() + np.cumsum(2 * ordered - 1)) / len(side)
    return len(side) * special.entr([share, 1 - share]).sum() / np.log(2)


def _ranges(total: np.ndarray, label: np.ndarray) -> bool:
    spans = sorted((total[label == c].min(), total[label == c].max()) for c in np.unique(label))
    return all(below[1] < above[0] for below, above in pairwise(spans))


def _allowed(label: np.ndarray) -> float:
    return _SLACK * (len(label) - np.bincount(label).max())


def _through_bulk(values: np.ndarray, side: np.ndarray) -> bool:
    """Whether both sides crowd up to the cut, and two normal classes like them would overlap."""
    side = side if values[side].mean() > values[~side].mean() else ~side
    forms = [values]
    if values.min() >= 0:
        forms.append(np.log(values + values[values > 0].min()))
    for form in forms:
        a, b = form[side], form[~side]
        distance = abs(a.mean() - b.mean()) / max(a.std() + b.std(), 1e-12)
        if len(form) * special.ndtr(-distance) < _FEWEST_EXPECTED_ERRORS:
            return False
    return any(_crowded(form[side]) and _crowded(-form[~side]) for form in forms)


def _crowded(values: np.ndarray) -> bool:
    """Whether the values stay dense down to their least, instead of thinning to a tail."""
    depth = values - values.min()
    near = np.sum(depth <= np.median(depth) / 4)
    return bool(near >= max(_FEWEST_AT_EDGE, _SHARE_AT_EDGE * len(values)))
