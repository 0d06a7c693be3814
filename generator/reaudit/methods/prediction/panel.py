"""What to check before calling a classifier's features a biomarker panel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reaudit.methods.design.outcome import ARMS, Outcome
from reaudit.methods.prediction.examples import Examples
from reaudit.methods.stats.inference import q_values

_FEWEST_SUBJECTS, _ALPHA = 5, 0.05


def feature_table(
    examples: Examples, columns: np.ndarray, kept: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Per feature: the share of folds that kept it, and its within-study difference.

    With several classes the row shows the class that differs most from the rest, and its p is
    multiplied by their number. A feature `reproduces` if its q is under 0.05, and two or more
    studies all agree on its sign.
    """
    values = examples.scaled[:, columns]
    targets = range(len(examples.classes)) if len(examples.classes) > 2 else [1]
    table = pd.DataFrame({"selected": np.mean(kept, axis=0)}, examples.features[columns])
    found = (_against_rest(examples, values, target) for target in targets)
    tests = [pd.DataFrame(test, table.index) for test in found if test]
    if not tests:
        return table
    table = table.join(pd.concat(tests).sort_values("p", kind="stable").groupby("feature").head(1))
    table["p"] = np.minimum(table["p"] * len(tests), 1)
    table["q"] = q_values(table["p"])
    agreed = (table["concordance"] == 1) & (table.pop("n_studies") > 1)
    return table.assign(reproduces=agreed & (table["q"] < _ALPHA))


def _against_rest(examples: Examples, values: np.ndarray, target: int) -> dict[str, Any] | None:
    """Signs are compared between the studies that have enough subjects on both sides."""
    inside = examples.label == target
    design = replace(examples.design, outcome=Outcome(inside[examples.of_sample] * 1.0, ARMS))
    means = design.unit_values(values)
    fit, scores = design.model.fit_and_test(means)
    if np.isnan(fit.df).all():
        return None
    study = examples.study[examples.of_sample[design.units.first_sample]]
    sizes = [np.bincount(examples.study, side) for side in (inside, ~inside)]
    agree = []
    for code in np.flatnonzero(np.minimum(*sizes) >= _FEWEST_SUBJECTS):
        own = np.where(study == code, design.model.residual_exposure, 0)
        agree.append(own @ means * fit.effect > 0)
    low, high = fit.interval
    return {
        "effect": fit.effect,
        "ci_low": low,
        "ci_high": high,
        "p": scores.p,
        "class": examples.classes[target],
        "concordance": np.mean(agree, axis=0) if agree else np.nan,
        "n_studies": len(agree),
    }


def checklist(
    examples: Examples, studies: pd.DataFrame, features: pd.DataFrame, *, across_studies: bool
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
        "smallest_arm": min(examples.design.subjects_per_level),
    }
