"""The two parts of a difference in sparse data: who carries a feature, and how much they carry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reaudit.methods.contrasts.cells import Slot
from reaudit.methods.inference import ratio, two_sided_p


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
    present = ~np.isnan(logs)
    filled, carried = np.where(present, logs, 0), present.astype(float)
    top, weight, excess, chance = np.zeros((4, logs.shape[1]))
    squares, df, reach = np.zeros((3, 2, logs.shape[1]))
    for slot in slots:
        seen = slot.average @ carried
        means = ratio(slot.average @ filled, seen, otherwise=0)
        arms = np.array([slot.design.case, ~slot.design.case], float)
        n, people = arms @ (seen > 0), arms.sum(axis=1)
        centre = ratio(arms @ means, n, otherwise=0)
        share = ratio(n.prod(axis=0), n.sum(axis=0), otherwise=0)
        top += share * (centre[0] - centre[1])
        weight += share
        reach += ratio(share**2, n, otherwise=0)
        squares += arms @ means**2 - n * centre**2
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
