"""The two parts of a difference in sparse data: who carries a feature, and how much they carry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from reaudit.methods.abundance.cells import Slot
from reaudit.methods.stats.inference import ratio, two_sided_p


@dataclass(frozen=True)
class Carriers:
    """Per feature, pooled over slots, as case minus control.

    `effect` is the difference in log abundance among carriers. `presence` and `spread` are z
    statistics for the share of carriers (Mantel-Haenszel) and for their log variance.
    """

    effect: np.ndarray
    se: np.ndarray
    presence: np.ndarray
    spread: np.ndarray

    def support(self, direction: np.ndarray) -> np.ndarray:
        """The smallest p-value that a difference in `direction` may claim.

        The scale has a floor, so wider spread alone raises a mean. Where the spread differs, the
        difference must also show in one of the two parts, which have no floor.
        """
        parts = np.array([ratio(self.effect, self.se, otherwise=0), self.presence])
        best = np.maximum((parts * np.sign(direction)).max(axis=0), 0)
        return np.where(np.abs(self.spread) > 2, np.minimum(1, 2 * two_sided_p(best)), 0)


def compare_carriers(slots: Sequence[Slot], logs: np.ndarray) -> Carriers:
    """`logs` is samples × features, with NaN where a feature is absent."""
    top, weight, excess, chance = np.zeros((4, logs.shape[1]))
    squares, df, reach = np.zeros((3, 2, logs.shape[1]))
    for slot in slots:
        average, case = slot.average, slot.design.case
        n, totals, sums_of_squares = _carrier_sums(logs, average.indptr, average.indices, case)
        people, centre = np.array([case.sum(), (~case).sum()]), ratio(totals, n, otherwise=0)
        share = ratio(n.prod(axis=0), n.sum(axis=0), otherwise=0)
        top += share * (centre[0] - centre[1])
        weight += share
        reach += ratio(share**2, n, otherwise=0)
        squares += sums_of_squares - n * centre**2
        df += np.maximum(n - 1, 0)
        prevalence = n.sum(axis=0) / people.sum()
        excess += n[0] - people[0] * prevalence
        chance += people.prod() * prevalence * (1 - prevalence) / (people.sum() - 1)
    squares = np.maximum(squares, 0)
    variances, common = ratio(squares, df), ratio(squares.sum(axis=0), df.sum(axis=0))
    se = ratio(np.sqrt(np.fmax((reach * variances).sum(axis=0), weight * common)), weight)
    log_ratio = np.log(variances[0] + 1e-12) - np.log(variances[1] + 1e-12)
    spread = np.nan_to_num(log_ratio / np.sqrt(ratio(np.array(2), df).sum(axis=0)))
    return Carriers(
        ratio(top, weight, otherwise=0), se, ratio(excess, np.sqrt(chance), otherwise=0), spread
    )


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _carrier_sums(
    logs: np.ndarray, starts: np.ndarray, rows: np.ndarray, case: np.ndarray
) -> np.ndarray:
    """Per arm and feature: the carriers, and the sum and sum of squares of their mean logs."""
    m = logs.shape[1]
    sums, total, seen = np.zeros((3, 2, m)), np.zeros(m), np.zeros(m)
    for subject in range(len(case)):
        for row in rows[starts[subject] : starts[subject + 1]]:
            for j in range(m):
                value = logs[row, j]
                total[j] += 0.0 if np.isnan(value) else value
                seen[j] += 0.0 if np.isnan(value) else 1.0
        arm = 0 if case[subject] else 1
        for j in range(m):
            mean = total[j] / max(seen[j], 1.0)
            sums[0, arm, j] += min(seen[j], 1.0)
            sums[1, arm, j] += mean
            sums[2, arm, j] += mean * mean
            total[j] = seen[j] = 0
    return sums
