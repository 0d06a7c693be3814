"""Scale the columns of a table that holds abundances, whose raw values say how deep a sample was."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reaudit.errors import InputError
from reaudit.methods.abundance.depth import Depth
from reaudit.methods.abundance.profiles import Profiles
from reaudit.methods.design.design import Design
from reaudit.methods.stats.transforms import nonzero_logs, proportions, row_medians

_FEWEST_FEATURES, _ROWS_LOOKED_AT = 10, 500
_SPARSE, _SAME_TOTAL = 0.2, 0.1


def holds_abundances(table: pd.DataFrame) -> bool:
    """Ten or more columns of amounts that are counts, or sparse, or parts of a fixed total.

    A table of mixed measurements has text, signs or scattered blanks, or is none of those three.
    """
    if table.shape[1] < _FEWEST_FEATURES or any(t.kind not in "fiu" for t in set(table.dtypes)):
        return False
    values = table.iloc[:: max(1, len(table) // _ROWS_LOOKED_AT)].to_numpy(dtype=float)
    whole = values[np.isfinite(values).all(axis=1)]
    if 2 * len(whole) <= len(values) or (whole < 0).any() or np.isin(whole, (0, 1)).all():
        return False
    counts = not (whole % 1).any()
    return bool(counts or (whole == 0).mean() >= _SPARSE or _common_total(whole))


def scaled_columns(
    table: pd.DataFrame, names: Iterable[str], scale: str | None, usual: str
) -> tuple[pd.DataFrame, str]:
    """Those of `names` that were scaled, and the scale: by default `usual` for abundances.

    Shares keep the total that the table gives them, such as 100; counts become shares of one.
    """
    own = [name for name in dict.fromkeys(names) if name in table]
    if scale is None:
        scale = usual if own and holds_abundances(table) else "none"
    if scale == "none" or not own:
        return table[[]], "none"
    if any(t.kind not in "fiub" for t in set(table.dtypes)) or (table < 0).any(axis=None):
        raise InputError(f"{scale} needs a table of counts or proportions", key=("scale",))
    return table[own].div(_divisors(table.to_numpy(dtype=float), scale), axis=0), scale


def at_matched_depth(
    table: pd.DataFrame, name: str, scale: str, design: Design
) -> np.ndarray | None:
    """A scaled feature in the design's samples, with reads taken away until the arms match.

    None where that is not needed: depth does not go with the outcome, or the feature is always seen.
    """
    if scale == "none" or name not in table or table.loc[design.samples, name].all():
        return None
    values, rows = table.to_numpy(dtype=float), table.index.get_indexer(design.samples)
    profiles, divisors = Profiles.of(values, rows), _divisors(values, scale)[rows]
    depth = _counted_depth(profiles)
    if depth is None or not design.used.any() or not depth.differs(design, np.log(divisors)):
        return None
    feature = profiles.take(np.array([table.columns.get_loc(name)]))
    thinned = depth.thinned(feature, depth.shares_kept(design, np.log(divisors)), seed=0)
    return thinned.dense(np.array([0]))[0] / divisors


def log_depth(
    table: pd.DataFrame, names: Iterable[str], scale: str, samples: pd.Index
) -> np.ndarray:
    """Samples × one column, or × none where no feature in `names` can have been missed for depth."""
    own = [name for name in names if name in table]
    if scale != "none" and not table.loc[samples, own].all(axis=None):
        profiles = Profiles.of(table.to_numpy(dtype=float), table.index.get_indexer(samples))
        if depth := _counted_depth(profiles):
            return np.log(profiles.totals / depth.limits)[:, None]
    return np.empty((len(samples), 0))


def _counted_depth(profiles: Profiles) -> Depth | None:
    depth = Depth.of(profiles)
    return depth if depth and depth.counted else None


def _divisors(values: np.ndarray, scale: str) -> np.ndarray:
    """Per sample; NaN for one that is empty or has blanks."""
    totals = values.sum(axis=1)
    present = totals > 0
    total = _common_total(values[present]) if (values[present] % 1).any() else None
    divisors = np.where(present, 1.0 if total else totals, np.nan)
    if scale == "median_ratio":
        logs = nonzero_logs(proportions(values[present]))
        reference = np.nansum(logs, axis=0) / np.maximum((values[present] > 0).sum(axis=0), 1)
        factors = row_medians(logs - reference)
        divisors[present] = np.exp(factors - np.median(factors)) * totals[present] / (total or 1)
    return divisors


def _common_total(values: np.ndarray) -> float | None:
    """1, 100 or a million, if most samples nearly add up to that: a filter may have taken a little."""
    typical = np.quantile(values.sum(axis=1), [0.25, 0.95]) if len(values) else np.zeros(2)
    return next((t for t in (1, 100, 1e6) if (abs(typical / t - 1) < _SAME_TOTAL).all()), None)
