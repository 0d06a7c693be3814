"""A linear model of many features on one exposure, with its estimates and its score test."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from reaudit.methods.stats import kernels
from reaudit.methods.stats.inference import equivalence_p, interval, ratio, two_sided_p
from reaudit.methods.stats.transforms import centred

_ATOMS_PER_SD = 4
_NORMAL_QUANTILES = special.ndtri((np.arange(8191) + 0.5) / 8191)


@dataclass(frozen=True)
class Fit:
    """Per feature: the exposure's coefficient, which is NaN where the data cannot give one.

    `robust` is its HC2 variance (Welch's, for two arms), and `plain` that of least squares.
    """

    effect: np.ndarray
    robust: np.ndarray
    plain: np.ndarray
    df: np.ndarray

    @property
    def se(self) -> np.ndarray:
        """The larger of the two: Welch's fails on sparse features, Student's on unequal spread."""
        return np.sqrt(np.maximum(self.robust, self.plain))

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return interval(self.effect, self.se, self.df)

    @property
    def p(self) -> np.ndarray:
        """Of the t test that matches the interval. `Model.test` is the one that suits any data."""
        return two_sided_p(ratio(self.effect, self.se), self.df)

    def equivalence_p(self, bound: float) -> np.ndarray:
        return equivalence_p(self.effect, self.se, self.df, bound)


@dataclass(frozen=True)
class Scores:
    """Per feature, the score test as a signed normal deviate; NaN where nothing varies."""

    z: np.ndarray

    @property
    def p(self) -> np.ndarray:
        return two_sided_p(np.nan_to_num(self.z))


@dataclass(frozen=True)
class Model:
    """One row per unit, in order of `stratum`. Each stratum has an intercept of its own.

    `serial` says that a stratum is one subject's course, whose errors may follow each other.
    Methods take `values` as units × features, or as one column. A unit whose weight is zero is
    left out for that feature.
    """

    exposure: np.ndarray
    covariates: np.ndarray
    stratum: np.ndarray
    binary: bool
    serial: bool = False

    def fit(self, values: np.ndarray, weights: np.ndarray | None = None) -> Fit:
        return self._analysed(values, weights, np.nan)[0]

    def test(
        self,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        step: float = 0,
        studentised: bool = False,
    ) -> Scores:
        """Whether the values go with the exposure, if it is dealt at random within strata.

        Two arms that can be dealt in at most 20,000 ways are enumerated. Otherwise the tail is a
        saddlepoint approximation, which holds for skewed values in unequal arms and has no floor.
        `step` is the spacing of values that lie on a lattice, for a continuity correction.
        `studentised` keeps a wider spread in the smaller arm from passing for a shift.
        """
        return self._analysed(values, weights, step, studentised)[1]

    def fit_and_test(
        self, values: np.ndarray, weights: np.ndarray | None = None, *, ranked: bool = False
    ) -> tuple[Fit, Scores]:
        """`fit` and a studentised `test` in one pass; if `ranked`, of the residuals' normal scores."""
        return self._analysed(values, weights, 0, studentised=True, ranked=ranked)

    def influence(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Features × units: each effect, less that without the unit."""
        found = np.zeros(np.atleast_2d(values.T).shape)
        self._analysed(values, weights, np.nan, influence=found)
        return found

    def take(self, units: np.ndarray) -> "Model":
        return replace(
            self,
            exposure=self.exposure[units],
            covariates=self.covariates[units],
            stratum=self.stratum[units],
        )

    @cached_property
    def residual_exposure(self) -> np.ndarray:
        """The exposure, less what strata and covariates explain."""
        exposure, covariates = (
            centred(self.exposure, self.stratum),
            centred(self._covariates.T, self.stratum),
        )
        if not covariates.size:
            return exposure
        return exposure - covariates @ np.linalg.lstsq(covariates, exposure, rcond=1e-9)[0]

    @property
    def estimable(self) -> bool:
        """False where strata and covariates determine the exposure."""
        left = (self.residual_exposure**2).sum()
        return bool(left > 1e-9 * (centred(self.exposure, self.stratum) ** 2).sum())

    @property
    def df(self) -> int:
        """The residual degrees of freedom of a feature that every unit has."""
        informative = np.isin(
            self.stratum, self.stratum[np.abs(centred(self.exposure, self.stratum)) > 1e-12]
        )
        covariates = centred(self._covariates.T, self.stratum)
        rank = np.linalg.matrix_rank(covariates[informative]) if covariates.size else 0
        return int(informative.sum() - len(np.unique(self.stratum[informative])) - rank - 1)

    def _analysed(
        self,
        values: np.ndarray,
        weights: np.ndarray | None,
        step: float,
        studentised: bool = False,
        ranked: bool = False,
        influence: np.ndarray | None = None,
    ) -> tuple[Fit, Scores]:
        def by_feature(array: np.ndarray) -> np.ndarray:
            return np.require(np.atleast_2d(array.T), float, ["C", "W"])

        *fit, tail = kernels.analyse(
            by_feature(values),
            np.empty((0, 0)) if weights is None else by_feature(weights),
            np.require(self.exposure, float, ["C", "W"]),
            self._covariates,
            np.require(self.stratum, np.int64, ["C", "W"]),
            self._atoms,
            self.serial,
            float(step),
            studentised,
            _NORMAL_QUANTILES if ranked else np.empty(0),
            np.empty((0, 0)) if influence is None else influence,
        )
        fitted = Fit(*fit)
        if self.serial:
            tail = np.sign(tail) * np.maximum(np.abs(tail), np.nan_to_num(fitted.p, nan=1) / 2)
        return fitted, Scores(-np.sign(tail) * special.ndtri(np.clip(np.abs(tail), 1e-300, 0.5)))

    @cached_property
    def _covariates(self) -> np.ndarray:
        """Covariates × units, on one scale, without those that are constant."""
        if not len(self.covariates):
            return np.empty((0, 0))
        spread = self.covariates.std(axis=0)
        varying = spread > 1e-9 * np.abs(self.covariates).max(axis=0)
        scaled = (self.covariates - self.covariates.mean(axis=0))[:, varying] / spread[varying]
        return np.ascontiguousarray(scaled.T)

    @cached_property
    def _atoms(self) -> np.ndarray:
        """A continuous exposure's standardised residuals, as some values and their shares."""
        residuals = self.residual_exposure[np.abs(centred(self.exposure, self.stratum)) > 0]
        if self.binary:
            return np.empty((2, 0))
        if not residuals.any():
            return np.array([[-1.0, 1.0], [0.5, 0.5]])
        bins = np.unique((residuals / residuals.std() * _ATOMS_PER_SD).round(), return_inverse=True)
        shares = np.bincount(bins[1]) / len(residuals)
        atoms = np.bincount(bins[1], residuals - residuals.mean()) / np.bincount(bins[1])
        return np.array([atoms / np.sqrt(shares @ atoms**2), shares])
