"""What one estimate becomes under each of several normal priors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from reaudit.errors import InputError
from reaudit.methods.stats.inference import interval


def prior_reuse(
    y: float, variance: float, priors: Mapping[str, tuple[float, float]]
) -> pd.DataFrame:
    """The normal posterior under each prior, which is given as its mean and variance.

    `prior_weight` is the prior's share of the posterior mean. The arithmetic cannot tell a prior that
    came from these data: that is for the lineage to say.

    Examples:
        >>> prior_reuse(2, 1, {"neutral": (0, 1), "reused": (2, 1)})[["mean", "variance"]].to_numpy()
        array([[1. , 0.5],
               [2. , 0.5]])
    """
    if not priors:
        raise InputError("give at least one prior", key=("priors",))
    means, variances = np.array(list(priors.values()), dtype=float).T
    if not np.isfinite([y, variance, *means, *variances]).all() or min(variance, *variances) <= 0:
        raise InputError("means must be finite, and variances finite and above 0")
    weight = variance / (variance + variances)
    mean, posterior = weight * means + (1 - weight) * y, weight * variances
    low, high = interval(mean, np.sqrt(posterior))
    columns = {
        "prior_mean": means,
        "prior_variance": variances,
        "prior_weight": weight,
        "mean": mean,
        "variance": posterior,
        "ci_low": low,
        "ci_high": high,
        "probability_positive": special.ndtr(mean / np.sqrt(posterior)),
    }
    return pd.DataFrame(columns, pd.Index(list(priors), name="prior"))
