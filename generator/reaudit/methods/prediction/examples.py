"""What a classifier learns from: one labelled row for each subject, or for each arm of a pair."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.outcome import Outcome, outcome_of
from reaudit.methods.prediction.scaling import ScaledTable, complete


@dataclass(frozen=True)
class Examples(ScaledTable):
    """`label`, `study` and `first_sample` have an entry per example."""

    @cached_property
    def _by_subject(self) -> Design:
        """Members of a cluster are held out and shuffled together, but each is predicted."""
        return replace(self.design, block=None)

    @property
    def of_sample(self) -> np.ndarray:
        return self._by_subject.units.of_sample

    @property
    def first_sample(self) -> np.ndarray:
        return self._by_subject.units.first_sample

    @cached_property
    def label(self) -> np.ndarray:
        return self._by_subject.units.outcome.astype(int)

    @property
    def classes(self) -> pd.Index:
        assert self.design.outcome is not None
        return pd.Index(self.design.outcome.levels, name="class")

    @cached_property
    def study(self) -> np.ndarray:
        return np.unique(self.design.study[self.first_sample], return_inverse=True)[1]

    @property
    def studies(self) -> pd.Index:
        return self.design.studies[np.unique(self.design.study)]

    @cached_property
    def mixed(self) -> np.ndarray:
        """Which studies hold more than one class."""
        return pd.Series(self.label).groupby(self.study).nunique().to_numpy() > 1

    def means(self, values: np.ndarray) -> np.ndarray:
        """From a row per sample to a row per example."""
        return self._by_subject.unit_values(values)

    def with_shuffles(self, draws: int, seed: int) -> np.ndarray:
        """The labels, and then in further rows those that the design could have dealt."""
        units = self.design.units
        orders = np.vstack(list(self.design.permutations(draws, np.random.default_rng([seed, 1]))))
        dealt = units.outcome.astype(int)[orders][:, units.of_sample[self.first_sample]]
        return np.vstack([self.label, dealt])


def examples_of(
    data: Dataset,
    scale: str | None = None,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    label: str | pd.Series | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
    change: Mapping[str, Selector] | None = None,
) -> Examples:
    """A `label` is an `outcome` whose reference is its first class by name."""
    data, scale = complete(data, scale)
    if label is None and (case or control or outcome is not None):
        classes = _classes(outcome_of(data, case, control, outcome, reference), "outcome")
    elif label is None or case or control or outcome is not None:
        raise InputError("give either `label`, or `outcome`, or both `case` and `control`")
    else:
        try:
            classes = _classes(outcome_of(data, outcome=label, reference=reference), "label")
        except InputError as error:
            error.key = tuple("label" if step == "outcome" else step for step in error.key)
            raise
        classes = outcome_of(data, outcome=label, reference=reference or min(classes.levels))
    examples = Examples(design_of(data, classes, change=change), scale)
    if len(set(examples.label)) < 2:
        dropped = "; ".join(f"{why}: {count}" for why, count in examples.design.left_out.items())
        raise AnalysisError(f"at least 2 classes are needed, but only one is left ({dropped})")
    return examples


def _classes(outcome: Outcome, key: str) -> Outcome:
    if not outcome.levels:
        raise InputError(
            "classifier cannot model a continuous outcome. If these numbers name classes, list the "
            "column under `categorical`; otherwise cut it with `case` and `control`",
            key=(key,),
        )
    return outcome
