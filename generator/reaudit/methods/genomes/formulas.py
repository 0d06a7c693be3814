"""Recognise a score that is the sum, difference, product or ratio of two other columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_ROWS = 300
# Scores are often saved with three or four digits.
_LEAST_FIT = 0.99999
# With few distinct values, a fit can be luck.
_FEWEST_VALUES = 8


def operands(frame: pd.DataFrame, score: str, suspects: Sequence[str]) -> list[str]:
    """Those suspects that give `score`, up to its unit, together with one other column."""
    rows = frame.iloc[:: max(1, len(frame) // _ROWS)]
    text = [name for name, dtype in rows.dtypes.items() if dtype.kind not in "fiub"]
    rows = rows.assign(**{name: pd.to_numeric(rows[name], errors="coerce") for name in text})
    target, others = rows[score].to_numpy(float), rows.drop(columns=score)
    if rows[score].nunique() < _FEWEST_VALUES:
        return []
    partners, found = others.to_numpy(float), []
    # A near copy of the score fits whatever small thing is added to it.
    partners = partners[:, ~_fits(partners, target)]
    for suspect in suspects:
        own = rows[[suspect]].to_numpy(float)
        if _fits(own, target).item():
            continue
        with np.errstate(all="ignore"):
            formulas = (
                own + partners,
                own - partners,
                own * partners,
                own / partners,
                partners / own,
            )
        if any(_fits(formula, target).any() for formula in formulas):
            found.append(suspect)
    return found


def _fits(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    known = np.isfinite(columns) & np.isfinite(target)[:, None]
    with np.errstate(all="ignore"):
        a, b = (np.where(known, values, 0) for values in (columns, target[:, None]))
        a, b = (known * (values - values.sum(axis=0) / known.sum(axis=0)) for values in (a, b))
        fit = (a * b).sum(axis=0) ** 2 / ((a * a).sum(axis=0) * (b * b).sum(axis=0))
    return (fit > _LEAST_FIT) & (known.sum(axis=0) * 2 > len(target))
