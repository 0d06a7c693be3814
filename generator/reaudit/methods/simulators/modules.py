"""Simulated genes in modules, with a fitness score and core status."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call
from scipy.special import expit

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Spread
from reaudit.methods.simulators.cohorts import numbered as numbered


@validate_call
def simulate_modules(
    *,
    modules: Annotated[int, Field(ge=4, le=100_000)] = 60,
    members: Annotated[float, Field(ge=1, le=1000)] = 8,
    spread: Spread = 1.0,
    association: Annotated[float, Field(ge=-1, le=1)] = 0.0,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate genes, most of them core, in modules of uneven size.

    Args:
        modules: The number of modules.
        members: Their mean number of genes.
        spread: How far modules differ, in log odds of being core and in fitness. At 0 they are
            random sets of genes.
        association: The correlation between a module's log odds and its fitness.
        seed: Seeds everything.

    Returns:
        A row per gene, with `core` (0 or 1) and `fitness`, and its `module` as metadata.
    """
    rng = np.random.default_rng(seed)
    module = np.repeat(np.arange(modules), 1 + rng.poisson(members - 1, modules))
    odds, other = rng.normal(0, spread, (2, modules))
    fitness = association * odds + np.sqrt(1 - association**2) * other
    ids = pd.Index(numbered("gene", len(module)))
    columns = {
        "core": (rng.random(len(ids)) < expit(2 + odds[module])).astype(float),
        "fitness": fitness[module] + rng.normal(size=len(ids)),
    }
    metadata = pd.DataFrame({"module": numbered("module", modules)[module]}, ids)
    return Dataset(pd.DataFrame(columns, ids), metadata, simulated=True)
