"""What to check before calling a classifier's features a biomarker panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reaudit.methods.abundance.cells import pool
from reaudit.methods.prediction.cohort import Cohort
from reaudit.methods.stats.inference import interval, q_values, ratio, two_sided_p

_FEWEST_SUBJECTS, _ALPHA = 5, 0.05


def feature_table(cohort: Cohort, columns: np.ndarray, kept: Sequence[np.ndarray]) -> pd.DataFrame:
    """Per feature: the share of folds that kept it, and its within-study difference.

    With several classes the row shows the class that differs most from the rest, and its p is
    multiplied by their number. A feature `reproduces` if its q is under 0.05, and two or more
    studies all agree on its sign.
    """
    means = cohort.means(cohort.scaled[:, columns])
    targets = range(len(cohort.classes)) if len(cohort.classes) > 2 else [1]
    table = pd.DataFrame({"selected": np.mean(kept, axis=0)}, cohort.features[columns])
    tests = []
    for target in targets:
        if cells := cohort.cells(means, target, _FEWEST_SUBJECTS):
            pooled = pool(cells)
            low, high = interval(pooled.effect, pooled.se, pooled.df)
            p = two_sided_p(ratio(pooled.effect, pooled.se, otherwise=0), pooled.df)
            agree = np.mean([cell.effect * pooled.effect > 0 for cell in cells], axis=0)
            found: dict[str, Any] = {
                "effect": pooled.effect,
                "ci_low": low,
                "ci_high": high,
                "p": p,
            }
            found |= {
                "class": cohort.classes[target],
                "concordance": agree,
                "n_studies": len(cells),
            }
            tests.append(pd.DataFrame(found, table.index))
    if not tests:
        return table
    table = table.join(pd.concat(tests).sort_values("p", kind="stable").groupby("feature").head(1))
    table["p"] = np.minimum(table["p"] * len(tests), 1)
    table["q"] = q_values(table["p"])
    agreed = (table["concordance"] == 1) & (table.pop("n_studies") > 1)
    return table.assign(reproduces=agreed & (table["q"] < _ALPHA))


def checklist(
    cohort: Cohort, studies: pd.DataFrame, features: pd.DataFrame, *, across_studies: bool
) -> dict[str, float | None]:
    """The cross-study figures are missing unless each study was held out whole."""
    areas = studies["auc"].dropna()
    spread = areas if across_studies else pd.Series(dtype=float)
    compared = len(areas) > 1 and "reproduces" in features
    return {
        "n_studies": len(areas),
        "lowest_auc": spread.min(),
        "highest_auc": spread.max(),
        "auc_sd": spread.std(),
        "n_reproducing": features["reproduces"].sum() if compared else None,
        "smallest_arm": cohort.counts[cohort.mixed].sum(axis=0).min(),
    }
