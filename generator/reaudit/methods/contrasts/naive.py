"""What common practice gives: CLR Mann-Whitney tests on pooled samples."""

import numpy as np

from reaudit.methods.contrasts.cells import Cell, pool
from reaudit.methods.contrasts.ranks import rank_statistic
from reaudit.methods.inference import interval, two_sided_p
from reaudit.methods.scales import clr


def naive_columns(values: np.ndarray, case: np.ndarray, groups: np.ndarray, k: int) -> np.ndarray:
    """Effect, interval and p, as 4 × groups × features. Study and subject are ignored."""
    columns = np.full((4, k, values.shape[1]), np.nan)
    for group in range(k):
        rows = np.flatnonzero(groups == group)
        if min(case[rows].sum(), (~case[rows]).sum()) >= 2:
            cells = [Cell(clr(values[rows]), case[rows], np.empty((len(rows), 0)), rows)]
            pooled = pool(cells)
            low, high = interval(pooled.effect, np.sqrt(pooled.robust), pooled.df)
            columns[:, group] = pooled.effect, low, high, two_sided_p(rank_statistic(cells))
    return columns
