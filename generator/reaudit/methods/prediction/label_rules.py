"""Whether a label is a simple rule over the predictors.

A strong marker can also separate the classes. It leaves a gap or an overlap between them, whereas a
definition cuts through the bulk of the values and still makes no error.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special
from sklearn.tree import DecisionTreeClassifier

from reaudit.errors import listed
from reaudit.methods.prediction.cohort import Cohort
from reaudit.methods.prediction.models import explained
from reaudit.methods.scales import proportions

_MOST_FEATURES, _MOST_LEAVES = 50, 16
# A rule must explain this many bits more than it takes to name it among all that were tried.
_SPARE_BITS = 7
_FEWEST_EXPECTED_ERRORS = 5
_SLACK = 0.02


def label_rule(cohort: Cohort, columns: np.ndarray) -> str | None:
    """A clause that describes the rule, or None. Each subject's first sample stands for it."""
    names = cohort.features[columns]
    for values in (form[:, columns] for form in _forms(cohort)):
        strength = explained(values, cohort.label)
        top = np.argsort(-strength, kind="stable")[:_MOST_FEATURES]
        for search in (_by_cuts, _by_sum):
            if rule := search(values[:, top], cohort.label, names[top], len(strength)):
                return f"{rule} gives the class of {len(values):,} subjects with next to no error"
    return None


def _forms(cohort: Cohort) -> Iterator[np.ndarray]:
    values = cohort.values[np.unique(cohort.subject, return_index=True)[1]]
    yield values
    if cohort.scale != "none":
        totals = values.sum(axis=1)
        if totals.max() > 1.5 * totals.min():
            yield proportions(values)
        yield (values > 0).astype(float)


def _by_cuts(values: np.ndarray, label: np.ndarray, names: pd.Index, tried: int) -> str | None:
    bits = np.log2(tried * len(label)) + _SPARE_BITS
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_MOST_LEAVES,
        min_impurity_decrease=bits / len(label),
        random_state=0,
    ).fit(values, label)
    if (tree.predict(values) != label).sum() > _allowed(label):
        return None
    first = values[:, tree.tree_.feature[0]]
    if len(np.unique(first)) > 2 and not _through_bulk(first, first > tree.tree_.threshold[0]):
        return None
    used = np.unique(tree.tree_.feature[tree.tree_.feature >= 0])
    return f"cutting {listed(sorted(names[used]))}"


def _by_sum(values: np.ndarray, label: np.ndarray, names: pd.Index, tried: int) -> str | None:
    """Add the features up, strongest first, and look for classes that are ranges of the total."""
    centred, counts = values - values.mean(axis=0), np.bincount(label)
    information = -(counts * np.log2(counts / len(label))).sum()
    for target in range(len(counts)) if len(counts) > 2 else [1]:
        slopes = np.linalg.lstsq(centred, (label == target).astype(float))[0]
        order = np.argsort(-np.abs(slopes) * centred.std(axis=0), kind="stable")
        totals = np.cumsum(values[:, order] * np.sign(slopes[order]), axis=1)
        for size, total in enumerate(totals.T[1:], start=2):
            if size * np.log2(2 * tried / size * np.e) + _SPARE_BITS > information:
                break
            if _ranges(total, label) and _through_bulk(total, label == target):
                return f"cutting the signed sum of {listed(sorted(names[order[:size]]))}"
    return None


def _ranges(total: np.ndarray, label: np.ndarray) -> bool:
    spans = sorted((total[label == c].min(), total[label == c].max()) for c in np.unique(label))
    return all(below[1] < above[0] for below, above in pairwise(spans))


def _allowed(label: np.ndarray) -> float:
    return _SLACK * (len(label) - np.bincount(label).max())


def _through_bulk(values: np.ndarray, side: np.ndarray) -> bool:
    """Whether two normal classes like these would have overlapped, on a plain and a log scale."""
    forms = [values]
    for signed in (values, -values):
        if signed.min() >= 0:
            forms.append(np.log(signed + signed[signed > 0].min()))
    for form in forms:
        a, b = form[side], form[~side]
        distance = abs(a.mean() - b.mean()) / max(a.std() + b.std(), 1e-12)
        if len(form) * special.ndtr(-distance) < _FEWEST_EXPECTED_ERRORS:
            return False
    return True
