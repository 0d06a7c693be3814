"""What is compared: two arms, several levels, or a continuous column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, column, combined, numbers, select
from reaudit.errors import InputError, listed, under, unknown
from reaudit.methods.design.covariates import looks_numeric

ARMS = ("control", "case")
MOST_LEVELS = 50
_QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Outcome:
    """A value per sample: a number, or a position in `levels`, whose first is the reference.

    NaN marks a sample that has none, for the reason `missing`. `columns` are those that were read,
    and `filters` those of them on which both arms set the same condition.
    """

    values: np.ndarray
    levels: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    missing: str = "no outcome"
    filters: tuple[str, ...] = ()

    @property
    def form(self) -> Literal["binary", "categorical", "continuous"]:
        if not self.levels:
            return "continuous"
        return "binary" if len(self.levels) == 2 else "categorical"

    @property
    def model_columns(self) -> np.ndarray:
        """Samples × columns: the numbers themselves, or an indicator of each level but the first."""
        if not self.levels:
            return self.values[:, None]
        return (self.values[:, None] == np.arange(1, len(self.levels))).astype(float)

    @property
    def arms(self) -> np.ndarray:
        """A code per sample: its level, or for numbers its quartile."""
        if self.levels or not len(self.values):
            return self.values.astype(int)
        return np.searchsorted(np.quantile(self.values, _QUARTILES), self.values)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


def outcome_of(
    data: Dataset,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
) -> Outcome:
    """From two selectors, or from a column or a Series by sample id.

    Numbers are continuous, unless they take two values, the dataset lists the column as
    `categorical`, or a `reference` is given. The reference is by default the level with the most
    subjects, and of two numbers the lower.
    """
    if outcome is None and case and control:
        if reference is not None:
            raise InputError("`reference` is for an `outcome` with levels", key=("reference",))
        return _arms(data, case, control)
    if outcome is None or case or control:
        raise InputError("give either `outcome`, or both `case` and `control`")
    read: tuple[str, ...]
    with under("outcome"):
        if isinstance(outcome, str):
            given, read = column(data.described([outcome]), outcome), (outcome,)
        else:
            given, read = outcome.reindex(data.table.index), ()
        missing = f"no {read[0]}" if read else "no outcome"
        if given.nunique() < 2:
            raise InputError(f"an outcome must vary, but this has {given.nunique()} values here")
        numeric = given.name in data.numeric or (
            given.name not in data.categorical and looks_numeric(given)
        )
        if numeric and given.nunique() > 2 and reference is None:
            return Outcome(numbers(given).to_numpy(), (), read, missing)
        labels = combined(given.to_frame("label"), "label")
        if numeric:
            labels = numbers(given).map("{:.15g}".format, na_action="ignore")
        levels = _levels(labels, numeric)
    if reference is None and numeric:
        reference = levels[0]
    elif reference is None:
        reference = data.subjects.groupby(labels).nunique().idxmax()
    if (reference := str(reference)) not in levels:
        raise InputError(unknown("level", reference, levels), key=("reference",))
    ordered = (reference, *(level for level in levels if level != reference))
    codes = pd.Index(ordered).get_indexer(labels)
    return Outcome(np.where(codes < 0, np.nan, codes), ordered, read, missing)


def either(data: Dataset, names: Sequence[str], selectors: Sequence[Selector]) -> np.ndarray:
    """Per sample, 0 or 1 for the one of two selectors that it meets, and NaN for neither."""
    chosen = []
    for name, selector in zip(names, selectors, strict=True):
        with under(name):
            chosen.append(select(data.described(selector), selector).to_numpy())
    if both := (chosen[0] & chosen[1]).sum():
        raise InputError(
            f"{both} samples match both `{names[0]}` and `{names[1]}`; make them exclusive",
            key=(names[1],),
        )
    return np.select(chosen, [0.0, 1.0], np.nan)


def _arms(data: Dataset, case: Selector, control: Selector) -> Outcome:
    values = 1 - either(data, ("case", "control"), (case, control))
    columns = tuple(sorted({*case, *control}))
    filters = tuple(name for name in columns if case.get(name) == control.get(name))
    return Outcome(values, ARMS, columns, "neither case nor control", filters)


def _levels(labels: pd.Series, numeric: bool) -> list[str]:
    levels = sorted(labels.dropna().unique(), key=float if numeric else str)
    if len(levels) > MOST_LEVELS or len(levels) == labels.count() > 2:
        raise InputError(
            f"an outcome has numbers, or up to {MOST_LEVELS} levels that samples share, "
            f"but this has {len(levels)} levels in {labels.count()} samples"
        )
    if (alike := pd.Index(levels).str.casefold().str.strip().duplicated(keep=False)).any():
        raise InputError(
            f"these levels differ only in spelling: {listed(np.array(levels)[alike].tolist())}; "
            "correct the metadata"
        )
    return levels
