"""The means of one number per sample, such as a diversity, compared under a design."""

import numpy as np
import pandas as pd

from reaudit.methods.design.design import Design
from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.nulls import agreeing

_COLUMNS = ["effect", "ci_low", "ci_high", "p", "p_equivalence"]


def compare_means(
    design: Design, values: np.ndarray, equivalence: float | None = None
) -> TestFamily:
    """Each level against the reference; two arms, or numbers, give one row.

    `values` has an entry for each sample of the design. The test is the studentised score test, since
    these values are skewed, and vary more in one arm than in the other.
    """
    by_row = pd.Series(values, design.rows)
    rows = {
        level: _row(own, by_row[own.rows].to_numpy(), equivalence)
        for level, own in design.contrasts().items()
    }
    tests = pd.DataFrame.from_dict(rows, "index", float, _COLUMNS).rename_axis("level")
    tests = tests if equivalence else tests.drop(columns="p_equivalence")
    return TestFamily(tests, smallest_p=design.smallest_p)


def overall_p(levels: TestFamily) -> float:
    """That no level differs from the reference: the smallest q, which is Simes's (1986) test."""
    return float(levels.table["q"].min())


def only_estimate(levels: TestFamily) -> tuple[float, float, float]:
    """The effect and its interval; NaN where there are several levels, and so no one effect."""
    effect, low, high = (
        levels.tests[_COLUMNS[:3]].iloc[0] if len(levels.tests) == 1 else [np.nan] * 3
    )
    return effect, low, high


def _row(design: Design, values: np.ndarray, equivalence: float | None) -> list[float]:
    if not design.used.any() or not design.model.estimable:
        return [np.nan] * len(_COLUMNS)
    fit, scores = design.model.fit_and_test(design.unit_values(values))
    p = np.where(np.isnan(fit.effect), np.nan, scores.p)
    low, high = agreeing(fit.interval[0][0], fit.interval[1][0], p[0])
    return [fit.effect[0], low, high, p[0], fit.equivalence_p(equivalence or 0)[0]]
