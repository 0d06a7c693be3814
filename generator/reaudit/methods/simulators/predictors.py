"""Simulated normal features, such as gene expression, with or without a signal to predict from."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Share, Spread, numbered


@validate_call
def simulate_predictors(
    *,
    subjects: Annotated[int, Field(ge=2, le=200_000)] = 100,
    features: Annotated[int, Field(ge=1, le=50_000)] = 200,
    classes: Annotated[int, Field(ge=2, le=50)] = 2,
    informative: Annotated[int, Field(ge=0)] = 0,
    effect: Spread = 1.0,
    samples_per_subject: Annotated[int, Field(ge=1, le=100)] = 1,
    studies: Annotated[int, Field(ge=1, le=100)] = 1,
    study_effect: Spread = 0.0,
    confounding: Share = 0.0,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate independent features with a spread of 1 between subjects.

    Args:
        subjects: Subjects in all.
        features: The number of genes.
        classes: The number of diagnoses, which are equally common.
        informative: The first so many genes are raised, each in one class other than the first.
        effect: By how much.
        samples_per_subject: Repeated samples, which differ from their subject by a spread of 0.3.
        studies: The number of cohorts.
        study_effect: A gene's spread between studies.
        confounding: The share of each study that is given that study's own class.
        seed: Seeds everything. Another seed gives other subjects with the same planted effects.

    Returns:
        A dataset whose metadata has `subject`, `study` and `diagnosis`: "control" and "case", or
        "class_1" and so on. `truth.effect` is each gene's planted shift.
    """
    rng = np.random.default_rng(seed)
    study = np.arange(subjects) * studies // subjects
    label = np.where(rng.random(subjects) < confounding, study, np.arange(subjects)) % classes
    planted = effect * (np.arange(features) < informative)
    raised = label[:, None] == 1 + np.arange(features) % (classes - 1)
    values = rng.normal(size=(subjects, features)) + planted * raised
    values += rng.normal(0, study_effect, (studies, features))[study]
    owner = np.repeat(np.arange(subjects), samples_per_subject)
    if samples_per_subject > 1:
        values = values[owner] + rng.normal(0, 0.3, (len(owner), features))

    names = np.array(["control", "case"]) if classes == 2 else numbered("class", classes)
    ids = pd.Index(numbered(f"sample_{seed}", len(owner)))
    genes = pd.Index(numbered("gene", features), name="feature")
    metadata = {
        "subject": numbered(f"subject_{seed}", subjects)[owner],
        "study": numbered("study", studies)[study[owner]],
        "diagnosis": names[label[owner]],
    }
    return Dataset(
        pd.DataFrame(values, ids, genes),
        pd.DataFrame(metadata, ids),
        subject=("subject",),
        study=("study",) if studies > 1 else (),
        simulated=True,
        truth=pd.DataFrame({"effect": planted}, genes),
    )
