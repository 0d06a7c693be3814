"""Linear mixed models whose random effects are given as covariance matrices, or kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.sparse.csgraph import minimum_spanning_tree

from reaudit.methods.stats.inference import ratio

# A trait that changed three times or fewer cannot be told from the lineages that it marks.
FEWEST_CHANGES = 3.5
_MOST_STEPS = 50
_MOST_HALVINGS = 8


@dataclass(frozen=True)
class Components:
    """The variance that each kernel explains, and the `noise` that is each unit's own."""

    variances: np.ndarray
    noise: float

    @property
    def shares(self) -> np.ndarray:
        return self.variances / (self.variances.sum() + self.noise)

    def covariance(self, kernels: Sequence[np.ndarray], n_units: int) -> np.ndarray:
        total = np.diag(np.full(n_units, self.noise))
        for variance, kernel in zip(self.variances, kernels, strict=True):
            if variance:
                total += variance * kernel
        return total


def centred(kernel: np.ndarray) -> np.ndarray:
    """The kernel with its row and column means removed, and a mean variance of 1."""
    means = kernel.mean(axis=0)
    kernel = kernel - means
    kernel -= (means - means.mean())[:, None]
    scale = kernel.trace() / len(kernel)
    kernel *= 1 / scale if scale > 1e-12 * np.abs(means).max() else 0
    return kernel


def valid_kernel(similarities: np.ndarray) -> np.ndarray:
    """The nearest centred covariance matrix. Measured distances, such as ANI, give none exactly."""
    kernel = centred(similarities)
    try:
        linalg.cholesky(kernel + np.diag(np.full(len(kernel), 1e-8)), check_finite=False)
    except linalg.LinAlgError:
        variances, axes = linalg.eigh(kernel, overwrite_a=True, check_finite=False)
        axes *= np.sqrt(variances.clip(min=0))
        return centred(axes @ axes.T)
    return kernel


def brownian(distances: np.ndarray) -> np.ndarray:
    """The covariance of a trait that drifts along these distances."""
    return valid_kernel(-distances)


def fit_components(
    responses: np.ndarray,
    fixed: np.ndarray,
    kernels: Sequence[np.ndarray],
    least_noise: float = 1e-4,
    tolerance: float = 1e-7,
) -> Components:
    """REML estimates, by average-information steps (Gilmour et al. 1995) kept non-negative.

    Args:
        responses: Units × responses, which share one covariance up to their scale.
        fixed: Units × fixed effects, of full rank.
        kernels: Each units × units, with a mean variance near 1.
        least_noise: The floor on the noise, as a share of the responses' variance.
        tolerance: The gain in log likelihood at which to stop.
    """
    n_units, rank = fixed.shape
    residuals = responses - fixed @ linalg.lstsq(fixed, responses)[0]
    scale = (residuals**2).sum() / (n_units - rank)
    residuals = residuals / np.sqrt(scale)
    floor = np.r_[np.zeros(len(kernels)), least_noise]

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        covariance = Components(weights[:-1], weights[-1]).covariance(kernels, n_units)
        log_determinant, precision = _projected_inverse(covariance, fixed)
        return -(log_determinant + np.vdot(residuals, precision @ residuals)) / 2, precision

    weights = np.array([*(kernel.any() / (2 * len(kernels)) for kernel in kernels), 0.5])
    likelihood, precision = evaluate(weights)
    for _ in range(_MOST_STEPS):
        scores = precision @ residuals
        moved = np.array([*(kernel @ scores for kernel in kernels), scores])
        traces = [*(np.vdot(precision, kernel) for kernel in kernels), precision.trace()]
        flat = moved.reshape(len(moved), -1)
        gradient = flat @ scores.ravel() - traces
        information = flat @ (precision @ moved).reshape(len(moved), -1).T
        step = _bounded_step(information, gradient, weights - floor)
        if gradient @ step / 4 < tolerance:
            break
        for halvings in range(_MOST_HALVINGS):
            trial = np.maximum(weights + step / 2**halvings, floor)
            trial_likelihood, trial_precision = evaluate(trial)
            if trial_likelihood > likelihood:
                weights, likelihood, precision = trial, trial_likelihood, trial_precision
                break
        else:
            break
    return Components(weights[:-1] * scale, float(weights[-1] * scale))


def whitener(covariance: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The map from a response to residuals that are uncorrelated and free of the fixed effects.

    The symmetric root is used, since it keeps each residual closest to its own unit.
    """
    variances, axes = linalg.eigh(covariance, overwrite_a=True, check_finite=False)
    axes /= variances**0.25
    root = axes @ axes.T
    basis = linalg.orth(root @ fixed)
    root -= basis @ (basis.T @ root)
    return root


def neighbours(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each edge of the shortest tree that joins all units."""
    # SciPy reads a zero as no edge.
    return minimum_spanning_tree(np.triu(distances + (distances.max() or 1), 1)).nonzero()


def n_changes(steps: np.ndarray) -> np.ndarray:
    """How many times a trait changes, from its absolute steps between `neighbours` (first axis).

    It is the count of steps if they are all 0 or 1, and is near 1 if one step dwarfs the others.
    """
    return ratio(steps.sum(axis=0) ** 2, (steps**2).sum(axis=0), 0)


def _projected_inverse(covariance: np.ndarray, fixed: np.ndarray) -> tuple[float, np.ndarray]:
    """REML's log determinant, and V⁻¹ − V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹."""
    factor = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    inverse = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    inverse += np.triu(inverse, 1).T
    weighted = inverse @ fixed
    information = fixed.T @ weighted
    inverse -= weighted @ np.linalg.solve(information, weighted.T)
    return log_determinant + np.linalg.slogdet(information)[1], inverse


def _bounded_step(information: np.ndarray, gradient: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Newton's step, where no weight may fall by more than its `room`."""
    scale = np.sqrt(information.diagonal().clip(min=1e-12 * information.max()))
    # The ridge keeps the step defined where two kernels are alike.
    root = np.linalg.cholesky(information / np.outer(scale, scale) + 1e-6 * np.eye(len(scale))).T
    target = root @ (room * scale) + np.linalg.solve(root.T, gradient / scale)
    return optimize.nnls(root, target, maxiter=100 * len(scale))[0] / scale - room
