"""Whether two groups' top lists overlap less than the lists of arbitrary groups would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from reaudit.errors import InputError
from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.abundance.strata import InsideGroups
from reaudit.methods.design.design import Design
from reaudit.methods.diagnostics import refits
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.inference import draws_needed, permutation_p, q_values


@dataclass(frozen=True)
class OverlapNull:
    """The result of `overlap_null`.

    Attributes:
        pairs: Per pair of groups: the `jaccard` index of their top lists; its mean under permuted
            labels (`chance`), with the middle 95%; `p` and `q` for an overlap this low; the draws
            in which both groups could be tested; and the index after a `control` refit.
        naive: The same for the pooled tests.
    """

    pairs: pd.DataFrame
    naive: pd.DataFrame
    failures: Mapping[str, int]


def overlap_null(
    of: DifferentialAbundance, *, top: int = 30, permutations: int = 199, seed: int = 0
) -> OverlapNull:
    """Compare the overlap of groups' top lists with that under permuted group labels.

    Subjects swap labels within study and arm. Lists also differ when the groups carry different
    features, so a low overlap does not show that the outcome acts differently in them.

    Args:
        of: A differential abundance result with `within`.
        top: The length of a top list, ranked by distance from no effect in standard errors.
        permutations: The draws; never under 2 × pairs / alpha.
        seed: Seeds the permutations and the control refit.
    """
    grouping = refits.groups_of(of, refitted=False)
    refits.require_top(top, len(of.comparison.features))
    if len(grouping.names) < 2:
        raise InputError("`of` has one group, so there are no lists to compare", key=("of",))
    both = refits.both_tests(of)
    index = pd.MultiIndex.from_tuples(combinations(grouping.names, 2), names=["group", "other"])
    draws = max(permutations, draws_needed(len(index), of.comparison.settings.alpha))
    control_seed, *seeds = refits.new_seeds(seed, draws + 1)
    subjects = refits.exchangeable(grouping, of.comparison.design.source, of)
    nulls = np.array(repeat(partial(_permuted, both, subjects, top), seeds, "permutations"))
    observed = _overlaps(both, top, grouping.codes)
    refit, failures = refits.attempts(
        partial(refits.control_refit, grouping),
        [control_seed] * bool(grouping.clustering),
        "control refit",
    )
    control = (
        _overlaps(both, top, refit[0]) if refit and refit[0] is not None else observed * np.nan
    )
    sound, naive = (
        _table(observed[i], pd.DataFrame(nulls[:, i]), control[i], index) for i in range(2)
    )
    return OverlapNull(sound, naive, failures)


def _overlaps(tests: Sequence[InsideGroups], top: int, codes: np.ndarray) -> np.ndarray:
    """Tests × pairs of groups."""
    lists = np.array([refits.top_lists(refits.strengths(inside, codes), top) for inside in tests])
    first, second = (lists[:, side] for side in np.triu_indices(lists.shape[1], 1))
    return np.where(first.any(axis=-1) & second.any(axis=-1), refits.jaccard(first, second), np.nan)


def _permuted(tests: Sequence[InsideGroups], subjects: Design, top: int, seed: int) -> np.ndarray:
    """Each subject takes another's labels, in turn, so that those who move between groups still do."""
    order = subjects.permutations(1, seed).drawn(1)[0]
    return _overlaps(tests, top, tests[0].grouping.codes[subjects.donors(order)])


def _table(
    observed: np.ndarray, null: pd.DataFrame, control: np.ndarray, index: pd.Index
) -> pd.DataFrame:
    draws = null.count().to_numpy()
    p = permutation_p((null <= observed + 1e-12).sum().to_numpy(), draws)
    p = np.where(np.isnan(observed) | (draws == 0), np.nan, p)
    low, high = null.quantile([0.025, 0.975]).to_numpy()
    columns = {
        "jaccard": observed,
        "chance": null.mean().to_numpy(),
        "low_chance": low,
        "high_chance": high,
    }
    return pd.DataFrame(
        columns | {"p": p, "q": q_values(p), "n_draws": draws, "control": control}, index
    )
