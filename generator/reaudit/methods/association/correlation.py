"""Partial correlations between columns, with subjects as units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.association.units import (
    MOST_LEVELS,
    as_numbers,
    columns_of,
    group_means,
    names_in,
    units,
)
from reaudit.methods.design.alignment import Columns
from reaudit.methods.stats import moments
from reaudit.methods.stats.inference import equivalence_p, two_sided_p


@dataclass(frozen=True)
class Correlation:
    """`se` is that of Fisher's z."""

    r: float
    ci_low: float
    ci_high: float
    p: float
    n: int
    df: float
    se: float


@dataclass(frozen=True)
class PartialCorrelation(Correlation):
    """The result of `partial_correlation`. `naive` is the plain correlation over samples."""

    p_equivalence: float
    naive: Correlation
    samples: pd.Index
    left_out: Mapping[str, int]


def partial_correlation(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    x: str,
    y: str,
    given: Columns = None,
    method: str = "pearson",
    equivalence: float | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
) -> PartialCorrelation:
    """Correlate two columns, given others and the study.

    Args:
        table, metadata: Between them, the columns.
        x, y: Numeric columns.
        given: Columns to control for. One that holds text is a factor.
        method: "pearson", or "spearman" for the same on ranks.
        equivalence: Test that r lies within ± this bound.
        subject, study, block: The design's columns. With blocks, the error is a jackknife's.

    Example:
        >>> table = pd.DataFrame({"a": [1, 2, 3, 4, 6], "b": [2, 1, 4, 3, 9], "c": [1, 0, 1, 0, 1]})
        >>> found = partial_correlation(table, x="a", y="b", given="c")
        >>> round(found.r, 2), found.df
        (0.99, 2)
    """
    require_choice("method", method, ("pearson", "spearman"))
    controls = names_in(given)
    if len({x, y, *controls}) < 2 + len(controls):
        raise InputError("x, y and `given` must all be different columns")
    frame, left_out = columns_of(table, metadata, names_in(x, y, given, subject, study, block))
    columns = []
    for key, name in (("x", x), ("y", y)):
        with under(key):
            columns.append(as_numbers(frame[name]))
    with under("given"):
        values = np.column_stack([*columns, *(_covariate(frame[name]) for name in controls)])
    used = units(values, frame, subject, study, block)
    found = correlate(used.values, method, used.studies, used.blocks)
    if np.isnan(found.r):
        raise AnalysisError(
            f"{x} or {y} does not vary, or not beyond what is given, among {found.n} subjects"
        )
    within = np.nan
    if equivalence:
        z, bound = moments.fisher_z(found.r), float(moments.fisher_z(equivalence))
        df = found.df if used.n_blocks < found.n else np.inf
        within = float(equivalence_p(z, np.asarray(found.se), df, bound))
    return PartialCorrelation(
        **vars(found),
        p_equivalence=within,
        naive=correlate(values[used.kept, :2], method),
        samples=used.samples,
        left_out={**left_out, **used.left_out},
    )


def correlate(
    values: np.ndarray,
    method: str,
    studies: np.ndarray | None = None,
    blocks: np.ndarray | None = None,
) -> Correlation:
    """The correlation of the first two columns, given the others and the study."""
    n = len(values)
    if n < 4:
        return Correlation(np.nan, np.nan, np.nan, np.nan, n, 0, np.nan)
    studies = np.zeros(n, np.intp) if studies is None else studies
    values = stats.rankdata(values, axis=0) if method == "spearman" else values
    centred = values - group_means(values, studies)[studies]
    covariance = centred.T @ centred
    spread = np.sqrt(covariance.diagonal()[2:])
    scaled = centred[:, 2:][:, spread > 0] / spread[spread > 0]
    controls = np.linalg.matrix_rank(scaled, 1e-5) if scaled.size else 0
    df = int(n - 2 - controls - studies.max())
    r = float(moments.partial_r(covariance)) if df > 1 else np.nan
    if blocks is not None and blocks.max() + 1 < n:
        rows = np.column_stack([np.ones(n), centred])
        products = (rows[:, :, None] * rows[:, None, :]).reshape(n, -1)
        shares = group_means(products, blocks) * np.bincount(blocks)[:, None]
        se = moments.jackknife_se(rows.T @ rows, shares.reshape(-1, *[rows.shape[1]] * 2))
        df = min(df, int(blocks.max()))
        p = two_sided_p(moments.fisher_z(r) / max(se, 1e-300), df)
        return Correlation(r, *moments.r_interval(r, se, df), float(p), n, df, se)
    # Fieller, Hartley and Pearson (1957) found the variance of z a little larger for ranks.
    se = np.sqrt((1.06 if method == "spearman" else 1) / max(df - 1, 1))
    p = two_sided_p(np.asarray(r * np.sqrt(max(df, 0) / max(1 - r * r, 1e-300))), max(df, 1))
    return Correlation(r, *moments.r_interval(r, se, np.inf), float(p), n, df, float(se))


def _covariate(column: pd.Series) -> np.ndarray:
    """Numbers, or for a column that is mostly words an indicator for each of them."""
    if (
        column.dtype.kind in "fiub"
        or pd.to_numeric(column, errors="coerce").count() * 2 > column.count()
    ):
        return as_numbers(column)
    found, names = pd.factorize(column, sort=True)
    if len(names) > MOST_LEVELS:
        raise InputError(
            f'"{column.name}" has {len(names)} levels; a factor may have {MOST_LEVELS}'
        )
    return np.where(found[:, None] < 0, np.nan, found[:, None] == np.arange(len(names)))
