"""Simulated yes-or-no markers, with one label that they define and one that they only hint at."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Share, numbered

_COMPARTMENTS = {"root": 0.5, "leaf": 0.3, "soil": 0.2}


@validate_call
def simulate_markers(
    *,
    genomes: Annotated[int, Field(ge=2, le=200_000)] = 400,
    markers: Annotated[int, Field(ge=1, le=20_000)] = 25,
    defining: Annotated[int, Field(ge=1)] = 6,
    needed: Annotated[int, Field(ge=1)] = 3,
    preference: Share = 0.2,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate genomes that carry each marker with a probability of 0.35 or more.

    Args:
        genomes: The number of genomes.
        markers: The number of markers.
        defining: The first so many markers define the `kit`.
        needed: A genome with this many of them is "equipped", and any other is "plain".
        preference: Each marker is this much more common in one `compartment`.
        seed: Seeds everything.
    """
    rng = np.random.default_rng(seed)
    place = rng.choice(len(_COMPARTMENTS), genomes, p=list(_COMPARTMENTS.values()))
    at_home = place[:, None] == np.arange(markers) % len(_COMPARTMENTS)
    carried = rng.random((genomes, markers)) < 0.35 + preference * at_home
    ids = pd.Index(numbered(f"genome_{seed}", genomes))
    metadata = {
        "compartment": np.array(list(_COMPARTMENTS))[place],
        "kit": np.where(carried[:, :defining].sum(axis=1) >= needed, "equipped", "plain"),
    }
    table = pd.DataFrame(carried.astype(float), ids, numbered("marker", markers))
    return Dataset(table, pd.DataFrame(metadata, ids), simulated=True)
