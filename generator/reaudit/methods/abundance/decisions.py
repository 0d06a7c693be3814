"""From estimates to the p-values of three questions: is there an effect, is it small, does it vary?

Columns are groups × levels × features, with NaN where nothing could be tested.
"""

import numpy as np
from scipy import special

from reaudit.methods.abundance.directions import joined, learned_weights
from reaudit.methods.abundance.estimators import Columns
from reaudit.methods.abundance.settings import POOLED, Settings
from reaudit.methods.stats.inference import equivalence_p, interval, ratio, simes, two_sided_p

PARTS = ("presence", "abundance")
_SHOWS = 1.96


def direction_weights(columns: Columns) -> np.ndarray | None:
    """For each test, the weights of `joined`; None where the method has no use for them."""
    if "z" in columns:
        return None
    presence, abundance = (columns[f"{part}_z"] for part in PARTS)
    return learned_weights(presence.ravel(), abundance.ravel()).reshape(*presence.shape, -1)


def decided(
    columns: Columns, weights: np.ndarray | None, settings: Settings, only_presence: bool
) -> Columns:
    """The columns that a reader sees. `only_presence` says that the table holds 0 and 1."""
    effect = columns["effect"]
    if weights is None:
        strength = np.nan_to_num(columns["z"])
        p = two_sided_p(strength)
    else:
        effect, p, strength = (own.reshape(effect.shape) for own in _two_part(columns, weights))
    if settings.method != POOLED:
        # Evidence that points against the estimate does not support the call that would be made.
        p = np.where(strength * effect > 0, p, 1.0)
    found = {"effect": effect, **_interval(columns, ""), "p": np.where(np.isnan(effect), np.nan, p)}
    found["ci_low"] = np.minimum(found["ci_low"], effect)
    found["ci_high"] = np.maximum(found["ci_high"], effect)
    parts = [f"{part}_" for part in PARTS if f"{part}_z" in columns]
    for prefix in parts:
        known = ~np.isnan(columns[f"{prefix}se"])
        found[prefix[:-1]] = np.where(known, columns[f"{prefix}effect"], np.nan)
        found |= _interval(columns, prefix)
        found[f"p_{prefix[:-1]}"] = np.where(
            known, two_sided_p(np.nan_to_num(columns[f"{prefix}z"])), np.nan
        )
    for prefix in ["", *parts] if settings.method in ("two_part", "mann_whitney") else ():
        # An interval must not claim what its own test could not show.
        unshown = found[f"p_{prefix[:-1]}" if prefix else "p"] > 0.05
        for end, widest in ((f"{prefix}ci_low", np.minimum), (f"{prefix}ci_high", np.maximum)):
            found[end] = np.where(unshown, widest(found[end], 0), found[end])
    found |= {
        name: columns[name] for name in ("prevalence", "concordance", "i2") if name in columns
    }
    if settings.equivalence is not None:
        bounded = _equivalence(
            columns, [""] if only_presence else ["", *parts], settings.equivalence
        )
        found["p_equivalence"] = np.where(np.isnan(effect), np.nan, bounded)
    return found


def heterogeneity(columns: Columns) -> np.ndarray:
    """Per feature, the p-value that its effect differs between the groups.

    The whole effect must differ, and so must one part compared with itself. Presence must differ as
    a ratio of carriers, of non-carriers and of odds, since the groups' own prevalences decide which
    of these stays constant. A subject in two groups makes the test conservative.
    """

    def differs(prefix: str) -> np.ndarray:
        return _cochran_p(*(columns[prefix + name] for name in ("effect", "se", "df")))

    p = differs("")
    if "absence_effect" in columns:
        odds = _cochran_p(
            columns["presence_effect"] - columns["absence_effect"],
            columns["presence_se"] + columns["absence_se"],
            columns["presence_df"],
        )
        presence = np.maximum.reduce([differs("presence_"), differs("absence_"), odds])
        p = np.maximum(p, np.nan_to_num(simes(np.array([presence, differs("abundance_")])), nan=1))
    return simes(p)


def _two_part(columns: Columns, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The effect, p and signed strength of each test, flattened.

    The sum of the parts may point against the part that shows. If the other is mere noise, the effect
    is the part that shows. If both show, the sum stands, and only the part on its side is evidence.
    """
    effect, weights = columns["effect"].flatten(), weights.reshape(columns["effect"].size, -1)
    z, parts = (
        np.array([columns[f"{part}_{name}"].ravel() for part in PARTS]) for name in ("z", "effect")
    )
    p, strength = joined(z[0], z[1], weights)
    against, shows = strength * effect < 0, np.abs(z) > _SHOWS
    alone = against & (shows.sum(axis=0) == 1)
    effect[alone] = np.where(shows, parts, 0).sum(axis=0)[alone]
    if (opposed := against & shows.all(axis=0)).any():
        agreeing = np.where(z * effect > 0, z, 0)[:, opposed]
        p[opposed], strength[opposed] = joined(agreeing[0], agreeing[1], weights[opposed])
    return effect, p, strength


def _interval(columns: Columns, prefix: str) -> Columns:
    effect, se, df = (columns[prefix + name] for name in ("effect", "se", "df"))
    low, high = interval(effect, np.where(se > 0, se, np.nan), df)
    return {f"{prefix}ci_low": low, f"{prefix}ci_high": high}


def _equivalence(columns: Columns, prefixes: list[str], bound: float) -> np.ndarray:
    """The whole and each part must lie within the bound. One that is unknown might not."""
    each = [
        equivalence_p(
            columns[f"{prefix}effect"], columns[f"{prefix}se"], columns[f"{prefix}df"], bound
        )
        for prefix in prefixes
    ]
    return np.nan_to_num(each, nan=1).max(axis=0)


def _cochran_p(effect: np.ndarray, se: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Welch's (1951) test of equal effects along the first axis, among those that are known."""
    weights = ratio(np.ones(1), se**2, otherwise=0)
    known, effect = weights > 0, np.nan_to_num(effect)
    k, mass = known.sum(axis=0), weights.sum(axis=0)
    squares = (weights * (effect - ratio((weights * effect).sum(axis=0), mass)) ** 2).sum(axis=0)
    doubt = np.where(known, (1 - ratio(weights, mass)) ** 2 / df, 0).sum(axis=0) + 1e-9
    statistic = ratio(squares, (k - 1) * (1 + ratio(2 * (k - 2) * doubt, k**2 - 1)))
    return special.fdtrc(np.maximum(k - 1, 1), np.maximum(k**2 - 1, 1) / (3 * doubt), statistic)
