"""The variance of points that goes with an outcome: its share, and a permutation test of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reaudit.methods.community.points import Points, averaging, runs
from reaudit.methods.design.design import Design
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.design.units import codes

# Among more units, a statistic's variance is estimated from the pairs inside random sets of this size.
_MOST_PAIRED = 1024
# Among fewer, ties between shuffles matter, and single precision would break them.
_MOST_IN_DOUBLE = 200
_CELLS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Nuisance:
    """What is fitted before the outcome: a mean for each `stratum`, and the `covariates`."""

    stratum: np.ndarray
    covariates: np.ndarray

    @classmethod
    def of_mean(cls, n_points: int) -> Self:
        return cls(np.zeros(n_points, int), np.empty((n_points, 0)))

    @cached_property
    def _codes(self) -> np.ndarray:
        return codes(self.stratum)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self._codes)

    @cached_property
    def _average(self) -> sparse.csr_array:
        return averaging(self._codes)

    @cached_property
    def _basis(self) -> np.ndarray:
        return _orthonormal(self._centred(self.covariates), self.covariates)

    @property
    def df(self) -> int:
        """The degrees of freedom that are left."""
        return len(self.stratum) - len(self._sizes) - self._basis.shape[1]

    @cached_property
    def leverages(self) -> np.ndarray:
        return 1 / self._sizes[self._codes] + (self._basis**2).sum(axis=1)

    def residuals(self, columns: np.ndarray) -> np.ndarray:
        left, basis = self._centred(columns), self._basis.astype(columns.dtype)
        if basis.size:
            left -= basis @ (basis.T @ left)
        return left

    def directions(self, columns: np.ndarray) -> np.ndarray:
        """An orthonormal basis of what `columns` add."""
        return _orthonormal(self.residuals(columns), columns)

    def squared_residuals(self, points: Points) -> np.ndarray:
        """Each point's squared distance from its fitted value."""
        cross = points.products_with(points.combined(self._average), self._codes)
        squares = points.squared_norms - 2 * cross + (self._average @ cross)[self._codes]
        return squares - _fitted_squares(self._centred(points.times(self._basis)), self._basis)

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        if len(self._sizes) == 1:
            return columns - columns.mean(axis=0, dtype=float).astype(columns.dtype)
        return columns - (self._average.astype(columns.dtype) @ columns)[self._codes]


def _orthonormal(residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A basis of the `residuals` of `columns`, without what is only rounding error."""
    sizes = np.linalg.norm(columns, axis=0)
    vectors, lengths, _ = np.linalg.svd(residuals / np.where(sizes > 0, sizes, 1), False)
    return vectors[:, lengths > 1e-10]


def _fitted_squares(products: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What fitting `basis` takes from each point's square. `products` is the Gram matrix times it."""
    return ((2 * products - basis @ (basis.T @ products)) * basis).sum(axis=1)


@dataclass(frozen=True)
class Share:
    """A term's sum of squares by margin, that is, after everything else in the model.

    The arrays give each point's squared distance from the mean of all, from its fitted value without
    the term, and from that with it.
    """

    total: np.ndarray
    before: np.ndarray
    after: np.ndarray
    df: int
    residual_df: int

    @property
    def r2(self) -> float:
        return (self.before - self.after).sum() / self.total.sum() if self.df else np.nan

    @property
    def f(self) -> float:
        if not (self.df and self.residual_df and self.after.sum() > 1e-12 * self.total.sum()):
            return np.nan
        return (self.before.sum() / self.after.sum() - 1) * self.residual_df / self.df

    @property
    def chance(self) -> float:
        """The `r2` of a term that is unrelated to the points."""
        left = self.before.sum() / self.total.sum()
        return left * self.df / (self.df + self.residual_df) if self.df else np.nan


def share_of(points: Points, columns: np.ndarray, nuisance: Nuisance) -> Share:
    """The share of the term whose model columns are `columns`, as vegan's `adonis2` by margin."""
    total = Nuisance.of_mean(len(points)).squared_residuals(points)
    before, basis = nuisance.squared_residuals(points), nuisance.directions(columns)
    after = before - _fitted_squares(nuisance.residuals(points.times(basis)), basis)
    return Share(total, before, after, basis.shape[1], nuisance.df - basis.shape[1])


def unit_points(design: Design, points: Points) -> Points:
    """From a point per sample of the design to one per unit: its centroid, or its change."""
    return points.combined(design.unit_values(sparse.eye_array(len(points), format="csr")))


def unit_nuisance(design: Design) -> Nuisance:
    return Nuisance(design.units.stratum, design.unit_covariates)


def location_p(design: Design, units: Points, draws: int, seed: int) -> float:
    """Whether the units' centroid moves with the outcome, whatever their spread does.

    The usual F takes a wider spread in the smaller arm for a shift. Here the outcome is shuffled
    within the design's strata under two statistics that do not, and the larger p-value is given:
    Anderson et al.'s (2017) F₂, which allows each unit its own variance, and Chen and Qin's (2010),
    which also allows it its own covariance. Several levels are each set against the rest, and summed.
    """
    nuisance, observed = unit_nuisance(design), _exposures(design, design.units.outcome[None])
    if not nuisance.directions(observed[:, 0]).size or nuisance.df < 2:
        return np.nan
    squares = nuisance.squared_residuals(units)
    if not squares.sum() > 1e-12 * units.squared_norms.sum():
        return np.nan
    statistics = _Studentised(
        units.combined(sparse.eye_array(len(units)) / np.sqrt(squares.mean())),
        nuisance,
        squares / squares.mean(),
        seed,
    )
    bar = statistics(observed)
    bar -= statistics.tolerance * (1 + np.abs(bar))
    permutations, hits = shuffles(design, draws, seed), np.zeros(2, int)
    for outcomes in _shuffled_outcomes(design, permutations, observed.shape[2]):
        hits += (statistics(_exposures(design, outcomes)) >= bar).sum(axis=1)
    return float(permutations.p_value(hits.max()))


def pooled_p(design: Design, units: Points, draws: int, seed: int) -> float:
    """The usual PERMANOVA: shuffle the outcome, and compare the sums of squares that it explains."""
    nuisance = Nuisance(design.units.stratum, np.empty((len(units), 0)))
    basis = nuisance.directions(_exposures(design, design.units.outcome[None])[:, 0])
    if not basis.size:
        return np.nan
    dtype, tolerance = _precision(len(units))
    bar = (basis * units.times(basis)).sum() * (1 - tolerance)
    units, basis = units.in_precision(dtype), basis.astype(dtype)
    permutations, hits = design.permutations(draws, seed), 0
    for orders in permutations:
        for some in runs(len(orders), basis.size, 4 * _CELLS_AT_ONCE):
            columns = basis[orders[some].T].reshape(len(units), -1)
            explained = np.einsum("ij,ij->j", columns, units.times(columns))
            hits += (explained.reshape(-1, basis.shape[1]).sum(axis=1) >= bar).sum()
    return float(permutations.p_value(hits))


def shuffles(design: Design, draws: int, seed: int) -> Permutations:
    """The design's shuffles; or, for numbers that run through a subject's samples, its reversals.

    Samples that follow each other are alike, so they cannot trade places. Each subject's slope is
    reversed as a whole instead, which is a shuffle within a pair of signs.
    """
    if not _is_serial(design):
        return design.permutations(draws, seed)
    count = design.independent.max() + 1
    return Permutations(np.arange(count).repeat(2), np.tile([0, 1], count), draws, seed)


def _is_serial(design: Design) -> bool:
    return design.outcome is not None and not design.outcome.levels and design.model.serial


def _shuffled_outcomes(design: Design, shuffled: Permutations, width: int) -> Iterator[np.ndarray]:
    """Batches of draws × units."""
    units = design.units
    for orders in shuffled:
        if _is_serial(design):
            signs = 1 - 2 * (orders[:, ::2] % 2)
            owner = design.independent[units.first_sample]
            outcomes = design.model.residual_exposure * signs[:, owner]
        else:
            outcomes = units.outcome[orders]
        # Small batches stay in the processor's cache, but each reads all of a large matrix anew.
        cells = max(_CELLS_AT_ONCE, 64 * len(units))
        yield from (outcomes[some] for some in runs(len(outcomes), len(units) * width, cells))


def _exposures(design: Design, outcomes: np.ndarray) -> np.ndarray:
    """From draws × units to units × draws × columns: the outcome, or an indicator of each level."""
    assert design.outcome is not None
    if design.outcome.form == "categorical":
        return (outcomes.T[..., None] == np.unique(design.units.outcome)).astype(float)
    return (outcomes.T[..., None] - design.units.outcome.mean()) / (design.units.outcome.std() or 1)


def _precision(n_units: int) -> tuple[type, float]:
    """The type to shuffle in, and how near two statistics must be to count as tied."""
    return (np.float64, 1e-7) if n_units <= _MOST_IN_DOUBLE else (np.float32, 1e-4)


class _Studentised:
    """The two statistics of `location_p`. With R the residuals' Gram matrix and e the exposure's
    residual, of length one, both judge e'Re by what each unit's own variance would make of it."""

    def __init__(self, units: Points, nuisance: Nuisance, squares: np.ndarray, seed: int) -> None:
        self.dtype, self.tolerance = _precision(len(units))
        self.units, self.nuisance = units.in_precision(self.dtype), nuisance
        self.squares: np.ndarray = squares.astype(self.dtype)[:, None]
        self.free = np.maximum(1 - nuisance.leverages, 1e-6).astype(self.dtype)[:, None]
        order = np.lexsort((np.random.default_rng(seed).random(len(units)), nuisance.stratum))
        self.pairs: list[tuple[np.ndarray | slice, np.ndarray]] = []
        for rows in map(np.sort, np.array_split(order, -(-len(order) // _MOST_PAIRED))):
            own = replace(
                nuisance, stratum=nuisance.stratum[rows], covariates=nuisance.covariates[rows]
            )
            products: np.ndarray = self.units.take(rows).inner_products()
            products = own.residuals(np.ascontiguousarray(own.residuals(products).T))
            squared = products * products
            np.fill_diagonal(squared, 0)
            self.pairs.append((rows if len(rows) < len(units) else slice(None), squared))
        # With one set, all of R is at hand, and is the quickest way to multiply by it.
        self.whole = products if len(self.pairs) == 1 else None

    def _times(self, e: np.ndarray) -> np.ndarray:
        return (
            self.nuisance.residuals(self.units.times(e)) if self.whole is None else self.whole @ e
        )

    def __call__(self, exposures: np.ndarray) -> np.ndarray:
        """From units × draws × columns to 2 × draws."""
        n_units, n_draws, _ = exposures.shape
        e = self.nuisance.residuals(
            np.ascontiguousarray(exposures, self.dtype).reshape(n_units, -1)
        )
        lengths = np.sqrt(_dots(e, e))
        e /= np.where(lengths > 1e-4, lengths, np.inf)
        product, weights = self._times(e), e * e
        explained = _dots(e, product)
        left = np.maximum(self.squares - 2 * e * product + weights * explained, 0)
        expected = _dots(weights, left / np.maximum(self.free - weights, 1e-4))
        excess = explained - (self.squares / self.free)[:, 0] @ weights
        variance = sum(_dots(weights[rows], own @ weights[rows]) for rows, own in self.pairs)
        both = explained / np.maximum(expected, 1e-6), excess / np.sqrt(np.maximum(variance, 1e-12))
        return np.reshape(both, (2, n_draws, -1)).sum(axis=2, dtype=float)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)
