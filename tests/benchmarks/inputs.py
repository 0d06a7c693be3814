"""Gut-like tables of any size, made from the real cohorts."""

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from tests.public_data import gut

SIZES = {"small": 849, "usual": 8489, "ten times": 84_890}
ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}


def gut_like(n, m=335, seed=11):
    """Real profiles, drawn with replacement and perturbed, in eight studies of two-sample subjects.

    In a third of the subjects, a tenth of the species change threefold.
    """
    real = gut("ibd", "healthy", min_prevalence=0).table
    real = real[(real > 0).mean().nlargest(m).index]
    real = real[real.any(axis=1)]
    rng, person = np.random.default_rng(seed), np.arange(n) // 2
    values = real.to_numpy()[rng.integers(len(real), size=n)[person]]
    values *= rng.lognormal(0, 0.5, values.shape)
    case = person // 8 % 3 == 0
    values[np.ix_(case, np.arange(m) % 10 == 0)] *= 3
    ids = [f"s{i:06}" for i in range(n)]
    metadata = {
        "subject": person,
        "study": person % 8,
        "diagnosis": np.where(case, "case", "control"),
    }
    return Dataset(
        pd.DataFrame(values / values.sum(axis=1, keepdims=True), ids, real.columns),
        pd.DataFrame(metadata, ids).astype(str),
        ("subject",),
        ("study",),
    )
