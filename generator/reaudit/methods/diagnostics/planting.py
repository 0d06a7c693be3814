"""Plant known effects in real samples, and hand them back as a pipeline would see them."""

from dataclasses import dataclass

import numpy as np

from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.transforms import clr, nonzero_logs, proportions

_COMMON = 0.2  # a species must be in this share of samples to be given an effect
_RISING = 0.75  # effects are lopsided, as in disease; balanced ones would hide compositional bias
_DOMINANT, _TURNOVER = 20, 0.7
_FAVOURED_ODDS = 4
_WIDER = 2


@dataclass(frozen=True)
class Scenario:
    """What the made-up disease does.

    `change` is "fold", "presence" (half of the 20 dominant species are lost or gained), "spread"
    (log abundances vary twice as much, about the same mean) or None. With `towards_ecotype`,
    each fold change takes the direction that makes a case more like one ecotype.
    """

    change: str | None = "fold"
    responders: float = 1.0
    one_ecotype: bool = False
    favoured: bool = False
    towards_ecotype: bool = False
    detection_limit: float = 0.0

    @property
    def needs_groups(self) -> bool:
        return self.one_ecotype or self.favoured or self.towards_ecotype


SCENARIOS = {
    "no_effect": Scenario(None),
    "fold_changes": Scenario(),
    "dominant_species": Scenario("presence"),
    "some_cases": Scenario(responders=0.3),
    "one_ecotype": Scenario(one_ecotype=True),
    "favoured_ecotype": Scenario(None, favoured=True),
    "favoured_with_effects": Scenario(favoured=True),
    "towards_ecotype": Scenario(towards_ecotype=True),
    "detection_limit": Scenario(detection_limit=1e-4),
    "unequal_spread": Scenario("spread"),
}


@dataclass(frozen=True)
class Planted:
    """`effect` is each feature's true direction, and `ecotype` the only one affected, if any."""

    shares: np.ndarray
    case: np.ndarray
    effect: np.ndarray
    ecotype: int | None


def plant(
    shares: np.ndarray,
    subject: np.ndarray,
    study: np.ndarray,
    ecotype: np.ndarray,
    case_share: np.ndarray,
    scenario: Scenario,
    fold: float,
    affected: float,
    rng: np.random.Generator,
) -> Planted:
    """Make some subjects cases (`case_share` of each study's), and change their samples."""
    first = np.unique(subject, return_index=True)[1]
    target = int(ecotype[rng.choice(first)])
    odds = np.where(scenario.favoured & (ecotype[first] == target), _FAVOURED_ODDS, 1)
    luck = np.log(odds) + rng.logistic(size=len(first))
    is_case = np.zeros(len(first), bool)
    for code, share in enumerate(case_share):
        people = np.flatnonzero(study[first] == code)
        is_case[people[np.argsort(-luck[people])[: round(share * len(people))]]] = True
    responds = (is_case & (rng.random(len(first)) < scenario.responders))[subject]
    if scenario.one_ecotype:
        responds &= ecotype == target

    values, effect = shares.copy(), np.zeros(shares.shape[1])
    common = rng.permutation(np.flatnonzero((shares > 0).mean(axis=0) >= _COMMON))
    chosen = common[: round(affected * len(effect))]
    if scenario.change == "fold":
        effect[chosen] = np.where(np.arange(len(chosen)) < _RISING * len(chosen), 1, -1)
        if scenario.towards_ecotype and (ecotype != target).any():
            logs = clr(shares)[:, chosen]
            effect[chosen] = np.sign(
                logs[ecotype == target].mean(axis=0) - logs[ecotype != target].mean(axis=0)
            )
        values[responds] *= fold**effect
    elif scenario.change == "presence":
        dominant = rng.permutation(np.argsort(-shares.mean(axis=0))[:_DOMINANT])
        for turn, feature in enumerate(dominant[: len(dominant) // 2]):
            hit = responds & (rng.random(len(first)) < _TURNOVER)[subject]
            effect[feature] = -1 if turn % 2 else 1
            gained = rng.choice(shares[shares[:, feature] > 0, feature], len(first))[subject]
            values[hit, feature] = 0 if turn % 2 else values[hit, feature] + gained[hit]
    elif scenario.change == "spread":
        stratum = study * (ecotype.max() + 1) + ecotype
        for rows in (stratum == code for code in np.unique(stratum)):
            logs = nonzero_logs(shares[rows][:, chosen])
            centre = ratio(np.nansum(logs, axis=0), (~np.isnan(logs)).sum(axis=0), otherwise=0)
            wider = np.nan_to_num(np.exp(centre + _WIDER * (logs - centre)))
            values[np.ix_(responds & rows, chosen)] = wider[responds[rows]]
    values = proportions(values)
    values[values < scenario.detection_limit] = 0
    return Planted(
        proportions(values), is_case[subject], effect, target if scenario.one_ecotype else None
    )
