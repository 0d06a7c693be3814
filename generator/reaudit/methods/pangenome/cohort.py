"""Which genomes an analysis can use, species by species, and why not the others."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from reaudit.data.selectors import combined
from reaudit.errors import InputError, listed
from reaudit.methods.design.alignment import Columns
from reaudit.methods.pangenome.genes import among

ALL = "all"


def shared_ids(sources: Sequence[tuple[str, pd.Index]]) -> tuple[pd.Index, dict[str, str]]:
    """The sorted ids that every source has, and the reason for each other id of the first two.

    Later sources, such as a tree or metadata, may describe more genomes without comment.
    """
    (first, ids), dropped = sources[0], dict[str, str]()
    for position, (name, theirs) in enumerate(sources[1:]):
        if theirs.equals(ids):
            continue
        held = among(ids, theirs)
        if held.sum() * 2 < min(len(ids), len(theirs)) or not held.any():
            raise InputError(
                f"only {held.sum()} ids are in both {first} and {name}. Only in {first}: "
                f"{listed(ids[~held], 5)}. Only in {name}: {listed(theirs.difference(ids), 5)}"
            )
        if position == 0:
            dropped |= dict.fromkeys(theirs.difference(ids), f"not in {first}")
        dropped |= dict.fromkeys(ids[~held], f"not in {name}")
        ids = ids[held]
    return ids.sort_values(), dropped


def labels(metadata: pd.DataFrame | None, columns: Columns, ids: pd.Index) -> pd.Series | None:
    """Each genome's label from some metadata columns; None if there are none."""
    if not columns:
        return None
    if metadata is None:
        raise InputError(f"there is no metadata to look up {listed(np.atleast_1d(columns))} in")
    return combined(metadata, columns).reindex(ids)


def labelled(
    ids: pd.Index, needed: Mapping[str, pd.Series | None]
) -> tuple[pd.Index, dict[str, str]]:
    """The genomes that have each of these labels, and what the others lack."""
    dropped = {
        genome: f"no {what}"
        for what, values in needed.items()
        if values is not None
        for genome in ids[values.reindex(ids).isna()]
    }
    return (ids[~ids.isin(dropped)] if dropped else ids), dropped


def each_species(ids: pd.Index, species: pd.Series | None) -> Iterator[tuple[str, pd.Index]]:
    if species is None:
        yield ALL, ids
    else:
        yield from sorted(ids.groupby(species[ids].to_numpy()).items(), key=lambda pair: pair[0])


def generator(seed: int, *names: str) -> np.random.Generator:
    """A stream of its own for one species, so that adding another changes nothing in it."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def counted(dropped: Mapping[str, str]) -> dict[str, int]:
    return dict(Counter(dropped.values()))
