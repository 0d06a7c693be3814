"""Simulated expression before and under a treatment, with innate and reactive markers."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Spread, numbered

Count = Annotated[int, Field(ge=0)]


@validate_call
def simulate_treatments(
    *,
    subjects: Annotated[int, Field(ge=2, le=100_000)] = 40,
    features: Annotated[int, Field(ge=1, le=20_000)] = 100,
    innate: Count = 10,
    reactive: Count = 10,
    effect: Spread = 1.5,
    paired: bool = True,
    seed: Count = 0,
) -> Dataset:
    """Simulate resistant and sensitive subjects. The treatment shifts every gene in both.

    Args:
        subjects: Subjects per phenotype, or per phenotype and condition if not `paired`.
        features: The number of genes.
        innate: The first so many genes are raised in resistant subjects throughout.
        reactive: The next so many are raised in them only under treatment.
        effect: By how much. A gene's spread is 1, and half of its variance is the subject's own.
        paired: Whether each subject is sampled in both conditions.
        seed: Seeds everything.

    Returns:
        A dataset whose metadata has `subject`, `phenotype` ("resistant" or "sensitive") and
        `condition` ("untreated" or "treated"). `truth` has each gene's untreated `effect`, and its
        `change` under treatment.
    """
    rng, sample, gene = np.random.default_rng(seed), np.arange(4 * subjects), np.arange(features)
    owner = sample // 2 if paired else sample
    treated, resistant = sample % 2 == 1, sample // 2 % 2 == 1
    always, later = (
        effect * (gene < innate),
        effect * ((gene >= innate) & (gene < innate + reactive)),
    )
    own, noise = rng.normal(0, np.sqrt(0.5), (2, len(sample), features))
    values = own[owner] + noise + np.outer(treated, rng.normal(size=features))
    values += np.outer(resistant, always) + np.outer(resistant & treated, later)

    ids = pd.Index(numbered("sample", len(sample)))
    genes = pd.Index(numbered("gene", features), name="feature")
    metadata = {
        "subject": numbered("subject", len(sample))[owner],
        "phenotype": np.where(resistant, "resistant", "sensitive"),
        "condition": np.where(treated, "treated", "untreated"),
    }
    return Dataset(
        pd.DataFrame(values, ids, genes),
        pd.DataFrame(metadata, ids),
        subject=("subject",),
        simulated=True,
        truth=pd.DataFrame({"effect": always, "change": later}, genes),
    )
