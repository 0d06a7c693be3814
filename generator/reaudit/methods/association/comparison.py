"""Compare one column between two groups, by ranks."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numba
import numpy as np
import pandas as pd
from scipy import special, stats

from reaudit.data.selectors import Selector, select
from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.association.units import (
    Units,
    as_numbers,
    columns_of,
    label_codes,
    names_in,
    units,
)
from reaudit.methods.design.alignment import Columns

ALTERNATIVES = ("two-sided", "greater", "less")


@dataclass(frozen=True)
class RankTest:
    u: float
    p: float
    n_cases: int
    n_controls: int


@dataclass(frozen=True)
class GroupComparison(RankTest):
    """The result of `compare_groups`.

    Attributes:
        u: The pairs in which the case is higher, with ties as halves, summed over studies.
        effect: The Hodges-Lehmann shift: the median of case minus control. It has a 95% interval.
        superiority: The chance that a case exceeds a control; 0.5 with no difference.
        groups: Per arm: `n` subjects, `n_missing` samples, and the `median` and quartiles.
        design: Per study: `n_cases`, `n_controls`, and whether it is `used`.
        naive: The test on pooled samples.
    """

    effect: float
    ci_low: float
    ci_high: float
    superiority: float
    p_equivalence: float
    groups: pd.DataFrame
    design: pd.DataFrame
    naive: RankTest
    arms: pd.Series
    left_out: Mapping[str, int]


def compare_groups(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    value: str,
    case: Selector,
    control: Selector,
    alternative: str = "two-sided",
    equivalence: float | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
) -> GroupComparison:
    """A Mann-Whitney test on subjects' means, within studies.

    Args:
        table, metadata: Between them, the columns.
        value: The column to compare.
        case, control: Selectors, as in {"habitat": "soil"}.
        alternative: "greater" asks whether cases are higher; or "less", or "two-sided".
        equivalence: Test that the shift lies within ± this bound.
        subject, study, block: The design's columns.

    Example:
        >>> table = pd.DataFrame({"size": [3, 5, 6, 1, 2, 4], "from": list("aaabbb")})
        >>> found = compare_groups(table, value="size", case={"from": "a"}, control={"from": "b"})
        >>> found.u, found.effect
        (8.0, 2.0)
    """
    require_choice("alternative", alternative, ALTERNATIVES)
    needed = names_in(value, list(case), list(control), subject, study, block)
    frame, left_out = columns_of(table, metadata, needed)
    with under("value"):
        values = as_numbers(frame[value])
    with under("case"):
        cases = select(frame, case).to_numpy()
    with under("control"):
        controls = select(frame, control).to_numpy()
    if (both := cases & controls).any():
        raise InputError(f"{both.sum()} samples are both cases and controls", key=("control",))
    chosen, known = cases | controls, ~np.isnan(values)
    if not (cases & known).any() or not (controls & known).any():
        raise AnalysisError(f"one of the groups has no value of {value}")
    if (people := label_codes(frame, subject, "subject")) is not None:
        twice = chosen & np.isin(people, np.intersect1d(people[cases], people[controls]))
        left_out |= {"subject in both arms": int(twice.sum())} if twice.any() else {}
        chosen &= ~twice
    used = units(np.column_stack([values, cases])[chosen], frame[chosen], subject, study, block)
    means, is_case = used.values[:, 0], used.values[:, 1] > 0.5

    sizes = np.array([np.bincount(used.studies, arm) for arm in (is_case, ~is_case)], dtype=int)
    sample_arms = pd.Series(np.where(cases, "case", "control"), frame.index)[chosen]
    plain = not (subject or study or block)
    naive = _mann_whitney(values[cases & known], values[controls & known], alternative)
    found = dict.fromkeys(("u", "p", "effect", "ci_low", "ci_high", "superiority"), np.nan)
    within = np.nan
    if sizes.size and sizes.min(axis=0).any():
        shift = _Shift(means, is_case, used)
        found = shift.estimates(alternative)
        if sizes.shape[1] == 1 and used.n_blocks == len(means):
            test = naive if plain else _mann_whitney(means[is_case], means[~is_case], alternative)
            found["p"] = test.p
        if equivalence:
            within = max(shift.p(-equivalence, "greater"), shift.p(equivalence, "less"))
    both_arms = sizes.min(axis=0) > 0
    return GroupComparison(
        **found,
        n_cases=int(sizes[0, both_arms].sum()),
        n_controls=int(sizes[1, both_arms].sum()),
        p_equivalence=within,
        groups=pd.DataFrame(
            [
                (int(arm.sum()), int((rows & ~known).sum()), *_quartiles(means[arm]))
                for arm, rows in ((is_case, cases), (~is_case, controls))
            ],
            pd.Index(["case", "control"], name="arm"),
            ["n", "n_missing", "lower_quartile", "median", "upper_quartile"],
        ),
        design=pd.DataFrame(
            {"n_cases": sizes[0], "n_controls": sizes[1], "used": both_arms}, used.study_names
        ),
        naive=naive,
        arms=sample_arms[known[chosen]],
        left_out={**left_out, **used.left_out},
    )


def _quartiles(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, [0.25, 0.5, 0.75]) if len(values) else np.full(3, np.nan)


def _mann_whitney(cases: np.ndarray, controls: np.ndarray, alternative: str) -> RankTest:
    u, p = stats.mannwhitneyu(cases, controls, alternative=alternative)
    return RankTest(float(u), 1.0 if np.isnan(p) else float(p), len(cases), len(controls))


class _Shift:
    """Van Elteren's statistic, as a function of a shift that is taken off the cases."""

    def __init__(self, values: np.ndarray, case: np.ndarray, used: Units) -> None:
        order = np.lexsort((values, case, used.studies))
        self.values, self.case, self.blocks = values[order], case[order], used.blocks[order]
        # Each study's controls, then its cases, each in rising order.
        cell = 2 * used.studies[order] + self.case
        self.edges = np.searchsorted(cell, np.arange(2 * used.studies.max() + 3))
        self.controls, self.cases = np.diff(self.edges).reshape(-1, 2).T
        self.weights = 1 / (self.cases + self.controls + 1)
        self.centre = self.weights @ (self.cases * self.controls) / 2
        self.blocked = used.n_blocks < len(values)
        self.df = used.n_blocks - 1 if self.blocked else np.inf

    def estimates(self, alternative: str) -> dict[str, float]:
        step = self.weights.min() / 4
        effect = (self.solve(step) + self.solve(-step)) / 2
        margin = special.stdtrit(self.df, 0.975) * self.spread(effect) + 2 * step
        wins = _wins(self.values, self.edges, 0.0)
        return {
            "u": float(wins.sum()),
            "p": self.p(0, alternative),
            "effect": effect,
            "ci_low": self.solve(margin),
            "ci_high": self.solve(-margin),
            "superiority": float(self.weights @ wins / self.centre / 2),
        }

    def p(self, shift: float, alternative: str) -> float:
        excess = self.weights @ _wins(self.values, self.edges, float(shift)) - self.centre
        signed = {"greater": excess, "less": -excess, "two-sided": abs(excess)}[alternative]
        if not (spread := self.spread(shift)) > 0:
            return 1.0
        tail = special.stdtr(self.df, -(signed - self.weights.min() / 2) / spread)
        return float(min(1, tail * (2 if alternative == "two-sided" else 1)))

    def spread(self, shift: float) -> float:
        """The statistic's standard deviation. With blocks it is at least what they show."""
        variance, terms = 0.0, np.zeros(len(self.values))
        for start, end in pairwise(self.edges[::2]):
            case, n = self.case[start:end], end - start
            scores = stats.rankdata(self.values[start:end] - shift * case) / (n + 1) - 0.5
            variance += case.var() * n / max(n - 1, 1) * (scores @ scores)
            terms[start:end] = (case - case.mean()) * scores
        shown = (np.bincount(self.blocks, terms) ** 2).sum() if self.blocked else 0
        return float(np.sqrt(max(variance, shown)))

    def solve(self, excess: float) -> float:
        """The shift at which the statistic falls through this excess; NaN if it never does."""
        if not abs(excess) < self.centre:
            return np.nan
        reach = np.ptp(self.values) or 1.0
        shift = _bisect(self.values, self.edges, self.weights, self.centre + excess, reach)
        return float(np.round(shift, 11 - int(np.log10(reach)))) + 0.0


@numba.njit(cache=True)
def _wins(values: np.ndarray, edges: np.ndarray, shift: float) -> np.ndarray:
    """Per study, the pairs in which the shifted case is higher, with ties as halves."""
    wins = np.zeros(len(edges) // 2)
    for study in range(len(wins)):
        start, middle, end = edges[2 * study : 2 * study + 3]
        under = up_to = start
        for case in range(middle, end):
            while under < middle and values[under] < values[case] - shift:
                under += 1
            while up_to < middle and values[up_to] <= values[case] - shift:
                up_to += 1
            wins[study] += (under + up_to) / 2 - start
    return wins


@numba.njit(cache=True)
def _bisect(
    values: np.ndarray, edges: np.ndarray, weights: np.ndarray, target: float, reach: float
) -> float:
    low, high = -2 * reach, 2 * reach
    for _ in range(50):
        middle = (low + high) / 2
        if (weights * _wins(values, edges, middle)).sum() > target:
            low = middle
        else:
            high = middle
    return (low + high) / 2
