"""Gene presence tables: whether they are plausible, and Jaccard distances on their bits."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
import pandas as pd
from numba.extending import intrinsic

from reaudit.errors import InputError, listed

# The smallest known bacterial genomes have a little over 100 genes.
FEWEST_GENES = 100
FEW_GENES = "implausibly few genes"
# A table this narrow holds indicators, such as of habitats, and no genomes.
_MOST_INDICATORS = 12
# One table, or one for each species.
Tables: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]


def as_tables(tables: Tables) -> list[pd.DataFrame]:
    return [tables] if isinstance(tables, pd.DataFrame) else list(tables)


def among(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`ids.isin(others)`, which pandas makes slow for long lists of text."""
    return np.ones(len(ids), bool) if ids.equals(others) else others.unique().get_indexer(ids) >= 0


def holding(tables: Sequence[pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """The one table in which these genomes are."""
    found = [table for table in tables if len(tables) == 1 or among(ids, table.index).any()]
    if len(found) > 1:
        raise InputError(
            f"these genomes lie in {len(found)} files, which cannot be compared with each other; "
            "say which species each belongs to, with `by`"
        )
    return found[0] if found else tables[0]


def numeric(table: pd.DataFrame) -> np.ndarray:
    """The values, at one byte each where they are stored so."""
    for ids in (table.index, table.columns):
        if ids.has_duplicates:
            raise InputError(f"these ids appear twice: {listed(ids[ids.duplicated()].unique())}")
    kinds = {dtype.kind for dtype in set(table.dtypes)}
    if not kinds or not kinds <= set("fiub"):
        text = [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiub"]
        raise InputError(f"the table needs numeric columns only, but has {listed(text) or 'none'}")
    values = table.to_numpy()
    return table.to_numpy(dtype=float, na_value=np.nan) if values.dtype == object else values


def incomplete(values: np.ndarray) -> np.ndarray:
    """Which rows have a blank."""
    return (
        ~np.isfinite(values).all(axis=1)
        if values.dtype.kind == "f"
        else np.zeros(len(values), bool)
    )


def is_presence(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return not ((values != 0) & (values != 1) & ~np.isnan(values)).any()
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) <= 1)


def too_few_genes(present: np.ndarray, ids: pd.Index, min_genes: int) -> np.ndarray:
    """Which genomes have under a quarter of the usual number of genes.

    A table in which that number is itself implausible is refused. A small panel of genes, of
    which a genome has a fair share, is not.
    """
    counts = np.count_nonzero(present, axis=1)
    if present.shape[1] <= _MOST_INDICATORS:
        return np.zeros(len(counts), bool)
    usual = np.median(counts) if len(counts) and min_genes else 0
    if min_genes and len(counts) and usual < min(min_genes, present.shape[1] / 5):
        raise InputError(
            f"{FEW_GENES} per genome: the median is {usual:g} of {present.shape[1]:,}, and "
            f'"{ids[counts.argmin()]}" has {counts.min()}. Is the table cut short, or transposed? '
            "If it is not meant to hold whole genomes, say `min_genes: 0`"
        )
    return counts < usual / 4


def jaccard(present: np.ndarray) -> np.ndarray:
    """Distances between the rows of a boolean table. Two empty rows are alike, as in SciPy."""
    return _jaccard(_bits(present))


def chain(present: np.ndarray) -> np.ndarray:
    """An order of the rows in which each is the one most like the last, of those that remain."""
    return _chain(_bits(present))


def _bits(present: np.ndarray) -> np.ndarray:
    packed = np.packbits(present, axis=1)
    words = np.zeros((len(packed), -(-packed.shape[1] // 64) * 64), np.uint8)
    words[:, : packed.shape[1]] = packed
    return words.view(np.uint64)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@numba.njit(cache=True, nogil=True, inline="always")
def _shared(first: np.ndarray, second: np.ndarray) -> float:
    count = np.uint64(0)
    for k in range(len(first)):
        count += _popcount(first[k] & second[k])  # type: ignore[call-arg]
    return float(count)


@numba.njit(cache=True, nogil=True)
def _jaccard(words: np.ndarray) -> np.ndarray:
    n = len(words)
    sizes = np.array([_shared(words[i], words[i]) for i in range(n)])
    distances = np.zeros((n, n))
    # A band of rows stays in the cache while all the earlier ones pass it.
    for start in range(0, n, 32):
        for j in range(min(start + 32, n)):
            for i in range(max(start, j + 1), min(start + 32, n)):
                both = _shared(words[i], words[j])
                either = sizes[i] + sizes[j] - both
                distances[i, j] = distances[j, i] = (either - both) / max(either, 1.0)
    return distances


@numba.njit(cache=True, nogil=True)
def _chain(words: np.ndarray) -> np.ndarray:
    order, words = np.arange(len(words)), words.copy()
    sizes = np.array([_shared(row, row) for row in words])
    for last in range(len(order) - 1):
        nearest, least = last + 1, np.inf
        for other in range(last + 1, len(order)):
            apart = sizes[last] + sizes[other] - 2 * _shared(words[last], words[other])
            if apart < least:
                nearest, least = other, apart
                if apart == 0:
                    break
        swap = np.array([last + 1, nearest])
        order[swap], sizes[swap], words[swap] = (
            order[swap[::-1]],
            sizes[swap[::-1]],
            words[swap[::-1]],
        )
    return order
