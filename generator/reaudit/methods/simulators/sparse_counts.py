"""Simulated counts with features that are never seen, raw or after a lab's pipeline."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Spread, numbered


@validate_call
def simulate_sparse_counts(
    *,
    subjects: Annotated[int, Field(ge=8, le=200_000)] = 120,
    features: Annotated[int, Field(ge=2, le=20_000)] = 60,
    empty: Annotated[int, Field(ge=0, le=1000)] = 3,
    studies: Annotated[int, Field(ge=1, le=100)] = 3,
    unevenness: Spread = 0.7,
    step: Literal["raw", "clr", "blind_correction", "supervised_correction"] = "raw",
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate 10,000 reads per subject. One seed gives the same samples at every `step`.

    Args:
        subjects: Subjects in all, with one sample each.
        features: The number of species that occur.
        empty: The number that never do.
        studies: The number of cohorts.
        unevenness: How much wider the spread of log abundances is in cases, where it is 1.5 in
            controls. An uneven sample has a low geometric mean.
        step: "raw" counts; their "clr" with a pseudocount of 1; that with each study centred and
            scaled ("blind_correction"); or that with each sample also moved halfway to the mean of its
            diagnosis ("supervised_correction").
        seed: Seeds everything.
    """
    rng = np.random.default_rng(seed)
    study, case = np.arange(subjects) * studies // subjects, np.arange(subjects) % 2
    logs = rng.normal(size=(subjects, features)) * (1.5 + unevenness * case[:, None])
    shares = np.exp(logs + rng.normal(0, 0.7, (studies, features))[study])
    counts = rng.multinomial(10_000, shares / shares.sum(axis=1, keepdims=True))
    ids = pd.Index(numbered("sample", subjects))
    names = [*numbered("species", features), *numbered("empty", empty)]
    table = pd.DataFrame(np.pad(counts, ((0, 0), (0, empty))).astype(float), ids, names)
    if step != "raw":
        table = np.log1p(table).sub(np.log1p(table).mean(axis=1), axis=0)
    if step.endswith("correction"):
        table = (table - table.groupby(study).transform("mean")) / table.groupby(study).transform(
            "std"
        )
    if step == "supervised_correction":
        table = (table + table.groupby(case).transform("mean")) / 2
    metadata = {
        "study": numbered("study", studies)[study],
        "diagnosis": np.where(case, "case", "control"),
    }
    design = ("study",) if studies > 1 else ()
    return Dataset(table, pd.DataFrame(metadata, ids), study=design, simulated=True)
