"""Recognise a score that is the ratio of two counts in the same table.

Other formulas do not show their direction: if a = b + c, then b = a − c as well.
"""

from collections.abc import Sequence

import pandas as pd

_ROWS = 300
# Scores are often saved with only three or four digits.
_TOLERANCE = 0.005
# With few distinct values, a fit can be luck.
_FEWEST_VALUES = 8


def operands(frame: pd.DataFrame, score: str, suspects: Sequence[str]) -> list[str]:
    """Those suspects that are the numerator or the denominator of `score`, in any unit."""
    rows = frame.iloc[:: max(1, len(frame) // _ROWS)]
    text = [name for name, dtype in rows.dtypes.items() if dtype.kind not in "fiub"]
    rows = rows.assign(**{name: pd.to_numeric(rows[name], errors="coerce") for name in text})
    rows = rows.astype(float)[lambda table: table[score] > 0]
    counts = rows.loc[:, ~(rows % 1 > 0).any() & (rows.nunique() > 1)]
    target = rows[[score]].to_numpy()
    if score in counts or rows[score].nunique() < _FEWEST_VALUES:
        return []
    found = []
    for suspect in counts.columns.intersection(suspects):
        ratios = counts.drop(columns=suspect).div(counts[suspect], axis=0)
        for units in (ratios * target, ratios / target):
            fits = units.max() - units.min() < 2 * _TOLERANCE * units.min()
            if (fits & (units.count() * 2 > len(rows))).any():
                found.append(suspect)
    return found
