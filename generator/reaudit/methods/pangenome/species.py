"""Genomes that several tables describe: their one design, and its parts by species."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import combined
from reaudit.errors import InputError, listed, under
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.design import Design
from reaudit.methods.pangenome.genes import among

ALL = "all"


def matched(
    sources: Sequence[tuple[str, pd.Index]], n_main: int
) -> tuple[pd.Index, dict[str, str]]:
    """The ids in any of the first `n_main` sources, and the reason against each that one lacks.

    Later sources, such as a tree, may describe more genomes without comment.
    """
    (first, shared), reasons = sources[0], dict[str, str]()
    everyone = shared
    for position, (name, theirs) in enumerate(sources[1:], 1):
        if theirs.equals(shared):
            continue
        held = among(shared, theirs)
        if held.sum() * 2 < min(len(shared), len(theirs)) or not held.any():
            raise InputError(
                f"only {held.sum()} ids are in both {first} and {name}. Only in {first}: "
                f"{listed(shared[~held], 5)}. Only in {name}: {listed(theirs.difference(shared), 5)}"
            )
        if position < n_main:
            reasons |= dict.fromkeys(theirs.difference(shared), f"not in {first}")
            everyone = everyone.union(theirs)
        reasons |= dict.fromkeys(shared[~held], f"not in {name}")
        shared = shared[held]
    return everyone, reasons


def labels(data: Dataset, columns: Columns, key: str) -> pd.Series | None:
    """Each genome's label from some metadata columns, which the parameter `key` names."""
    with under(key):
        return combined(data.metadata, columns) if columns else None


def unlabelled(needed: Mapping[str, pd.Series | None]) -> dict[str, str]:
    """The reason against each genome that lacks one of these labels."""
    return {
        genome: f"no {what}"
        for what, values in needed.items()
        if values is not None
        for genome in values.index[values.isna()]
    }


def lacking(data: Dataset, reasons: Mapping[str, str]) -> dict[str, np.ndarray]:
    """Reasons by genome, as the masks that `design_of` takes."""
    by_genome = pd.Series(reasons, dtype=object).reindex(data.table.index).to_numpy()
    return {reason: by_genome == reason for reason in dict.fromkeys(reasons.values())}


def dropped(design: Design, everyone: pd.Index, reasons: Mapping[str, str]) -> dict[str, str]:
    """The exclusion reason by genome id. Those of the design itself are counted, not itemised."""
    others = " or ".join(why for why in design.left_out if why not in set(reasons.values()))
    return {genome: reasons.get(genome, others) for genome in everyone.difference(design.samples)}


def each_species(ids: pd.Index, species: pd.Series | None) -> Iterator[tuple[str, pd.Index]]:
    if species is None:
        yield ALL, ids
    else:
        groups = ids.groupby(species.reindex(ids).to_numpy())
        yield from sorted(groups.items(), key=lambda pair: pair[0])


def generator(seed: int, *names: str) -> np.random.Generator:
    """A stream of its own for one species, so that adding another changes nothing in it."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])
