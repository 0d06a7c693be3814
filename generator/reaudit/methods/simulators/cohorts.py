"""Simulated case-control cohorts with ecotypes, study effects and planted disease effects."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.stats.transforms import proportions

Share = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[float, Field(ge=0, le=10)]


@validate_call
def simulate_cohorts(
    *,
    studies: Annotated[int, Field(ge=1, le=100)] = 3,
    subjects: Annotated[int, Field(ge=1, le=50_000)] = 60,
    samples_per_subject: Annotated[int, Field(ge=1, le=100)] = 1,
    features: Annotated[int, Field(ge=2, le=20_000)] = 100,
    ecotypes: Annotated[int, Field(ge=1, le=50)] = 3,
    separation: Spread = 1.5,
    study_effect: Spread = 0.3,
    affected: Share = 0.1,
    effect: Spread = 1.5,
    favoured: Share = 0.0,
    sparse: bool = True,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate zero-inflated log-normal communities. The table holds proportions.

    Args:
        studies: The number of cohorts.
        subjects: Subjects per arm in each study.
        samples_per_subject: Repeated samples, which share their subject's community.
        features: The number of species.
        ecotypes: The number of community types.
        separation: The spread of a species' log abundance between ecotypes.
        study_effect: Its spread between studies. Between subjects it is 1.
        affected: The share of species that the disease changes, up and down in turn.
        effect: The natural-log fold change in those species.
        favoured: The share of cases that are moved into the first ecotype.
        sparse: Whether people lack some species, the rare ones most often.
        seed: Seeds everything.

    Returns:
        A dataset whose metadata has `subject`, `study`, `diagnosis` ("case" or "control") and the
        true `ecotype`, and whose `truth.effect` is each species' planted log fold change.
    """
    rng = np.random.default_rng(seed)
    people = studies * 2 * subjects
    study = np.arange(people) // (2 * subjects)
    case = np.arange(people) % 2 == 1
    ecotype = np.where(
        case & (rng.random(people) < favoured), 0, rng.integers(ecotypes, size=people)
    )
    planted = np.zeros(features)
    chosen = rng.choice(features, round(affected * features), replace=False)
    planted[chosen] = effect * (-1.0) ** np.arange(len(chosen))

    typical = rng.normal(0, 1.5, features)
    logs = (
        typical
        + rng.normal(0, separation, (ecotypes, features))[ecotype]
        + rng.normal(0, study_effect, (studies, features))[study]
        + rng.normal(0, 1, (people, features))
        + np.outer(case, planted)
    )
    carried = rng.random((people, features)) < 1 / (1 + np.exp(-1.5 - typical))
    carried |= not sparse
    owner = np.repeat(np.arange(people), samples_per_subject)
    values = np.exp(logs[owner] + rng.normal(0, 0.4, (len(owner), features))) * carried[owner]

    ids = pd.Index(numbered("sample", len(owner)))
    species = pd.Index(numbered("species", features), name="feature")
    metadata = pd.DataFrame(
        {
            "subject": numbered("subject", people)[owner],
            "study": numbered("study", studies)[study[owner]],
            "diagnosis": np.where(case[owner], "case", "control"),
            "ecotype": numbered("type", ecotypes)[ecotype[owner]],
        },
        index=ids,
    )
    return Dataset(
        pd.DataFrame(proportions(values), ids, species),
        metadata,
        subject=("subject",),
        study=("study",),
        simulated=True,
        truth=pd.DataFrame({"effect": planted}, species),
    )


def numbered(prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}_{i:0{len(str(count))}}" for i in range(1, count + 1)])
