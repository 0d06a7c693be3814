"""Simulated communities whose taxa have traits, some of them carriers."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.methods.simulators.cohorts import Share, Spread
from reaudit.methods.simulators.cohorts import numbered as numbered
from reaudit.methods.stats.transforms import proportions


@validate_call
def simulate_communities(
    *,
    samples: Annotated[int, Field(ge=5, le=200_000)] = 100,
    taxa: Annotated[int, Field(ge=10, le=20_000)] = 200,
    traits: Annotated[int, Field(ge=1, le=1000)] = 3,
    carriers: Share = 0.08,
    gradient: Spread = 1.0,
    carrier_excess: Spread = 0.0,
    coupling: Share = 0.0,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate log-normal communities along a gradient that the carriers favour.

    Args:
        samples: The number of communities.
        taxa: The number of taxa. The first of them are the carriers.
        traits: The number of traits. Only the first has anything planted.
        carriers: The share of taxa that are carriers.
        gradient: How strongly taxa respond to the gradient.
        carrier_excess: How much more of the first trait carriers have. This couples nothing.
        coupling: The correlation of the first trait with a taxon's response to the gradient.
        seed: Seeds everything.

    Returns:
        Proportions, with the `companions` `traits` (taxa × traits) and `carriers` (with the
        metadata column `taxon`).
    """
    rng = np.random.default_rng(seed)
    carrier = np.arange(taxa) < min(max(1, round(carriers * taxa)), taxa - 5)
    response = np.where(carrier, 1, rng.normal(size=taxa))
    logs = np.outer(rng.normal(0, gradient, samples), response) + rng.normal(size=taxa)
    logs += rng.normal(size=logs.shape)
    values = rng.normal(size=(taxa, traits))
    values[:, 0] = coupling * response + np.sqrt(1 - coupling**2) * values[:, 0]
    values[:, 0] += carrier_excess * carrier

    def part(table: pd.DataFrame, **described: pd.Index) -> Dataset:
        return Dataset(table, pd.DataFrame(described, table.index), simulated=True)

    ids, names = pd.Index(numbered("sample", samples)), pd.Index(numbered("taxon", taxa))
    companions = {
        "traits": part(pd.DataFrame(5 + values, names, numbered("trait", traits))),
        "carriers": part(pd.DataFrame(index=names[carrier]), taxon=names[carrier]),
    }
    table = pd.DataFrame(proportions(np.exp(logs)), ids, names)
    return Dataset(table, pd.DataFrame(index=ids), simulated=True, companions=companions)
