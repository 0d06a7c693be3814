"""Partial correlations between columns, with subjects as units."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import special, stats

from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.association.abundances import log_depth, scaled_columns
from reaudit.methods.association.columns import aligned_columns, as_numbers, names_in
from reaudit.methods.association.parameters import ColumnScale, CorrelationBound
from reaudit.methods.design.adjustment import Adjustment
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.pangenome import lineage
from reaudit.methods.parameters import checked
from reaudit.methods.stats import moments
from reaudit.methods.stats.distances import Distance
from reaudit.methods.stats.inference import equivalence_p, two_sided_p
from reaudit.methods.stats.model import Model
from reaudit.methods.stats.nulls import agreeing
from reaudit.methods.stats.transforms import centred

# Beyond these, the skewness and kurtosis of r under shuffling make the t test's tail too thin.
_MOST_SKEWNESS, _MOST_KURTOSIS = 0.05, 0.1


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
    phylogeny_share: float
    naive: Correlation
    scale: str
    samples: pd.Index
    left_out: Mapping[str, int]
    values: pd.DataFrame = field(repr=False)
    study_design: Design = field(repr=False)

    def by_subject(self, *, adjusted: bool) -> pd.DataFrame:
        """Each subject's `x` and `y`; if `adjusted`, as if all had one study and the mean covariates."""
        subjects = replace(self.study_design, block=None)
        means = subjects.unit_values(self.values.to_numpy())
        if adjusted:
            means = Adjustment(subjects).residuals(means) + means.mean(axis=0)
        return pd.DataFrame(means, subjects.samples[subjects.units.first_sample], ["x", "y"])


@checked
def partial_correlation(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    x: str,
    y: str,
    given: Columns = None,
    method: str = "pearson",
    equivalence: CorrelationBound = None,
    scale: ColumnScale = None,
    phylogeny: Distance | pd.DataFrame | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
) -> PartialCorrelation:
    """Correlate two columns, given others and the study.

    Args:
        table, metadata: Between them, the columns.
        x, y: Numeric columns.
        given: Columns to control for. Text is a factor, and so are a few whole numbers.
        method: "pearson", or "spearman" for the same on ranks.
        equivalence: Test that r lies within ± this bound.
        scale: For a table's own columns. By default "median_ratio" if it holds abundances.
        phylogeny: Distances between the samples, for phylogenetic least squares of y on x under
            Pagel's λ.
        categorical, numeric: Columns whose type is not what it looks like.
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
    names = [x, y, *controls]
    data = aligned_columns(table, metadata, names, subject, study, block, categorical, numeric)
    scaled, used_scale = scaled_columns(table, names, scale, "median_ratio")
    data = replace(data, metadata=data.metadata.assign(**scaled))
    pair = np.empty((len(data.table), 2))
    for place, key in enumerate("xy"):
        with under(key):
            pair[:, place] = as_numbers(data.metadata[names[place]])
    lacking = {"blank values": np.isnan(pair.sum(axis=1))} | lineage.unplaced(phylogeny, data)
    try:
        design = design_of(data, None, controls, lacking=lacking)
    except InputError as error:
        error.key = tuple("given" if step == "covariates" else step for step in error.key)
        raise
    pair, subjects = pair[design.rows], replace(design, block=None)
    blocks = design.independent[subjects.units.first_sample]
    depth = log_depth(table, (x, y), used_scale, design.samples)
    means = subjects.unit_values(np.hstack([pair, design.covariates, depth]))
    found = correlate(means, method, subjects.units.stratum, blocks)
    if np.isnan(found.r):
        raise AnalysisError(
            f"{x} or {y} does not vary, or not beyond what is given, among {found.n} subjects"
        )
    share = np.nan
    if phylogeny is not None:
        found, share = _beyond_phylogeny(subjects, means, blocks, phylogeny, method)
    within = np.nan
    if equivalence:
        z, bound = moments.fisher_z(found.r), float(moments.fisher_z(equivalence))
        df = found.df if blocks.max() + 1 < found.n else np.inf
        within = float(equivalence_p(z, np.asarray(found.se), df, bound))
    return PartialCorrelation(
        **vars(found),
        p_equivalence=within,
        phylogeny_share=share,
        naive=correlate(pair, method, plain=True),
        scale=used_scale,
        samples=design.samples,
        left_out=design.left_out,
        values=pd.DataFrame(pair, design.samples, [x, y]),
        study_design=design,
    )


def _beyond_phylogeny(
    subjects: Design,
    values: np.ndarray,
    blocks: np.ndarray,
    phylogeny: Distance | pd.DataFrame,
    method: str,
) -> tuple[Correlation, float]:
    """`values` has a row per subject: x, y and the controls."""
    values = stats.rankdata(values, axis=0) if method == "spearman" else values
    stratum = subjects.units.stratum
    fixed = np.column_stack([stratum[:, None] == np.unique(stratum), values[:, 2:]])
    fit, share = lineage.pgls(subjects, phylogeny, values[:, 1], values[:, 0], fixed, blocks)
    r, p, se = float(fit.r[0]), float(fit.p[0]), (fit.df - 1) ** -0.5
    low, high = agreeing(*moments.r_interval(r, se, np.inf), p)
    return Correlation(r, low, high, p, len(values), fit.df, se), share


def correlate(
    values: np.ndarray,
    method: str,
    studies: np.ndarray | None = None,
    blocks: np.ndarray | None = None,
    *,
    plain: bool = False,
) -> Correlation:
    """The correlation of the first two columns, given the others and the study.

    `plain` keeps to the t test, whatever the tails.
    """
    n = len(values)
    if n < 4:
        return Correlation(np.nan, np.nan, np.nan, np.nan, n, 0, np.nan)
    studies = np.zeros(n, np.intp) if studies is None else studies
    order = np.argsort(studies, kind="stable")
    values, studies, blocks = (
        values[order],
        studies[order],
        None if blocks is None else blocks[order],
    )
    values = stats.rankdata(values, axis=0) if method == "spearman" else values
    deviations = centred(values, studies)
    deviations[:, np.abs(deviations).max(axis=0) <= 1e-12 * np.abs(values).max(axis=0)] = 0
    covariance = deviations.T @ deviations
    spread = np.sqrt(covariance.diagonal()[2:])
    scaled = deviations[:, 2:][:, spread > 0] / spread[spread > 0]
    controls = np.linalg.matrix_rank(scaled, 1e-5) if scaled.size else 0
    df = int(n - 2 - controls - studies.max())
    r = float(moments.partial_r(covariance)) if df > 1 else np.nan
    if blocks is not None and blocks.max() + 1 < n:
        rows = np.column_stack([np.ones(n), deviations])
        products = (rows[:, :, None] * rows[:, None, :]).reshape(n, -1)
        shares = np.zeros((blocks.max() + 1, products.shape[1]))
        np.add.at(shares, blocks, products)
        se = moments.jackknife_se(rows.T @ rows, shares.reshape(-1, *[rows.shape[1]] * 2))
        df = min(df, int(blocks.max()))
        p, interval_df = two_sided_p(moments.fisher_z(r) / max(se, 1e-300), df), float(df)
    else:
        # Fieller, Hartley and Pearson (1957) found the variance of z a little larger for ranks.
        se, interval_df = np.sqrt((1.06 if method == "spearman" else 1) / max(df - 1, 1)), np.inf
        p = two_sided_p(np.asarray(r * np.sqrt(max(df, 0) / max(1 - r * r, 1e-300))), max(df, 1))
    if not plain and not np.isnan(r) and (shuffled := _shuffled_p(deviations, studies)) > p:
        p = shuffled
        if p < 0.5:
            se = max(se, float(abs(moments.fisher_z(r)) / -special.ndtri(p / 2)))
    return Correlation(r, *moments.r_interval(r, se, interval_df), float(p), n, df, float(se))


def _shuffled_p(deviations: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """The tail under shuffling, where both columns have outliers that could coincide; else zero.

    Two rare species that happen to share their one rich sample have r near 1, and say little.
    """
    pair, n = deviations[:, :2], len(deviations)
    if deviations.shape[1] > 2:
        pair = pair - deviations[:, 2:] @ np.linalg.lstsq(deviations[:, 2:], pair)[0]
    pair = pair / pair.std(axis=0)
    squares = pair * pair
    skewness = np.prod((squares * pair).mean(axis=0)) / np.sqrt(n)
    kurtosis = np.prod(((squares * squares).mean(axis=0) - 3).clip(min=0)) / n
    if abs(skewness) < _MOST_SKEWNESS and kurtosis < _MOST_KURTOSIS:
        return np.zeros(())
    tails = [
        Model(pair[:, first], deviations[:, 2:], studies, binary=False).test(pair[:, 1 - first]).p
        for first in (0, 1)
    ]
    return np.max(tails)
