"""A simulated multi-omics cohort, in which people lie along a gradient and form no subgroups."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.stats.transforms import proportions

_LAYERS = ("species", "transcript", "metabolite")


@validate_call
def simulate_omics(
    *,
    subjects: Annotated[int, Field(ge=4, le=50_000)] = 24,
    features: Annotated[int, Field(ge=2, le=5000)] = 60,
    gradient: Annotated[float, Field(ge=0, le=10)] = 0.3,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate three layers side by side, one row per subject, so that they are resampled together.

    Args:
        subjects: The number of people.
        features: Features in each layer.
        gradient: The spread of a feature's slope on the one axis that all layers share. Noise is 1.
        seed: Seeds everything.
    """
    rng = np.random.default_rng(seed)
    position = rng.normal(size=(subjects, 1))
    layers = [
        proportions(
            np.exp(
                position * rng.normal(0, gradient, features) + rng.normal(size=(subjects, features))
            )
        )
        for _ in _LAYERS
    ]
    ids = pd.Index([f"subject_{i + 1:05}" for i in range(subjects)])
    names = [f"{layer}_{i + 1:04}" for layer in _LAYERS for i in range(features)]
    return Dataset(
        pd.DataFrame(np.hstack(layers), ids, names), pd.DataFrame(index=ids), simulated=True
    )
