"""A table under a design, and the scale on which its samples are compared."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from reaudit.data.dataset import Dataset
from reaudit.errors import AnalysisError, InputError, listed, require_choice, unknown
from reaudit.methods.design.alignment import with_abundances
from reaudit.methods.design.design import Design
from reaudit.methods.stats.transforms import PSEUDO, clr, nonzero_logs, proportions, row_medians
from reaudit.readers.names import match_features

SCALES = ("median_ratio", "clr", "none")
ONE_CLASS_EACH = "No study holds two classes, so the label cannot be told from the study."


class Scale(TransformerMixin, BaseEstimator):
    """A scale as a scikit-learn step. Size factors refer to the samples that it was fitted on."""

    def __init__(self, scale: str = "median_ratio") -> None:
        self.scale = scale

    def fit(self, values: np.ndarray, _: Any = None) -> Self:
        self.reference_ = None
        if self.scale == "median_ratio":
            with np.errstate(invalid="ignore"):
                logs = nonzero_logs(proportions(values))
                self.reference_ = np.nansum(logs, axis=0) / (values > 0).sum(axis=0)
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        if self.scale != "median_ratio":
            return clr(values) if self.scale == "clr" else values
        shares = proportions(values)
        factors = np.exp(np.nan_to_num(row_medians(nonzero_logs(shares) - self.reference_)))
        return np.log(shares / factors[:, None] + PSEUDO)


@dataclass(frozen=True)
class ScaledTable:
    """The table of a design's samples, which `complete` has checked for this `scale`."""

    design: Design
    scale: str

    @property
    def features(self) -> pd.Index:
        return self.design.source.table.columns.rename("feature")

    @cached_property
    def values(self) -> np.ndarray:
        return np.ascontiguousarray(self.design.data.table, dtype=float)

    @cached_property
    def scaled(self) -> np.ndarray:
        """Every sample on the scale, with size factors from all of them."""
        return Scale(self.scale).fit(self.values).transform(self.values)


def complete(data: Dataset, scale: str | None) -> tuple[Dataset, str]:
    """The samples with a whole profile, and the scale.

    Signed and yes-or-no tables cannot be compositions, so by default they stay as they are.
    """
    if text := [name for name, dtype in data.table.dtypes.items() if dtype.kind not in "fiub"]:
        raise InputError(f"features must be numbers, but these columns are not: {listed(text)}")
    values = data.table.to_numpy(dtype=float)
    if not values.shape[1]:
        raise InputError("the table has no features")
    if scale is None:
        binary = ((values == 0) | (values == 1) | np.isnan(values)).all()
        scale = "none" if binary or (values < 0).any() or values.shape[1] < 2 else "median_ratio"
    require_choice("scale", scale, SCALES)
    if scale != "none":
        return with_abundances(data), scale
    return data.keep(np.isfinite(values).all(axis=1), "blank or infinite values"), scale


def require_comparison(design: Design) -> None:
    """Stop where the outcome cannot be told from the study or the covariates."""
    if not design.used.any():
        raise AnalysisError(ONE_CLASS_EACH)
    if not design.model.estimable:
        raise AnalysisError("the covariates determine the outcome, so it cannot be told from them")


def batches_of(total: int, cost: int, budget: int = 2_000_000) -> Iterator[slice]:
    """Cut `total` items, of `cost` numbers each, into runs that fit in memory."""
    step = max(1, budget // cost)
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


def matched(
    names: Iterable[Any], targets: Iterable[Any], aliases: Mapping[str, str] | None = None
) -> dict[Any, Any]:
    """`match_features` for columns of any type, such as the numbers of a bare array."""
    ours, theirs = ({str(name): name for name in some} for some in (names, targets))
    return {ours[a]: theirs[b] for a, b in match_features(ours, theirs, aliases).items()}


def positions(names: Sequence[str] | None, features: pd.Index) -> np.ndarray:
    """Where a typed list of features is in the table; all of them, with no list."""
    for name in names or ():
        if name not in features:
            raise InputError(unknown("feature", name, features), key=("features",))
    return np.flatnonzero(features.isin(names)) if names else np.arange(len(features))
