"""Distances between genomes, from gene content, a matrix, coordinates or any table of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from reaudit.data.dataset import coordinate_columns
from reaudit.errors import InputError, listed, require_choice, unknown
from reaudit.methods.pangenome import genes
from reaudit.methods.pangenome.genes import Tables
from reaudit.methods.stats.inference import ratio
from reaudit.readers.genomes.distances import MOST_GENOMES, as_distances

METRICS = ("jaccard", "braycurtis", "euclidean", "cityblock", "cosine", "haversine", "precomputed")
MISSING_PAIRS = "missing distances"
_EARTH_KM = 6371.0088


@dataclass(frozen=True, eq=False)
class Distance:
    """How to measure the distance between genomes.

    Attributes:
        table: Genomes × features, or a square table of distances. A list holds one per species.
        metric: By default "precomputed" for a table with the same ids on both sides, "jaccard" for
            0 and 1, "haversine" for latitude and longitude, and else "euclidean" with `scale`.
        scale: Give every column unit variance, among the genomes that are used.
        features: Use only these columns.
        similarity: The square table holds similarities, such as ANI.
        min_genes: For "jaccard", the fewest genes that a usual genome can have; 0 checks nothing.
        name: What messages call it.
    """

    table: Tables
    metric: str | None = None
    scale: bool | None = None
    features: Sequence[str] | None = None
    similarity: bool | None = None
    min_genes: int = genes.FEWEST_GENES
    name: str = ""

    @cached_property
    def ids(self) -> pd.Index:
        first, *rest = (table.index for table in genes.as_tables(self.table))
        ids = first.append(rest) if rest else first
        if ids.has_duplicates:
            raise InputError(f"these ids appear twice: {listed(ids[ids.duplicated()].unique())}")
        return ids

    @cached_property
    def measure(self) -> str:
        """The metric in use."""
        first = genes.as_tables(self.table)[0]
        if self.metric:
            require_choice("metric", self.metric, METRICS)
            metric = self.metric
        elif (
            self.similarity
            or genes.among(first.columns, first.index).sum() * 2 > max(first.shape) > 3
        ):
            metric = "precomputed"
        elif len(coordinate_columns(columns := self._columns(first))) == len(columns):
            metric = "haversine"
        else:
            table = first if self.features is None else first[columns]
            metric = "jaccard" if genes.is_presence(genes.numeric(table)) else "euclidean"
        if self.scale and metric in ("jaccard", "braycurtis", "haversine", "precomputed"):
            raise InputError(f"`scale` does not apply to {metric} distances", key=("scale",))
        if self.features is not None and metric == "precomputed":
            raise InputError("ready-made distances have no `features`", key=("features",))
        return metric

    @property
    def scaled(self) -> bool:
        return bool(self.scale) or (
            self.scale is None and not self.metric and self.measure == "euclidean"
        )

    @property
    def label(self) -> str:
        return f"scaled {self.measure}" if self.scaled else self.measure

    def narrowed(self, ids: pd.Index) -> "Distance":
        """The same distance with only what one species needs, so that it is cheap to send."""
        rows = np.sort(self.ids.get_indexer(ids))
        rows, tables = rows[rows >= 0], genes.as_tables(self.table)
        ends = np.cumsum([len(table) for table in tables])
        own = [tables[i] for i in np.unique(np.searchsorted(ends, rows, side="right"))] or tables[
            :1
        ]
        if isinstance(self.table, pd.DataFrame) and self.measure != "precomputed":
            return replace(
                self, table=self.table.iloc[rows], metric=self.measure, scale=self.scaled
            )
        if isinstance(self.table, pd.DataFrame):
            held = self.ids[rows]
            return replace(
                self, table=self._tables[0].loc[held, held], similarity=False, metric=self.measure
            )
        return replace(self, table=own, metric=self.measure, scale=self.scaled)

    def unusable(self, ids: pd.Index) -> dict[str, str]:
        """Those of these genomes that have no distances, each with the reason."""
        table = genes.holding(self._tables, ids)
        if self.measure == "precomputed":
            return dict.fromkeys(
                _with_missing_pairs(_rows(table, ids, square=True), ids), MISSING_PAIRS
            )
        whole = self.measure == "jaccard"
        values = _rows(table if whole else self._chosen(table), ids)
        reasons = dict.fromkeys(ids[blank := genes.incomplete(values)], "blank values")
        values, ids = (values[~blank], ids[~blank]) if blank.any() else (values, ids)
        if self.measure in ("jaccard", "braycurtis") and values.min(initial=0) < 0:
            raise InputError(f"{self.measure} distances need values that are not negative")
        if whole:
            few = genes.too_few_genes(values, ids, self.min_genes)
            reasons |= dict.fromkeys(ids[few], genes.FEW_GENES)
        elif self.measure in ("braycurtis", "cosine"):
            reasons |= dict.fromkeys(ids[~values.any(axis=1)], "empty profile")
        return reasons

    def between(self, ids: pd.Index) -> np.ndarray:
        """The square matrix for genomes that are not `unusable`."""
        if len(ids) > MOST_GENOMES:
            raise InputError(f"distances may cover {MOST_GENOMES:,} genomes, not {len(ids):,}")
        table = genes.holding(self._tables, ids)
        if self.measure == "precomputed":
            values = _rows(table, ids, square=True)
            # It is symmetric, so either layout will do.
            return np.ascontiguousarray(values.T if values.flags.f_contiguous else values)
        values = self.values(ids)
        if self.measure == "jaccard":
            return genes.jaccard(values != 0)
        values = np.ascontiguousarray(values, dtype=float)
        if self.measure == "haversine":
            return _great_circles(values)
        if self.scaled:
            varying = np.ptp(values, axis=0) > 0
            values = ratio(values - values.mean(axis=0), values.std(axis=0, ddof=1) * varying, 0)
        return squareform(pdist(values, self.measure))

    def values(self, ids: pd.Index) -> np.ndarray:
        """Genomes × the features that the distances are computed from."""
        return _rows(self._chosen(genes.holding(self._tables, ids)), ids)

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        tables = genes.as_tables(self.table)
        if self.measure != "precomputed":
            return tables
        return [as_distances(table, self.similarity) for table in tables]

    def _columns(self, table: pd.DataFrame) -> pd.Index:
        if self.features is None:
            return table.columns
        wanted = pd.Index(self.features).unique()
        # Each species has its own genes, so a list for several need not match one in full.
        if isinstance(self.table, pd.DataFrame) and len(absent := wanted.difference(table.columns)):
            raise InputError(unknown("feature", absent[0], table.columns), key=("features",))
        return wanted.intersection(table.columns)

    def _chosen(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = self._columns(table)
        if self.measure == "haversine":
            if not (pair := coordinate_columns(columns)):
                raise InputError(
                    f"haversine distances need a latitude and a longitude among {listed(columns)}"
                )
            return table[pair]
        if self.measure == "jaccard":
            return table if self.features is None else table[columns]
        # Sums of fractions depend on their order.
        return table[columns.sort_values()]


def distances(
    table: pd.DataFrame, metric: str | None = None, scale: bool | None = None
) -> pd.DataFrame:
    """Distances between the rows of a table, sorted by id. A row that has none is an error.

    Example:
        >>> genes = pd.DataFrame([[1, 1, 0], [1, 0, 0], [0, 1, 1]], index=["a", "b", "c"])
        >>> float(distances(genes).loc["a", "b"])
        0.5
    """
    distance = Distance(table, metric, scale)
    ids = distance.ids.sort_values()
    if unusable := distance.unusable(ids):
        raise InputError(f"{listed(unusable)}: {', '.join(sorted(set(unusable.values())))}")
    return pd.DataFrame(distance.between(ids), ids, ids, copy=False)


def as_distance(given: Distance | Tables, name: str) -> Distance:
    if isinstance(given, Distance):
        return given
    if isinstance(given, np.ndarray | pd.Series):
        raise InputError(f"{name} must be a DataFrame with ids, not a {type(given).__name__}")
    return Distance(given, name=name)


def _rows(table: pd.DataFrame, ids: pd.Index, square: bool = False) -> np.ndarray:
    values = (
        table.to_numpy() if square else genes.numeric(table) if table.shape[1] else table.to_numpy()
    )
    if table.index.equals(ids):
        return values
    at = table.index.get_indexer(ids)
    return values[np.ix_(at, at)] if square else values[at]


def _with_missing_pairs(values: np.ndarray, ids: pd.Index) -> pd.Index:
    """Genomes to leave out so that no pair is missing: the one that lacks most, until none does."""
    if not np.isnan(values.sum()):
        return ids[:0]
    missing, dropped = np.isnan(values), []
    lacking = missing.sum(axis=1)
    while lacking.max() > 0:
        dropped.append(worst := lacking.argmax())
        lacking -= missing[worst]
        lacking[worst] = 0
    if len(dropped) * 2 > len(ids):
        pairs = np.argwhere(np.triu(missing))
        raise InputError(
            f"{len(pairs):,} pairs have no distance, such as "
            f"{'; '.join(listed(ids[pair]) for pair in pairs[:3])}. Compare all genomes with all, "
            "or one species at a time with `by`"
        )
    return ids[dropped]


def _great_circles(degrees: np.ndarray) -> np.ndarray:
    if (np.abs(degrees) > [90, 360]).any():
        raise InputError("latitude and longitude must be in degrees, and latitude within ±90")
    lat, lon = np.radians(degrees).T
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return squareform(2 * _EARTH_KM * np.arcsin(np.minimum(pdist(points) / 2, 1)))
