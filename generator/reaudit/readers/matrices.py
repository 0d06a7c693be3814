"""BIOM and AnnData: matrices that know which axis holds the samples."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed, require_extra, unknown
from reaudit.readers import limits
from reaudit.readers.opening import parsing, seekable

_HDF5 = b"\x89HDF"


@dataclass(frozen=True)
class Matrix:
    """Samples × features, and what the file says about each."""

    values: pd.DataFrame
    samples: pd.DataFrame
    features: pd.DataFrame


def read_biom(path: Path, name: str, part: str | None = None) -> Matrix:
    """BIOM 1.0 (JSON) or 2.x (HDF5)."""
    biom = require_extra("biom", "biom", "a BIOM table", name)
    with seekable(path, name) as file, parsing(name, "BIOM"):
        binary = file.read(len(_HDF5)) == _HDF5
        file.seek(0)
        if binary:
            with require_extra("h5py", "biom", "a BIOM table", name).File(file) as stored:
                limits.require_shape(
                    len(stored["observation/ids"]), len(stored["sample/ids"]), name
                )
                table = biom.Table.from_hdf5(stored)
        else:
            stored = json.load(file)
            limits.require_shape(len(stored["rows"]), len(stored["columns"]), name)
            table = biom.Table.from_json(stored)

        def described(axis: str) -> pd.DataFrame:
            entries = [
                {
                    k: ";".join(map(str, v)) if isinstance(v, list) else v
                    for k, v in (entry or {}).items()
                }
                for entry in table.metadata(axis=axis) or ()
            ]
            return pd.DataFrame(entries or None, table.ids(axis), dtype=object)

        return _matrix(
            table.matrix_data.T.toarray(), described("sample"), described("observation"), name
        )


def read_anndata(path: Path, name: str, layer: str | None = None) -> Matrix:
    """An .h5ad file, by the on-disk format of anndata 0.7 and later: `X`, or a layer."""
    h5py = require_extra("h5py", "anndata", "an AnnData file", name)
    with seekable(path, name) as file, parsing(name, "AnnData"), h5py.File(file) as stored:
        layers = list(stored.get("layers", ()))
        if layer is not None and layer not in layers:
            raise InputError(unknown("layer", layer, layers, name), key=("sheet",))
        if layer is None and "X" not in stored:
            raise InputError(
                f"{name} has no X; choose among its layers with `sheet`: {listed(layers)}"
            )
        values = stored[f"layers/{layer}" if layer else "X"]
        rows, columns = map(int, getattr(values, "shape", None) or values.attrs["shape"])
        limits.require_shape(rows, columns, name)
        return _matrix(_dense(values), _frame(stored["obs"]), _frame(stored["var"]), name)


def _dense(element: Any) -> np.ndarray:
    encoding = element.attrs.get("encoding-type")
    if encoding not in ("csr_matrix", "csc_matrix"):
        return element[()]
    from scipy import sparse

    parts = tuple(element[part][()] for part in ("data", "indices", "indptr"))
    matrix = getattr(sparse, encoding)(parts, shape=tuple(element.attrs["shape"]))
    matrix.check_format()
    return matrix.toarray()


def _frame(group: Any) -> pd.DataFrame:
    columns = {column: _column(group[column]) for column in group.attrs["column-order"]}
    return pd.DataFrame(columns, _column(group[group.attrs["_index"]]), dtype=object)


def _column(element: Any) -> np.ndarray:
    encoding = element.attrs.get("encoding-type", "")
    if encoding == "categorical":
        codes, levels = element["codes"][()], element["categories"]
    elif "categories" in element.attrs:  # anndata 0.7
        codes, levels = element[()], element.file[element.attrs["categories"]]
    elif encoding.startswith("nullable-"):
        return np.where(element["mask"][()], np.array(None), _column(element["values"]))
    else:
        return (element.asstr() if element.dtype.kind in "OS" else element)[()].astype(object)
    # The code of a missing value is -1.
    return np.append(_column(levels), np.array(None))[codes]


def _matrix(values: np.ndarray, samples: pd.DataFrame, features: pd.DataFrame, name: str) -> Matrix:
    for what, frame in (("samples", samples), ("features", features)):
        frame.index = ids = frame.index.astype(str).str.strip()
        if ids.empty:
            raise InputError(f"there are no {what}", where=name)
        if ids.has_duplicates:
            twice = listed(ids[ids.duplicated()].unique())
            raise InputError(f"these {what} appear twice: {twice}", where=name)
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise InputError(f"{listed(features.index[infinite])} hold infinite values", where=name)
    table = pd.DataFrame(
        values.astype(float, copy=False), samples.index, features.index, copy=False
    )
    return Matrix(table, samples, features)


READERS = {".biom": read_biom, ".h5ad": read_anndata}
