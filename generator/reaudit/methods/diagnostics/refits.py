"""What the checks share: refits that may fail, and top lists with their chance overlap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import stats

from reaudit.errors import AnalysisError, InputError
from reaudit.methods.abundance.cells import pool
from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.abundance.strata import Designs
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.inference import q_values, ratio

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class _Failed:
    reason: str


def attempts(
    function: Callable[[Item], Value], items: Sequence[Item], what: str
) -> tuple[list[Value | None], dict[str, int]]:
    """Each item's value, or None where its fit failed; and the failures, counted by reason."""
    outcomes = repeat(partial(_attempt, function), items, what)
    reasons = [outcome.reason for outcome in outcomes if isinstance(outcome, _Failed)]
    values = [None if isinstance(outcome, _Failed) else outcome for outcome in outcomes]
    return values, {reason: reasons.count(reason) for reason in sorted(set(reasons))}


def _attempt(function: Callable[[Item], Value], item: Item) -> Value | _Failed:
    try:
        return function(item)
    except (AnalysisError, np.linalg.LinAlgError) as error:
        return _Failed(str(error))


def new_seeds(seed: int, count: int) -> list[int]:
    return np.random.default_rng(seed).integers(1, 2**30, count).tolist()


def groups_of(of: DifferentialAbundance, *, refitted: bool = True) -> Grouping:
    if of.grouping is None or (refitted and of.grouping.clustering is None):
        needed = "ecotypes, which can be refitted" if refitted else "groups"
        raise InputError(f"`of` must be a test with `within` {needed}", key=("of",))
    return of.grouping


def both_tests(of: DifferentialAbundance, grouping: Grouping) -> tuple[Designs, Designs]:
    """The sound test and common practice, each inside the groups."""
    return Designs(of.comparison, grouping), Designs(of.naive.comparison, grouping)


def control_refit(grouping: Grouping, seed: int) -> np.ndarray:
    """The groups under another seed, with nothing held out."""
    return grouping.refit(grouping.values, seed=seed)


def strengths(designs: Designs, codes: np.ndarray) -> np.ndarray:
    """Groups × features of |effect| / se, which ranks features without a permutation p's ties."""
    comparison = designs.comparison
    slots = [slot for slot in designs.slots(codes) if not slot.excluded]
    found = np.full((len(designs.grouping.names), len(comparison.features)), np.nan)
    for group in {slot.group for slot in slots}:
        pooled = pool(comparison.cells(slots, group))
        found[group] = ratio(np.abs(pooled.effect), pooled.se, otherwise=0)
    return found


def top_lists(strength: np.ndarray, top: int) -> np.ndarray:
    """A mask of each group's `top` features; empty for a group that could not be tested."""
    ranks = np.argsort(np.argsort(-strength, axis=1, kind="stable"), axis=1)
    return (ranks < top) & ~np.isnan(strength)


def require_top(top: int, features: int) -> None:
    if not 1 <= top < features:
        raise InputError(
            f"`top` must be under the {features} features ranked, not {top}", key=("top",)
        )


def jaccard(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between masks, along the last axis; missing where both are empty."""
    return ratio((first & second).sum(axis=-1), (first | second).sum(axis=-1))


def chance_jaccard(features: int, first: int, second: int) -> float:
    """The mean Jaccard index of two random lists of these sizes."""
    shared = np.arange(min(first, second) + 1)
    chances = stats.hypergeom.pmf(shared, features, first, second)
    return float(chances @ ratio(shared, first + second - shared))


def mean_known(values: Any, axis: int | None = None) -> np.ndarray:
    """The mean of the values that are not missing; missing if all are."""
    values = np.asarray(values, dtype=float)
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def cutoff_draws(p: np.ndarray, alpha: float) -> tuple[float, int]:
    """The p-value at which an analysis's correction cut, and enough permutations to judge by it."""
    cutoff = (
        alpha * max(int((q_values(p.ravel()) < alpha).sum()), 1) / max(int((~np.isnan(p)).sum()), 1)
    )
    return cutoff, max(999, int(4 / cutoff))
