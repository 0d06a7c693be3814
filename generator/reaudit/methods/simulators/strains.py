"""Simulated strains with a measured tolerance, and a score that predicts it from their genomes."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset


@validate_call
def simulate_strains(
    *,
    strains: Annotated[int, Field(ge=10, le=1_000_000)] = 400,
    link: Annotated[float, Field(ge=-10, le=10)] = 0.0,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate strains in which a trait goes with a larger genome.

    Args:
        strains: The number of strains.
        link: The trait's true effect on the measured tolerance, in standard deviations.
        seed: Seeds everything.

    Returns:
        Per strain: `trait` (0 or 1), `genes`, `metal_genes`, their ratio `score`, and `measured`
        tolerance, which depends on the metal genes and, by `link`, on the trait.
    """
    rng = np.random.default_rng(seed)
    trait = rng.integers(2, size=strains)
    genes, metal = rng.lognormal(8 + 0.3 * trait, 0.25).round(), rng.poisson(40, strains)
    measured = (metal - 40) / 10 + link * trait + rng.normal(size=strains)
    ids = pd.Index([f"strain_{i + 1:07}" for i in range(strains)])
    columns = {
        "trait": trait,
        "genes": genes,
        "metal_genes": metal,
        "score": metal / genes,
        "measured": measured,
    }
    return Dataset(pd.DataFrame(columns, ids, dtype=float), pd.DataFrame(index=ids), simulated=True)
