"""Simulated single-cell counts, from one population or from two."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset


@validate_call
def simulate_cells(
    *,
    cells: Annotated[int, Field(ge=4, le=200_000)] = 400,
    genes: Annotated[int, Field(ge=2, le=20_000)] = 200,
    markers: Annotated[int, Field(ge=0)] = 0,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate Poisson counts at equal depth.

    Args:
        cells: The number of cells.
        genes: The number of genes.
        markers: Genes that are three times as active in every second cell. With 0, all cells are alike.
        seed: Seeds everything.
    """
    rng = np.random.default_rng(seed)
    effect = np.where(np.arange(genes) < markers, np.log(3), 0)
    rates = rng.lognormal(1, 0.7, genes) * np.exp(np.outer(np.arange(cells) % 2, effect))
    ids = pd.Index([f"cell_{i + 1:06}" for i in range(cells)])
    names = pd.Index([f"gene_{i + 1:05}" for i in range(genes)], name="feature")
    table, truth = (
        pd.DataFrame(rng.poisson(rates), ids, names),
        pd.DataFrame({"effect": effect}, names),
    )
    return Dataset(table, pd.DataFrame(index=ids), simulated=True, truth=truth)
