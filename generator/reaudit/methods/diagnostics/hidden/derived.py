"""Recognise a column of the metadata that a formula made: a score, an index of diversity, a change.

Each check asks for a nearly exact fit, which nothing that was measured apart gives.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special, stats

from reaudit.methods.design.adjustment import Adjustment, basis_of
from reaudit.methods.design.design import Design
from reaudit.methods.diagnostics.hidden.columns import Table, ranks_of
from reaudit.methods.diagnostics.hidden.confounders import slopes
from reaudit.methods.diagnostics.hidden.provenance import is_cut
from reaudit.methods.stats.inference import q_values, two_sided_p

_MOST_FEATURES, _MOST_ROWS, _FEWEST_ROWS = 2000, 400, 20
_MOST_TERMS, _ROWS_PER_TERM, _UNEXPLAINED, _BY_CHANCE = 30, 4, 0.01, 1e-6
_SAME_ORDER, _LEVEL, _SURPRISING = 0.98, 0.05, 0.01
_PERCENT, _MARKER_SHIFT = 101, 0.8
_PSEUDOCOUNTS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
# Columns are often saved with only three or four digits.
_ROUNDING, _MOST_SUBJECTS, _FEWEST_VALUES = 0.02, 0.95, 8


def terms_of(table: Table, numbers: np.ndarray) -> list[str]:
    """The two or more abundances of which the numbers are a weighted sum, as shares or as logs."""
    rows = np.flatnonzero(np.isfinite(numbers) & np.isfinite(table.totals[:, 0]))
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if not table.abundances or len(rows) < _FEWEST_ROWS or not np.ptp(numbers[rows]):
        return []
    features = table.commonest(_MOST_FEATURES)
    shares = np.nan_to_num(table.values(features)[rows])
    for values, offsets in _scales(shares, table.totals[rows]):
        if len(terms := _forward_selection(numbers[rows], values, offsets)) > 1:
            return sorted(map(str, features[terms]))
    return []


def _scales(shares: np.ndarray, totals: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The features on each usual scale, with the columns by which its normalisations differ."""
    ones = np.ones((len(shares), 1))
    yield shares, ones
    smallest = shares[shares > 0].min(initial=1)
    counted = [0.5 / totals, 1 / totals] if totals.min() > _PERCENT else []
    for pseudocount in (*counted, smallest / 2, *_PSEUDOCOUNTS):
        logs = np.log(shares + pseudocount)
        yield logs, np.column_stack([ones, logs.mean(axis=1), np.log(totals)])


def _forward_selection(target: np.ndarray, values: np.ndarray, offsets: np.ndarray) -> list[int]:
    """The columns that give the target with the `offsets`; none if no few do, beyond chance."""
    basis = basis_of(offsets, offsets)
    start, columns = (part - basis @ (basis.T @ part) for part in (target, values))
    n, total = len(target) - basis.shape[1], start @ start
    if total < _UNEXPLAINED * len(target) * target.var():
        return []
    left, unused, terms = start, columns, list[int]()
    while left @ left > _UNEXPLAINED * total:
        squares = np.einsum("ij,ij->j", unused, unused)
        if len(terms) >= min(_MOST_TERMS, n // _ROWS_PER_TERM) or squares.max() < 1e-12:
            return []
        terms.append(int(np.argmax((left @ unused) ** 2 / squares.clip(min=1e-12))))
        axis = unused[:, terms[-1]] / np.sqrt(squares[terms[-1]])
        left, unused = left - axis * (axis @ left), unused - np.outer(axis, axis @ unused)

    def residuals(kept: list[int]) -> np.ndarray:
        return start - columns[:, kept] @ np.linalg.lstsq(columns[:, kept], start, rcond=None)[0]

    # A late choice may only make up for another pseudocount, and an early one stand in for later ones.
    for term in terms[::-1]:
        others = [other for other in terms if other != term]
        without = residuals(others) if others else start
        if without @ without - left @ left < _UNEXPLAINED * total:
            terms, left = others, without
    k = len(terms)
    chance = special.comb(values.shape[1], k) * special.betainc(
        (n - k) / 2, k / 2, left @ left / total
    )
    # A few outliers can be fitted by rare features, but the order of the rest cannot.
    return terms if chance < _BY_CHANCE and _same_order(target, target - left) else []


def _same_order(first: np.ndarray, second: np.ndarray) -> bool:
    known = np.isfinite(first) & np.isfinite(second)
    first, second = first[known], second[known]
    if len(first) < _FEWEST_ROWS or not (np.ptp(first) and np.ptp(second)):
        return False
    return bool(abs(stats.spearmanr(first, second).statistic) >= _SAME_ORDER)


def _indices(table: Table) -> dict[str, np.ndarray]:
    if not table.abundances:
        return {}
    shares = table.values(table.numbers.columns)
    return {
        "richness": np.count_nonzero(shares, axis=1).astype(float),
        "shannon": special.entr(shares).sum(axis=1),
        "simpson": 1 - np.einsum("ij,ij->i", shares, shares),
    }


def diversity_indices(table: Table, numbers: np.ndarray) -> list[str]:
    """The table's own indices that put the samples in the same order as the numbers do."""
    return [name for name, index in _indices(table).items() if _same_order(numbers, index)]


def is_cut_of_diversity(table: Table, labels: np.ndarray) -> bool:
    """A bloom or a collapse can separate the classes too, but then some feature nearly does."""
    if not any(is_cut(index, labels) for index in _indices(table).values()):
        return False
    side = labels == np.bincount(labels).argmax()
    ranks = ranks_of(table.values(table.commonest(_MOST_FEATURES)))
    shifts = 2 * (ranks[side].mean(axis=0) - ranks[~side].mean(axis=0))
    return bool(np.abs(shifts).max() < _MARKER_SHIFT)


def follows_depth(table: Table, richness: np.ndarray, design: Design, exposure: np.ndarray) -> bool:
    """Whether the samples' totals go with both their richness and the exposure."""
    totals = table.totals[:, 0]
    if np.nanmax(totals) < 1.1 * np.nanmin(totals):
        return False
    rises = stats.spearmanr(totals, richness, nan_policy="omit", alternative="greater").pvalue
    return bool(rises < _LEVEL and _p_values(table.totals, design, exposure)[0] < _LEVEL)


def look_picked(table: Table, terms: list[str], design: Design, exposure: np.ndarray) -> bool:
    """Whether the terms crowd the top of a screen of these samples, in which most are no discovery."""
    features = table.commonest(_MOST_FEATURES).union(terms, sort=False)
    p, own = _p_values(table.values(features), design, exposure), features.isin(terms)
    n_top = min(2 * len(terms), len(features))
    in_top = own[np.argsort(p, kind="stable")[:n_top]].sum()
    chance = stats.hypergeom.sf(in_top - 1, len(features), len(terms), n_top)
    return bool(chance < _SURPRISING and np.mean(q_values(p)[own] < _LEVEL) < 0.5)


def _p_values(values: np.ndarray, design: Design, exposure: np.ndarray) -> np.ndarray:
    """Of each column's ranks against the exposure, which like them has a row per sample."""
    adjustment = Adjustment(design)
    x = adjustment.residuals(design.averages() @ exposure)
    if adjustment.df < 3 or x @ x < 1e-9 * np.var(exposure):
        return np.ones(values.shape[1])
    ranks = adjustment.residuals(design.unit_values(ranks_of(values)))
    return two_sided_p(slopes(x, ranks, adjustment.df)[1], adjustment.df - 1)


def is_change_from(level: str, change: str, columns: pd.DataFrame, subjects: pd.Series) -> bool:
    """Whether `change` follows `level`, and leads from it to a value in another of the subject's columns.

    If a = b + c then b = a − c too, so the change is told from the levels by taking both signs.
    """
    means = columns[[level, change]].groupby(subjects).transform("mean").dropna()
    first, step = means[level], means[change]
    signed = first.min() >= 0 and step.min() < 0 < step.max()
    if not signed or first.nunique() < 2 or step.nunique() < _FEWEST_VALUES:
        return False
    others = columns.drop(columns=[level, change]).loc[means.index]
    trend = stats.spearmanr(first, step)
    # Regression to the mean takes a high first value down, so the trend gives the sign.
    second = first - np.sign(trend.statistic) * step
    matches = others.sub(second, axis=0).abs() <= _ROUNDING * step.std()
    found = (matches.groupby(subjects).any().mean() >= _MOST_SUBJECTS).any()
    return bool(found and trend.pvalue < 2 * _LEVEL)


def is_baseline(exposure: np.ndarray, values: np.ndarray, design: Design) -> bool:
    """Whether, in a design that compares changes, the exposure is each unit's value before."""
    before = design.averages(0)
    return design.phase is not None and _same_order(before @ exposure, before @ values)
