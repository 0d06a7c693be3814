"""Fit the groups on half of the features, and see whether the other half's top list holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reaudit.errors import InputError
from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.abundance.strata import InsideGroups, refit_without
from reaudit.methods.diagnostics import refits
from reaudit.methods.stats.inference import ratio

_SCORES = [
    "jaccard",
    "ceiling",
    "chance",
    "control",
    "like_for_like",
    "like_for_like_chance",
    "like_for_like_control",
]


@dataclass(frozen=True)
class HeldOutLists:
    """Top lists before and after the refit.

    Attributes:
        groups: Means over the splits. `jaccard` compares the refit's top list with the part of the
            original top list that was held out, so it cannot pass its `ceiling`. `like_for_like`
            compares two top lists of the held-out half. Each has its `chance` level, and its
            `control`: the same after a refit that holds nothing out.
        splits: The same, per group and split.
        features: Each original top feature: in how many splits it was held out, and how often
            it then `persists` in the top list.
    """

    groups: pd.DataFrame
    splits: pd.DataFrame
    features: pd.DataFrame


@dataclass(frozen=True)
class HeldOutFeatures(HeldOutLists):
    """The result of `held_out_features`; `naive` is the same for the pooled tests."""

    naive: HeldOutLists
    refit_ari: float
    control_ari: float
    failures: Mapping[str, int]


def held_out_features(
    of: DifferentialAbundance, *, splits: int = 5, top: int = 30, seed: int = 0
) -> HeldOutFeatures:
    """Refit the ecotypes on half of the features, test the other half, and compare top lists.

    Args:
        of: A differential abundance result with `within` ecotypes.
        splits: Random halves.
        top: The length of a top list, ranked by distance from no effect in standard errors.
        seed: Seeds the halves and the refits.
    """
    grouping, m = refits.groups_of(of), len(of.comparison.features)
    refits.require_top(top, m // 2)
    if splits < 1:
        raise InputError(f"`splits` must be at least 1, not {splits}", key=("splits",))
    seeds = refits.new_seeds(seed, splits)
    halves = [np.sort(np.random.default_rng(s).permutation(m)[: m // 2]) for s in seeds]
    both = refits.both_tests(of)
    codes, failures = refits.attempts(
        partial(_refits, both[0]), list(zip(halves, seeds, strict=True)), "half splits"
    )
    done = {split + 1: (halves[split], *pair) for split, pair in enumerate(codes) if pair}
    sound, naive = (_compare(inside, done, top) for inside in both)
    return HeldOutFeatures(
        **vars(sound),
        naive=naive,
        refit_ari=float(
            refits.mean_known([grouping.agreement(refit) for _, refit, _ in done.values()])
        ),
        control_ari=float(
            refits.mean_known([grouping.agreement(control) for *_, control in done.values()])
        ),
        failures=failures,
    )


def _refits(inside: InsideGroups, job: tuple[np.ndarray, int]) -> tuple[np.ndarray, np.ndarray]:
    half, seed = job
    refit = refit_without(inside.comparison, inside.grouping, half, seed)
    return refit, refits.control_refit(inside.grouping, seed)


def _compare(
    inside: InsideGroups, done: Mapping[int, tuple[np.ndarray, np.ndarray, np.ndarray]], top: int
) -> HeldOutLists:
    names, features = inside.grouping.names, inside.comparison.features
    original = refits.strengths(inside, inside.grouping.codes)
    listed = refits.top_lists(original, top)
    held, persisted = np.zeros((2, *listed.shape))
    scores = np.full((len(names), len(done), len(_SCORES)), np.nan)
    for split, (half, *pair) in enumerate(done.values()):
        refit, control = (refits.top_lists(refits.strengths(inside, c)[:, half], top) for c in pair)
        part, like = listed[:, half], refits.top_lists(original[:, half], top)
        for group in np.flatnonzero(like.any(axis=1) & refit.any(axis=1)):
            unless_lost = 1 if control[group].any() else np.nan
            scores[group, split] = (
                refits.jaccard(part[group], refit[group]),
                part[group].sum() / top,
                refits.chance_jaccard(len(half), part[group].sum(), top),
                refits.jaccard(part[group], control[group]) * unless_lost,
                refits.jaccard(like[group], refit[group]),
                refits.chance_jaccard(len(half), top, top),
                refits.jaccard(like[group], control[group]) * unless_lost,
            )
            held[group, half] += 1
            persisted[group, half] += refit[group]
    groups = pd.DataFrame(refits.mean_known(scores, axis=1), names, _SCORES)
    groups["n_splits"] = (~np.isnan(scores[..., 0])).sum(axis=1)
    by_split = pd.MultiIndex.from_product([names, list(done)], names=["group", "split"])
    persistence = pd.DataFrame(
        {"n_held_out": held.ravel().astype(int), "persists": ratio(persisted, held).ravel()},
        pd.MultiIndex.from_product([names, features]),
    )
    splits = pd.DataFrame(scores.reshape(-1, len(_SCORES)), by_split, _SCORES)
    return HeldOutLists(groups, splits, persistence[listed.ravel()])
