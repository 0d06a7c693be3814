"""Scale the columns of a table that holds abundances, whose raw values say how deep a sample was."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reaudit.errors import InputError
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
    values = table.to_numpy(dtype=float)
    totals = values.sum(axis=1)
    present = totals > 0
    total = _common_total(values[present]) if (values[present] % 1).any() else None
    divisors = np.where(present, 1.0 if total else totals, np.nan)
    if scale == "median_ratio":
        logs = nonzero_logs(proportions(values[present]))
        reference = np.nansum(logs, axis=0) / np.maximum((values[present] > 0).sum(axis=0), 1)
        factors = row_medians(logs - reference)
        divisors[present] = np.exp(factors - np.median(factors)) * totals[present] / (total or 1)
    return table[own].div(divisors, axis=0), scale


def _common_total(values: np.ndarray) -> float | None:
    """1, 100 or a million, if most samples nearly add up to that: a filter may have taken a little."""
    typical = np.quantile(values.sum(axis=1), [0.25, 0.95]) if len(values) else np.zeros(2)
    return next((t for t in (1, 100, 1e6) if (abs(typical / t - 1) < _SAME_TOTAL).all()), None)
