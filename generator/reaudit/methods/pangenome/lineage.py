"""Generalised least squares for units that are related, with the relatedness fitted by REML."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, special

from reaudit.data.dataset import Dataset
from reaudit.errors import AnalysisError, under
from reaudit.methods.design.design import Design
from reaudit.methods.pangenome import species
from reaudit.methods.stats import mixed
from reaudit.methods.stats.distances import Distance, as_distance
from reaudit.methods.stats.inference import interval, ratio, two_sided_p
from reaudit.methods.stats.model import Model

# Above this, no correction could make a call, so the tail need not be checked.
_WORTH_CHECKING = 0.1
_LEAST_NOISE = 1e-3


@dataclass(frozen=True)
class Slopes:
    """Per predictor: the slope, its partial correlation `r`, and its t test on `df`.

    All are NaN for a predictor that the fixed effects determine.
    """

    effect: np.ndarray
    se: np.ndarray
    r: np.ndarray
    p: np.ndarray
    df: int

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return interval(self.effect, self.se, self.df)


class LineageModel:
    """A response with fixed effects and one random effect per kernel.

    With a tree's kernel alone this is PGLS under Pagel's λ, which `shares` then holds. The
    variances are fitted once, and then serve any number of predictors (Kang et al. 2010).
    """

    def __init__(
        self,
        response: np.ndarray,
        fixed: np.ndarray,
        kernels: Sequence[np.ndarray],
        fitted_with: np.ndarray | None = None,
    ) -> None:
        """`fitted_with` is a predictor to allow for while the variances are fitted."""
        fixed = linalg.orth(fixed / np.linalg.norm(fixed, axis=0).clip(min=1e-300))
        self.df = len(response) - fixed.shape[1] - 1
        full = fixed
        if fitted_with is not None:
            full = linalg.orth(np.column_stack([fixed, fitted_with / np.linalg.norm(fitted_with)]))
        left = response - full @ (full.T @ response)
        if self.df < 2 or np.linalg.norm(left) <= 1e-9 * np.linalg.norm(response):
            raise AnalysisError(
                f"nothing varies among these {len(response)} units beyond their strata and covariates"
            )
        components = mixed.fit_components(response[:, None], full, kernels, _LEAST_NOISE)
        self.shares = components.shares
        self._whiten = mixed.whitener(components.covariance(kernels, len(response)), fixed)
        self._residuals = self._whiten @ response

    def slopes(self, predictors: np.ndarray, guarded: bool = True) -> Slopes:
        """Fit each row of `predictors` on its own.

        The t test's tail is too thin for a rare gene against a rare or skewed trait. If `guarded`,
        p is no less than that of dealing the whitened residuals at random, and `se` grows to match.
        """
        whitened, residuals = predictors @ self._whiten.T, self._residuals
        squares = np.einsum("ij,ij->i", whitened, whitened)
        typical = np.vdot(self._whiten, self._whiten) / len(residuals)
        squares *= squares > 1e-14 * typical * np.einsum("ij,ij->i", predictors, predictors)
        products, total = whitened @ residuals, residuals @ residuals
        effect = ratio(products, squares)
        left = np.maximum(total - effect * products, 1e-14 * total)
        se = np.sqrt(ratio(left / self.df, squares))
        p = np.maximum(two_sided_p(effect / se, self.df), 1e-300)
        if guarded and len(small := np.flatnonzero(p < _WORTH_CHECKING)):
            n = len(residuals)
            dealt = Model(residuals, np.empty((n, 0)), np.zeros(n, int), binary=False)
            checked = dealt.test(whitened[small].T).p
            p[small] = np.maximum(p[small], checked.clip(max=0.999))
            matching = np.abs(effect[small] / special.stdtrit(self.df, p[small] / 2))
            se[small] = np.fmax(se[small], matching)
        return Slopes(effect, se, ratio(products, np.sqrt(squares * total)), p, self.df)


def fixed_effects(design: Design) -> np.ndarray:
    """Units × columns: an intercept for each stratum, and the covariates."""
    stratum = design.units.stratum
    return np.column_stack([stratum[:, None] == np.unique(stratum), design.unit_covariates])


def between_units(design: Design, matrix: np.ndarray) -> np.ndarray:
    """From a matrix between samples to its means between units."""
    average = design.averages()
    return np.ascontiguousarray(average @ (average @ matrix).T)


def unplaced(phylogeny: Distance | pd.DataFrame | None, data: Dataset) -> dict[str, np.ndarray]:
    """By reason, masks of the samples that have no place in the phylogeny."""
    if phylogeny is None:
        return {}
    tree, ids = as_distance(phylogeny, "the phylogeny"), data.table.index
    with under("phylogeny"):
        reasons = species.matched([("the table", ids), (tree.name, tree.ids)], n_main=1)[1]
        return species.lacking(data, reasons | tree.unusable(ids.difference(list(reasons))))


def pgls(
    design: Design,
    phylogeny: Distance | pd.DataFrame,
    response: np.ndarray,
    predictor: np.ndarray,
    fixed: np.ndarray,
    blocks: np.ndarray | None = None,
) -> tuple[Slopes, float]:
    """One slope between units by phylogenetic least squares, and the phylogeny's share of variance.

    Units that share `blocks` get a further random effect. A predictor that only marks a few clades
    gets no test.
    """
    with under("phylogeny"):
        distances = as_distance(phylogeny, "the phylogeny").between(design.samples)
    distances = between_units(design, distances)
    first, second = mixed.neighbours(distances)
    if mixed.n_changes(np.abs(predictor[first] - predictor[second])) < mixed.FEWEST_CHANGES:
        raise AnalysisError(
            "the predictor changes only a few times along the phylogeny, so the two cannot be told "
            "apart"
        )
    kernels = [mixed.brownian(distances)]
    if blocks is not None and len(np.unique(blocks)) < len(blocks):
        kernels.append(mixed.centred((blocks[:, None] == blocks) * 1.0))
    model = LineageModel(response, fixed, kernels, fitted_with=predictor)
    return model.slopes(predictor[None], guarded=False), float(model.shares[0])
