"""Mantel correlations over many species: their median, and how groups of species differ.

Each function takes a row per species, with `r`, the `se` that chance alone gives it, and where a
structure was allowed for, the same for each of the `SCORES`, such as `r_close`. `side` is
positive if r, or else that score, lies above the median of its null. Structure biases r in every
species alike, so each test must pass both before and after whitening, and gives the larger p.
"""

import numpy as np
import pandas as pd
from scipy import optimize, stats

from reaudit.errors import InputError, unknown
from reaudit.methods.stats.inference import interval, q_values, two_sided_p
from reaudit.methods.stats.nulls import agreeing

FEWEST_SPECIES = 3
SCORES = ("close", "broad")


def median_r(tests: pd.DataFrame, alternative: str) -> dict[str, float]:
    """The median over the species that have a test, by order statistics and the sign test."""
    tests = tests[tests["p"].notna()]
    r, n_species = np.sort(tests["r"].to_numpy()), len(tests)
    if not n_species:
        return {"n_species": 0} | dict.fromkeys(("median_r", "ci_low", "ci_high", "p"), np.nan)
    above = np.array([(tests[name] > 0).sum() for name in ("r", "side")])
    below = np.array([(tests[name] < 0).sum() for name in ("r", "side")])
    greater, less = (stats.binom.sf(count - 1, n_species, 0.5).max() for count in (above, below))
    p = {"greater": greater, "less": less, "two-sided": min(1, 2 * min(greater, less))}[alternative]
    outside = int(stats.binom.ppf(0.025, n_species, 0.5))
    ends = (r[outside - 1], r[-outside]) if outside else (np.nan, np.nan)
    low, high = agreeing(ends[0], ends[1], p)
    return {
        "n_species": n_species,
        "median_r": float(np.median(r)),
        "ci_low": low,
        "ci_high": high,
        "p": float(p),
    }


def differences(tests: pd.DataFrame, reference: str | None) -> tuple[pd.DataFrame, str]:
    """Each `group`'s weighted mean r against the reference's, which is by default the largest.

    Groups may vary unequally, so each has its own variance between species, and the test is Welch's.
    """
    groups = dict(list(tests[tests["p"].notna()].groupby("group")))
    if len(groups) < 2:
        raise InputError(
            f"the species that were tested fall into {len(groups)} group(s), and a comparison "
            "needs two; a species belongs to the level that over half of its genomes have",
            key=("compare",),
        )
    if reference is None:
        reference = max(groups, key=lambda name: len(groups[name]))
    if reference not in groups:
        raise InputError(unknown("level", reference, groups), key=("reference",))
    base, rows = groups.pop(reference), {}
    for name, own in groups.items():
        rows[name] = dict.fromkeys(("effect", "ci_low", "ci_high", "p"), np.nan)
        if min(len(own), len(base)) < FEWEST_SPECIES:
            continue
        effect, se, df = _welch(own, base, "r", "se")
        p = float(two_sided_p(np.array(effect / se), df))
        for score in SCORES:
            first, second = (group.dropna(subset=f"r_{score}") for group in (own, base))
            if min(len(first), len(second)) >= FEWEST_SPECIES:
                gap, error, gap_df = _welch(first, second, f"r_{score}", f"se_{score}")
                same_way = gap * effect > 0
                p = max(p, float(two_sided_p(np.array(gap / error), gap_df)) if same_way else 1)
        ends = interval(np.array(effect), np.array(se), df)
        low, high = agreeing(float(ends[0]), float(ends[1]), p)
        rows[name] = {"effect": effect, "ci_low": low, "ci_high": high, "p": p}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("group")
    return table.assign(q=q_values(table["p"].to_numpy())), reference


def weighted_mean(values: np.ndarray, se: np.ndarray) -> tuple[float, float]:
    """A random-effects mean (Paule and Mandel 1982) and its error (Knapp and Hartung 2003)."""

    def fit(between: float) -> tuple[float, float, float]:
        weights = 1 / (se**2 + between)
        mean = np.average(values, weights=weights)
        return mean, weights @ (values - mean) ** 2 / (len(values) - 1), weights.sum()

    between = 0.0
    if fit(0)[1] > 1:
        between = optimize.brentq(lambda t: fit(t)[1] - 1, 0, 2 * values.var(ddof=1), xtol=1e-14)
    mean, dispersion, weight = fit(between)
    return float(mean), float(np.sqrt(dispersion / weight))


def _welch(
    first: pd.DataFrame, second: pd.DataFrame, value: str, error: str
) -> tuple[float, float, float]:
    """The difference of two weighted means, its error, and its degrees of freedom."""
    means, errors = np.transpose(
        [
            weighted_mean(group[value].to_numpy(), group[error].to_numpy())
            for group in (first, second)
        ]
    )
    variances, df = errors**2, np.array([len(first), len(second)]) - 1
    total = variances.sum()
    return means[0] - means[1], np.sqrt(total), total**2 / (variances**2 / df).sum()
