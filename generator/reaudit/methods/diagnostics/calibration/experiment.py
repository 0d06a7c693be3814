"""Datasets with a known truth, made from real profiles in a real design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import combined
from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.design.outcome import Outcome
from reaudit.methods.design.units import codes, varies
from reaudit.methods.diagnostics.calibration.dealing import deal
from reaudit.methods.diagnostics.calibration.planting import Hosts, Scenario, plant, units_of

_FAVOURED_ODDS = 4


@dataclass(frozen=True)
class Planted:
    """One made-up dataset. Each sample in `table` has the profile of its donor, and any effects.

    `source` holds the real profiles of all who were dealt among. `effect` is each feature's true
    direction. `ecotype` codes each donor's group before any effect, and `target` is the one that the
    scenario singles out.
    """

    source: pd.DataFrame
    table: pd.DataFrame
    donors: pd.Index
    effect: pd.Series
    scenario: Scenario
    ecotype: np.ndarray
    target: int
    seed: int

    def into(self, data: Dataset, carried: Sequence[str] = ()) -> Dataset:
        """A dataset of the same measurements, as this one would have left it.

        Its other samples stay as they are, and so does its metadata, but for the columns `carried`,
        which go with the profiles.
        """
        ids = data.table.index
        place = self.table.index.get_indexer(ids)
        rows = np.where(self.source.index.get_indexer(ids) < 0, np.arange(len(ids)), -1)
        rows[place >= 0] = ids.get_indexer(self.donors)[place[place >= 0]]
        kept = np.flatnonzero(rows >= 0)
        rows, place = rows[kept], place[kept]
        values = data.table.to_numpy(dtype=float)[rows]
        column = data.table.columns.get_indexer(self.table.columns)
        cells, own = np.ix_(place >= 0, column[column >= 0]), place[place >= 0]
        donors = self.source.index.get_indexer(self.donors)[own]
        # A table in other units, or from another profiler, has the new order but no effects.
        if np.array_equal(values[cells], self.source.to_numpy()[donors][:, column >= 0], True):
            values[cells] = self.table.to_numpy()[own][:, column >= 0]
        metadata = data.metadata.take(kept)
        for name in metadata.columns.intersection(carried):
            metadata[name] = data.metadata[name].array[rows]
        table = pd.DataFrame(values, metadata.index, data.table.columns, copy=False)
        return replace(data, table=table, metadata=metadata, truth=None)


@dataclass(frozen=True)
class Experiment:
    """The real profiles, and the places that they are dealt out to. `experiment_on` makes one.

    Each array has an entry per sample. `levels` are the nested groups that are dealt whole.
    """

    table: pd.DataFrame
    exposure: np.ndarray
    stratum: np.ndarray
    levels: tuple[np.ndarray, ...]
    eligible: np.ndarray
    ecotype: np.ndarray

    @cached_property
    def units(self) -> str:
        return units_of(self.table.to_numpy(dtype=float))

    @property
    def n_subjects(self) -> int:
        """Those whose profiles are dealt."""
        return len(np.unique(self.levels[-1][self.eligible]))

    def draw(self, scenario: Scenario, seed: int) -> Planted:
        rng = np.random.default_rng(seed)
        target = int(rng.choice(self.ecotype[self.eligible]))
        odds = np.log(_FAVOURED_ODDS) * (self.ecotype == target)
        leaning = (self.exposure, odds) if scenario.favoured else None
        places, donors = deal(self.stratum, self.levels, self.eligible, rng, leaning)
        ecotype = self.ecotype[donors]
        hosts = Hosts(
            self.exposure[places],
            self.levels[-1][places],
            codes(self.stratum[places], ecotype),
            ecotype == target,
        )
        real, ids, features = self.table.to_numpy(dtype=float), self.table.index, self.table.columns
        values, effect = plant(real[donors], self.units, hosts, scenario, rng)
        table, truth = (
            pd.DataFrame(values, ids[places], features, copy=False),
            pd.Series(effect, features),
        )
        return Planted(self.table, table, ids[donors], truth, scenario, ecotype, target, seed)


def experiment_on(
    data: Dataset,
    outcome: Outcome,
    *,
    phase: np.ndarray | None = None,
    samples: str = "all",
    within: Sequence[str] = (),
) -> Experiment:
    """Deal among the samples that have an outcome, inside each study and each level of `within`.

    Effects go to the cases, to the first level after the reference, or along the ranks of a
    continuous outcome. Given a `phase` per sample, they go only to those from after.
    """
    require_choice("samples", samples, ("controls", "all"))
    if data.form != "table" or data.parts:
        raise InputError(
            f"effects can be planted in one table of samples, which {data.name} is not"
        )
    if samples == "controls" and not outcome.levels:
        raise InputError("a continuous outcome has no controls", key=("samples",))
    phase = np.ones(len(data.table)) if phase is None else phase
    placed = ~np.isnan(outcome.values + phase)
    data, values = data.only(data.table.index[placed]), outcome.values[placed]
    ranks = pd.Series(values).rank().to_numpy()
    exposure = values == 1 if outcome.levels else (ranks - ranks.min()) / np.ptp(ranks)
    with under("within"):
        strata = [data.studies, *(combined(data.described([c]), c) for c in within)]
    stratum, block, subject = (
        codes(*(pd.factorize(column, sort=True, use_na_sentinel=False)[0] for column in columns))
        for columns in (strata, [data.blocks], [data.subjects])
    )
    nested = data.block and not varies(block, subject).any()
    eligible = values == 0 if samples == "controls" else np.ones(len(values), bool)
    if eligible.sum() < 4:
        raise AnalysisError(f"{eligible.sum()} samples are too few to plant effects in")
    levels = (block, subject) if nested else (subject,)
    table = pd.DataFrame(data.table.to_numpy(dtype=float), data.table.index, data.table.columns)
    return Experiment(table, exposure * phase[placed], stratum, levels, eligible, 0 * stratum)
