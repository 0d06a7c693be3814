"""Measure any analysis from outside: a dataset goes in, and its discoveries come out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError, require_choice
from reaudit.methods.abundance.differential import differential_abundance
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.design.outcome import either
from reaudit.methods.diagnostics.calibration.calls import Calls, outcome_in, outcome_words
from reaudit.methods.diagnostics.calibration.experiment import Experiment, Planted, experiment_on
from reaudit.methods.diagnostics.calibration.planting import NO_EFFECT, SCENARIOS, Scenario
from reaudit.methods.diagnostics.calibration.rates import (
    DEFAULT,
    MOST_REPEATS,
    OWN,
    Calibration,
    Run,
    Score,
    Trial,
    run_trials,
    summarised,
)
from reaudit.methods.parameters import Alpha, Seed, checked

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Plan:
    """What to plant, and for how long. None takes the scenario's own `fold` and `affected`."""

    scenario: str
    samples: str = "all"
    within: tuple[str, ...] = ()
    fold: float | None = None
    affected: float | None = None
    repeats: int | None = None
    seed: int = 0
    journal: Path | None = None

    @property
    def disease(self) -> Scenario:
        require_choice("scenario", self.scenario, SCENARIOS)
        usual = SCENARIOS[self.scenario]
        return replace(
            usual, fold=self.fold or usual.fold, affected=self.affected or usual.affected
        )

    def experiment(self, data: Dataset, contrast: Mapping[str, Any]) -> Experiment:
        """`contrast` holds the arguments that say what `differential_abundance` would compare."""
        change, phase = contrast.get("change"), None
        if change:
            phase = either(data, ("from", "to"), (change["from"], change["to"]))
        outcome = outcome_in(data, contrast)
        return experiment_on(data, outcome, phase=phase, samples=self.samples, within=self.within)

    def runs(
        self, experiment: Experiment, trial: Trial, alpha: float, least: int = 0
    ) -> dict[str, list[Run]]:
        """With no effect, and with this disease, which gets at `least` so many runs."""
        return run_trials(
            experiment,
            trial,
            {NO_EFFECT: SCENARIOS[NO_EFFECT], self.scenario: self.disease},
            limit=2 * alpha,
            most=self.repeats or MOST_REPEATS,
            least={self.scenario: least} if least else {},
            seed=self.seed,
            journal=self.journal,
        )


def measure(
    analysis: Callable[[Planted], Values],
    calls: Calls,
    data: Dataset,
    contrast: Mapping[str, Any],
    plan: Plan,
) -> Calibration:
    """Score an analysis of `data`, and the default test beside it, on the same made-up datasets."""
    if plan.disease.needs_groups:
        raise InputError(
            f"{plan.scenario} needs a `differential_abundance` analysis with `within`",
            key=("scenario",),
        )
    experiment = plan.experiment(data, contrast)
    default = None
    if calls.by_feature and experiment.units in ("counts", "shares"):
        arguments = {**data.declared, **contrast, "alpha": calls.alpha}
        by_q = Calls(data.table.columns, calls.alpha, calls.words, "features", "q")
        default = partial(_default_test, data.metadata, arguments, by_q)
    runs = plan.runs(experiment, partial(_trial, analysis, calls, default), calls.alpha)
    return summarised(runs, experiment)


def require_profiles_read(
    analysis: Callable[[Planted], Values], calls: Calls, data: Dataset, real: Values
) -> None:
    """A test of the metadata alone would keep its real result, and be taken for always false."""
    table, ids = data.table, data.table.index
    donors, effect = (
        ids[np.random.default_rng(0).permutation(len(ids))],
        pd.Series(0, table.columns),
    )
    shuffled = table.loc[donors].set_axis(ids)
    planted = Planted(
        table, shuffled, donors, effect, SCENARIOS[NO_EFFECT], np.zeros(len(ids)), 0, 0
    )
    before, after = calls.numbers(real), calls.numbers(analysis(planted))
    if before.shape == after.shape and np.allclose(before, after, 1e-4, 0, equal_nan=True):
        raise InputError(
            "its result is the same when the table's rows are shuffled, so it does not test the "
            "table, in which the effects are planted",
            key=("of",),
        )


def _trial(
    analysis: Callable[[Planted], Values],
    calls: Calls,
    default: Callable[[Planted], Score] | None,
    planted: Planted,
    _: int,
) -> dict[str, Score]:
    own = calls.score(analysis(planted), planted.effect)
    return {OWN: own, DEFAULT: default(planted) if default else Score()}


def _default_test(
    metadata: pd.DataFrame, arguments: Mapping[str, Any], calls: Calls, planted: Planted
) -> Score:
    """It is there for comparison, so a design that it cannot test is no failure."""
    try:
        found = differential_abundance(
            planted.table, metadata.loc[planted.table.index], **arguments
        )
    except (AnalysisError, InputError):
        return Score()
    return (
        calls.score({"features": found.features[["q"]]}, planted.effect)
        if found.n_tests
        else Score()
    )


@checked
def error_rate(
    analysis: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame],
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    column: str | None = None,
    alpha: Alpha = 0.05,
    scenario: str = "balanced",
    fold: float | None = None,
    affected: float | None = None,
    repeats: int | None = None,
    seed: Seed = 0,
) -> Calibration:
    """Measure your own function's false discovery rate and power, in your own design.

    Args:
        analysis: Takes a table and its metadata, and returns a row per feature with its q-value.
        table: Samples × features.
        metadata: One row per sample.
        case: Selects the cases; `control` selects the controls.
        outcome: In their place, a column of numbers or of levels.
        subject: The metadata columns that say who was sampled.
        study: Those that name the cohort or batch. Profiles stay in their study.
        block: Those that name a cage, a family or a site, which is dealt out whole.
        column: The result's column of p-values or of true and false, if its name does not tell.
        alpha: The nominal rate. A p-value under it is a discovery.
        scenario: What the made-up disease does. The manual's page on your own code lists them.
        fold: The fold change in affected features; by default the scenario's.
        affected: The share of features affected; by default the scenario's.
        repeats: The most datasets with no effect, and the most with effects; by default 300.
            It stops sooner once the rate is clearly over or under twice `alpha`.
        seed: Seeds them.

    Example:
        >>> from scipy.stats import mannwhitneyu
        >>> from reaudit.methods import simulate_cohorts
        >>> def uncorrected(table, metadata):
        ...     cases = metadata["diagnosis"] == "case"
        ...     p = mannwhitneyu(table[cases], table[~cases]).pvalue
        ...     return pd.DataFrame({"p": p}, table.columns)
        >>> data = simulate_cohorts()
        >>> found = error_rate(
        ...     uncorrected, data.table, data.metadata, study="study",
        ...     case={"diagnosis": "case"}, control={"diagnosis": "control"},
        ... )
        >>> found.rates["fdr_low"] > 0.5
        True
    """
    data = align(table, metadata, subject, study, block)
    contrast = {"case": case, "control": control, "outcome": outcome}
    calls = Calls(data.table.columns, alpha, outcome_words(data, contrast), "features", column)
    calls = calls.locate({"features": analysis(data.table.copy(), data.metadata.copy())})
    plan = Plan(scenario, fold=fold, affected=affected, repeats=repeats, seed=seed)
    return measure(partial(_called, analysis, data), calls, data, contrast, plan)


def _called(
    analysis: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame], data: Dataset, planted: Planted
) -> Values:
    made_up = planted.into(data)
    return {"features": analysis(made_up.table, made_up.metadata)}
