"""The study design: who is compared with whom, on which every method builds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from reaudit.data.dataset import Dataset
from reaudit.errors import InputError
from reaudit.methods.design import units as layouts
from reaudit.methods.design.outcome import Outcome
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.design.units import LAYOUTS, Units, codes, find_units, rank_within
from reaudit.methods.stats.model import Model

_NAMES = {
    "paired": "subjects that are in more than one arm, as in a paired or crossover study",
    "blocked": "blocks that hold more than one arm, such as litters or plates",
    "clustered": "clusters of subjects in one arm, such as cages or families",
    "repeated": "repeated samples of a subject",
    "continuous": "a continuous outcome",
    "categorical": "an outcome with more than two levels",
    "change": "a change between two times",
    "covariates": "covariates",
}
ONE_ARM = "its study holds no other arm"


@dataclass(frozen=True)
class Design:
    """The samples of `source` at the positions `rows`. `design_of` makes one.

    The arrays have an entry per kept sample. `subject`, `block` and `study` are codes, and `studies`
    names the last. `covariates` has the model's columns, and `coding` says how each covariate became
    them. Under `change`, `phase` is 0 for a sample from before and 1 for one from after.
    """

    source: Dataset
    rows: np.ndarray
    subject: np.ndarray
    block: np.ndarray | None
    study: np.ndarray
    studies: pd.Index
    outcome: Outcome | None
    covariates: np.ndarray
    coding: Mapping[str, str] = field(default_factory=dict)
    phase: np.ndarray | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def samples(self) -> pd.Index:
        return self.source.table.index[self.rows]

    @cached_property
    def data(self) -> Dataset:
        """The kept samples as a dataset. This may copy the table."""
        whole = np.array_equal(self.rows, np.arange(len(self.source.table)))
        kept = self.source if whole else self.source.only(self.samples)
        return replace(kept, left_out=self.left_out)

    @cached_property
    def units(self) -> Units:
        return find_units(self.subject, self.block, self.study, self.outcome, self.phase)

    @cached_property
    def used(self) -> np.ndarray:
        """The samples that say something of the outcome: their stratum holds another value of it."""
        if self.outcome is None:
            return np.ones(len(self.rows), bool)
        return self.units.informative[self.units.of_sample]

    @property
    def n_subjects(self) -> int:
        """Those whose samples are `used`."""
        return len(np.unique(self.subject[self.used]))

    @property
    def subjects_per_level(self) -> list[int]:
        """Of those that are `used`. A paired subject counts in each level that it has."""
        assert self.outcome is not None
        return [
            len(np.unique(self.subject[self.used & (self.outcome.values == level)]))
            for level in range(len(self.outcome.levels))
        ]

    @property
    def traits(self) -> list[str]:
        """What sets this design apart from two arms of subjects with one sample each."""
        found: set[str] = {LAYOUTS[code] for code in self.units.layout}
        if self.block is None or len(np.unique(self.block)) == len(np.unique(self.subject)):
            found.discard("clustered")
        times = self.units.of_sample if self.phase is None else self.phase
        if len(np.unique(codes(self.subject, times))) < len(self.rows):
            found.add("repeated")
        if self.outcome is not None:
            found.add(self.outcome.form)
        if self.phase is not None:
            found.add("change")
        if self.coding:
            found.add("covariates")
        return [trait for trait in _NAMES if trait in found]

    def refuse(self, method: str, *traits: str) -> None:
        """Stop, naming the design, if it has one of the `traits` that `method` cannot model."""
        for trait in self.traits:
            if trait in traits:
                raise InputError(f"{method} cannot model {_NAMES[trait]}")

    def averages(self, phase: int | None = None) -> sparse.csr_array:
        """Units × samples: takes each unit's mean, or its mean in one phase."""
        average = self.units.average
        return average if phase is None else sparse.csr_array(average * (self.phase == phase))

    def unit_values(self, values: np.ndarray) -> np.ndarray:
        """From a row per sample to a row per unit: its mean, or under `change` its change."""
        if self.phase is None:
            return self.averages() @ values
        return self.averages(1) @ values - self.averages(0) @ values

    @cached_property
    def model(self) -> Model:
        """The regression of unit values on the outcome. For several levels, see `contrasts`."""
        assert self.outcome is not None and self.outcome.form != "categorical"
        continuous = self.outcome.form == "continuous"
        return Model(
            exposure=self.units.outcome,
            covariates=self.unit_covariates,
            stratum=self.units.stratum,
            binary=not continuous,
            serial=continuous and bool((self.units.layout == layouts.PAIRED).any()),
        )

    @property
    def exposures(self) -> np.ndarray:
        """Samples × contrasts: how many times each contrast's effect is in each sample."""
        assert self.outcome is not None
        columns = self.outcome.model_columns
        if not self.outcome.levels:
            columns = columns - columns.mean()
        return columns if self.phase is None else columns * self.phase[:, None]

    @property
    def unit_covariates(self) -> np.ndarray:
        return self.averages() @ self.covariates / (1 if self.phase is None else 2)

    def contrasts(self) -> dict[str, Self]:
        """Each level against the reference, as a design with two arms. Numbers give one, named ""."""
        assert self.outcome is not None
        levels, values = self.outcome.levels, self.outcome.values
        if len(levels) <= 2:
            return {levels[1] if levels else "": self}
        designs = {}
        for code, level in enumerate(levels[1:], 1):
            two = replace(self.outcome, values=(values == code) * 1.0, levels=(levels[0], level))
            designs[level] = replace(self, outcome=two).take((values == 0) | (values == code))
        return designs

    def take(self, rows: np.ndarray) -> Self:
        """Some of the samples, by mask or position. Units and strata are found anew."""
        rows = np.arange(len(self.rows))[rows]
        if self.phase is not None:
            rows = rows[layouts.varies(self.phase[rows], self.subject[rows])]
        return replace(
            self,
            rows=self.rows[rows],
            subject=self.subject[rows],
            block=None if self.block is None else self.block[rows],
            study=self.study[rows],
            outcome=self.outcome and self.outcome.take(rows),
            covariates=self.covariates[rows],
            phase=None if self.phase is None else self.phase[rows],
        )

    def places(self, part: "Design") -> np.ndarray:
        """Where the samples of a design taken from this one are among its own."""
        return np.searchsorted(self.rows, part.rows)

    def permutations(self, draws: int, seed: int | np.random.Generator = 0) -> Permutations:
        """Orders of the units under which the outcome, or with none the units' data, is shuffled."""
        labels = np.arange(len(self.units)) if self.outcome is None else self.units.outcome
        return Permutations(self.units.stratum, labels, draws, seed)

    def donors(self, orders: np.ndarray) -> np.ndarray:
        """Orders of units as orders of samples: `values[donors]` gives each unit another's values.

        A larger unit repeats its donor's samples in turn, so that blocks of any sizes trade places.
        That is a true shuffle of what a block's samples share, such as their site.
        """
        unit = self.units.of_sample
        members, sizes = np.argsort(unit, kind="stable"), np.bincount(unit)
        if len(sizes) == len(unit):
            return members[orders[..., unit]]
        donor, turn = orders[..., unit], rank_within(unit, np.arange(len(unit)))
        return members[(np.cumsum(sizes) - sizes)[donor] + turn % sizes[donor]]

    @property
    def smallest_p(self) -> float:
        """The least two-sided p-value that any data could give, such as 0.1 for three against three."""
        log_count = self.permutations(1).log_count
        two_sided = self.outcome is not None and self.outcome.form != "categorical"
        return min(1.0, (2 if two_sided else 1) * math.exp(-min(log_count, 600)))

    @cached_property
    def independent(self) -> np.ndarray:
        """Per sample, what it is held out and resampled with: its block, or else its subject."""
        return codes(self.subject if self.block is None else self.block)

    def folds(self, count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
        """A fold per sample. Subjects and blocks stay whole, and studies and arms are spread evenly."""
        stratum = self._resampling_strata
        order = np.lexsort((np.random.default_rng(seed).random(len(stratum)), stratum))
        return (np.argsort(order) % count)[self.independent]

    def resample(
        self, seed: int | np.random.Generator, share: float | None = None
    ) -> tuple[np.ndarray, Self]:
        """Draw whole subjects or blocks within study and arm: the samples' positions, and their design.

        With no `share` they are drawn with replacement, and each copy counts as a new one.
        """
        rng, stratum = np.random.default_rng(seed), self._resampling_strata
        pools = [np.flatnonzero(stratum == code) for code in np.unique(stratum)]
        drawn = np.concatenate(
            [
                rng.choice(pool, math.ceil(len(pool) * (share or 1)), replace=share is None)
                for pool in pools
            ]
        )
        members = np.split(
            np.argsort(self.independent, kind="stable"), np.cumsum(np.bincount(self.independent))
        )
        rows = np.concatenate([members[group] for group in drawn])
        copy = np.repeat(np.arange(len(drawn)), [len(members[group]) for group in drawn])
        taken = self.take(rows)
        block = None if taken.block is None else copy
        return rows, replace(taken, subject=codes(copy, taken.subject), block=block)

    def summary(self) -> pd.DataFrame:
        """Samples, subjects and units per study and level, and whether the outcome is compared there."""
        levels: Sequence[str] = self.outcome.levels if self.outcome else ()
        level = self.outcome.arms if self.outcome and levels else np.zeros(len(self.rows), int)
        rows = [
            (
                self.studies[self.study[own[0]]],
                levels[level[own[0]]] if levels else "all",
                len(own),
                len(np.unique(self.subject[own])),
                len(np.unique(self.units.of_sample[own])),
                bool(self.used[own].any()),
            )
            for own in _members(codes(self.study, level))
        ]
        columns = ["study", "level", "n_samples", "n_subjects", "n_units", "used"]
        return pd.DataFrame(rows, columns=columns).set_index(["study", "level"])

    @cached_property
    def _resampling_strata(self) -> np.ndarray:
        """Per independent group: its study, and its level unless it holds several."""
        first = np.unique(self.independent, return_index=True)[1]
        level = np.zeros(len(self.rows))
        if self.outcome is not None and self.outcome.levels:
            values = self.outcome.values
            level = np.where(layouts.varies(values, self.independent), -1, values)
        return codes(self.study[first], level[first])


def _members(groups: np.ndarray) -> Iterator[np.ndarray]:
    return (np.flatnonzero(groups == code) for code in np.unique(groups))
