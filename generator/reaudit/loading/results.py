"""An analysis's table as a dataset, and its per-sample columns as metadata."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.errors import InputError, listed, unknown
from reaudit.kinds.base import Upstream
from reaudit.kinds.base.parameters import SAMPLES

Load = Callable[[str], Dataset]


def result_dataset(source: Upstream, table: str, load: Load) -> Dataset:
    """Columns of numbers make the table, and the others the metadata."""
    record = source.record
    if table == SAMPLES and "per_sample" in source.private:
        cells = _per_sample(source)
        origin = load(source.private["per_sample"]["data"])
        origin = origin.keep(origin.table.index.isin(cells.index), "no row in the result")
        numbers, labels = _split(cells.loc[origin.table.index])
        described = _with_labels(origin, labels, source)
        return replace(described, table=numbers, filtered={}, truth=None)
    if table not in record.tables:
        names = [*record.tables, *([SAMPLES] if "per_sample" in source.private else [])]
        raise InputError(unknown("table", table, names))
    index = record.tables[table]["index"]
    cells = pd.DataFrame(record.rows(table), columns=index + record.tables[table]["columns"])
    ids = pd.Index([" / ".join(row) for row in cells[index].to_numpy()], dtype=str)
    return Dataset(
        *_split(cells.set_axis(ids)), simulated=record.lineage.simulated, publish_samples=True
    )


def with_columns(data: Dataset, source: Upstream) -> Dataset:
    """Add an analysis's per-sample columns to the metadata; blank where it gave none."""
    if "per_sample" not in source.private:
        raise InputError(f'that analysis gives no table "{SAMPLES}", with a row for each sample')
    cells = _per_sample(source)
    if not cells.index.isin(data.table.index).any():
        raise InputError(f"none of the samples of {source.private['per_sample']['data']} is here")
    data = _with_labels(data, _as_text(cells).reindex(data.table.index), source)
    return replace(data, simulated=data.simulated or source.record.lineage.simulated)


def _per_sample(source: Upstream) -> pd.DataFrame:
    given = source.private["per_sample"]
    return pd.DataFrame(given["columns"], pd.Index(given["ids"], dtype=str))


def _with_labels(data: Dataset, labels: pd.DataFrame, source: Upstream) -> Dataset:
    if len(taken := labels.columns.intersection([*data.metadata, *data.table])):
        raise InputError(f"{data.name} has {listed(taken)} already; rename it in the script")
    features = tuple(source.private["per_sample"]["features"])
    return replace(
        data,
        metadata=data.metadata.join(labels),
        components={
            **data.components,
            **dict.fromkeys(labels.columns if features else (), features),
        },
    )


def _split(cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    numbers = cells.select_dtypes("number")
    return numbers.astype(float), _as_text(cells.drop(columns=numbers.columns))


def _as_text(cells: pd.DataFrame) -> pd.DataFrame:
    """As metadata is read from a file, with 7.0 written as 7."""
    spelled = cells.map(lambda v: f"{v:.15g}" if type(v) is float else str(v), na_action="ignore")
    return spelled.astype(str)
