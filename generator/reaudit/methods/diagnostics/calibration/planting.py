"""Plant known effects in real profiles, and hand them back in the units that they came in."""

from dataclasses import dataclass

import numpy as np

from reaudit.errors import AnalysisError
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.transforms import clr, nonzero_logs, proportions

NO_EFFECT = "no_effect"
_COMMON = 0.2  # a species must be in this share of samples to be given an effect
_RISING = 0.75  # effects are lopsided, as in disease, which brings out compositional bias
_DOMINANT, _TURNOVER = 20, 0.7
_WIDER = 2
_BALANCINGS = 32


@dataclass(frozen=True)
class Scenario:
    """What the made-up disease does.

    `change` is "fold"; "balanced" (half rise and half fall, and their total stays as it was);
    "presence" (half of the 20 dominant species are lost or gained); "spread" (log abundances vary
    twice as much, about the same mean); or None. With `towards_ecotype`, each fold change takes the
    direction that makes a case more like one ecotype.
    """

    change: str | None = "fold"
    fold: float = 10
    affected: float = 0.2
    responders: float = 1.0
    one_ecotype: bool = False
    favoured: bool = False
    towards_ecotype: bool = False
    detection_limit: float = 0.0

    @property
    def needs_groups(self) -> bool:
        return self.one_ecotype or self.favoured or self.towards_ecotype


SCENARIOS = {
    NO_EFFECT: Scenario(None),
    "balanced": Scenario("balanced", fold=4, affected=0.1),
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
class Hosts:
    """The samples that effects are planted in. Each array has an entry per sample.

    `exposure` runs from 0, for a control, to 1, for a case. `subject` and `stratum` are codes, and
    `in_target` marks the ecotype that a scenario singles out.
    """

    exposure: np.ndarray
    subject: np.ndarray
    stratum: np.ndarray
    in_target: np.ndarray


def units_of(values: np.ndarray) -> str:
    """What a table holds: "presence", "counts", "shares" (of any total) or "logs"."""
    known = values[~np.isnan(values)]
    if (known < 0).any():
        return "logs"
    if (known != np.round(known)).any():
        return "shares"
    return "counts" if (known > 1).any() else "presence"


def plant(
    values: np.ndarray, units: str, hosts: Hosts, scenario: Scenario, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The changed values, and each feature's true direction: 1, −1 or 0."""
    effect = np.zeros(values.shape[1])
    if scenario.change is None:
        return values, effect
    responds = rng.random(hosts.subject.max() + 1)[hosts.subject] < scenario.responders
    dose = hosts.exposure * responds * (hosts.in_target if scenario.one_ecotype else 1)
    changed = np.nan_to_num(values)
    chosen, totals = _chosen(changed, scenario.affected, rng), changed.sum(axis=1, keepdims=True)
    disease = _Disease(changed, effect, chosen, dose, hosts, scenario, rng)
    if units == "logs":
        disease.shift_logs()
    elif units == "presence":
        disease.shift_odds()
    else:
        getattr(disease, scenario.change)()
        if scenario.change != "balanced":
            changed[dose > 0] = proportions(changed[dose > 0]) * totals[dose > 0]
        if scenario.detection_limit:
            changed[changed < scenario.detection_limit * totals] = 0
    if units == "counts":
        broken = changed != np.floor(changed)
        changed[broken] = np.floor(changed[broken] + rng.random(broken.sum()))
    return np.where(np.isnan(values), np.nan, changed), effect


def _chosen(values: np.ndarray, affected: float, rng: np.random.Generator) -> np.ndarray:
    """At least half of the common features stay as they are, or no discovery could be false."""
    common = np.flatnonzero((values != 0).mean(axis=0) >= _COMMON)
    if len(common) < 4:
        raise AnalysisError(
            f"only {len(common)} features are in {_COMMON:.0%} of the samples, too few to plant effects in"
        )
    return rng.permutation(common)[
        : np.clip(round(affected * values.shape[1]), 2, len(common) // 2)
    ]


@dataclass(frozen=True)
class _Disease:
    """Each method changes `values` in place, by each sample's `dose`, and notes the `effect`."""

    values: np.ndarray
    effect: np.ndarray
    chosen: np.ndarray
    dose: np.ndarray
    hosts: Hosts
    scenario: Scenario
    rng: np.random.Generator

    def fold(self) -> None:
        chosen, inside = self.chosen, self.hosts.in_target
        signs = np.where(np.arange(len(chosen)) < _RISING * len(chosen), 1, -1)
        if self.scenario.towards_ecotype and inside.any() and not inside.all():
            logs = clr(proportions(self.values))[:, chosen]
            signs = np.sign(logs[inside].mean(axis=0) - logs[~inside].mean(axis=0))
        self.effect[chosen] = signs
        self.values[:, chosen] *= self.scenario.fold ** np.outer(self.dose, signs)

    def balanced(self) -> None:
        """No other feature's share changes. Of some ways to halve the chosen features, this takes the
        one that least moves the geometric mean, so that the others' CLR values hardly change either.
        """
        rows = np.flatnonzero(self.dose)
        cells = np.ix_(rows, self.chosen)
        own, fold = self.values[cells], self.scenario.fold ** self.dose[rows, None]
        signs = self.rng.permuted(np.tile(self._halves(), (_BALANCINGS, 1)), axis=1)
        # Samples × ways: what the rising and the falling features hold, and what restores their sum.
        rising, falling = own @ (signs > 0).T, own @ (signs < 0).T
        rescale = ratio(rising + falling, rising * fold + falling / fold, otherwise=1)
        present = (own > 0).astype(float)
        drift = present @ signs.T * np.log(fold) + present.sum(axis=1)[:, None] * np.log(rescale)
        best = np.abs(drift.sum(axis=0)).argmin()
        self.effect[self.chosen] = signs[best]
        self.values[cells] = own * fold ** signs[best] * rescale[:, [best]]

    def presence(self) -> None:
        shares, totals = proportions(self.values), self.values.sum(axis=1)
        subject, people = self.hosts.subject, self.hosts.subject.max() + 1
        dominant = self.rng.permutation(np.argsort(-shares.mean(axis=0))[:_DOMINANT])
        for turn, feature in enumerate(dominant[: len(dominant) // 2]):
            hit = self.rng.random(people)[subject] < _TURNOVER * self.dose
            gained = self.rng.choice(shares[shares[:, feature] > 0, feature], people)[subject]
            self.effect[feature] = -1 if turn % 2 else 1
            self.values[hit, feature] += (
                -self.values[:, feature] if turn % 2 else gained * totals
            )[hit]

    def spread(self) -> None:
        shares, totals = proportions(self.values), self.values.sum(axis=1, keepdims=True)
        for rows in (self.hosts.stratum == code for code in np.unique(self.hosts.stratum)):
            logs = nonzero_logs(shares[rows][:, self.chosen])
            centre = ratio(np.nansum(logs, axis=0), (~np.isnan(logs)).sum(axis=0), otherwise=0)
            wider = np.exp(centre + _WIDER ** self.dose[rows, None] * (logs - centre))
            hit = rows & (self.dose > 0)
            self.values[np.ix_(hit, self.chosen)] = np.nan_to_num(wider)[hit[rows]] * totals[hit]

    def shift_logs(self) -> None:
        self.effect[self.chosen] = self._halves()
        self.values[:] += np.log(self.scenario.fold) * np.outer(self.dose, self.effect)

    def shift_odds(self) -> None:
        """Some samples gain or lose a feature: enough to change the odds of having it by the fold."""
        self.effect[self.chosen] = self._halves()
        own, favoured = self.values[:, self.chosen], self._halves() > 0
        before = (own == favoured).mean(axis=0)
        weight = self.scenario.fold ** self.dose[:, None] * before
        chance = ratio(weight / (weight + 1 - before) - before, 1 - before, otherwise=0)
        self.values[:, self.chosen] = np.where(self.rng.random(own.shape) < chance, favoured, own)

    def _halves(self) -> np.ndarray:
        return np.resize([1.0, -1.0], len(self.chosen))
