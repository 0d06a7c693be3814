"""Write a samples × features table in each format that the readers take."""

import bz2
import gzip
import lzma
import zipfile

import biom
import h5py
import numpy as np
from scipy import sparse


def text(table, path):
    table.to_csv(path, sep="," if ".csv" in path.name else "\t", index_label="id")


def compressed(table, path):
    opener = {".gz": gzip, ".bz2": bz2, ".xz": lzma}[path.suffix]
    path.write_bytes(opener.compress(table.to_csv(sep="\t", index_label="id").encode()))


def qiime_export(table, path):
    rows = table.T.to_csv(sep="\t", index_label="#OTU ID")
    path.write_text(f"# Constructed from biom file\n{rows}")


def mothur(table, path):
    rows = table.rename_axis("Group").reset_index()
    rows.insert(0, "label", "0.03")
    rows.insert(2, "numOtus", table.shape[1])
    rows.to_csv(path, sep="\t", index=False)


def _biom(table):
    return biom.Table(sparse.csr_matrix(table.to_numpy().T), list(table.columns), list(table.index))


def biom_json(table, path):
    path.write_text(_biom(table).to_json("tests"))


def biom_hdf5(table, path):
    with h5py.File(path, "w") as file:
        _biom(table).to_hdf5(file, "tests")


def qza(table, path):
    biom_hdf5(table, inner := path.with_suffix(".inner"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("uuid/metadata.yaml", "type: FeatureTable[Frequency]\n")
        archive.writestr("uuid/provenance/action/barcodes.tsv", "id\tbarcode\n")
        archive.write(inner, "uuid/data/feature-table.biom")
    inner.unlink()


def anndata(table, path, encoding="csr_matrix"):
    with h5py.File(path, "w") as file:
        for axis, ids in (("obs", table.index), ("var", table.columns)):
            file[f"{axis}/_index"] = np.array(ids, dtype=h5py.string_dtype())
            file[axis].attrs.update({"_index": "_index", "column-order": []})
        if encoding == "array":
            file["X"] = table.to_numpy()
        else:
            matrix = getattr(sparse, encoding)(table.to_numpy())
            for part in ("data", "indices", "indptr"):
                file[f"X/{part}"] = getattr(matrix, part)
            file["X"].attrs["shape"] = table.shape
        file["X"].attrs["encoding-type"] = encoding


WRITERS = {
    "t.tsv": text,
    "t.csv": text,
    "t.csv.zip": text,
    "t.tsv.gz": compressed,
    "t.tsv.bz2": compressed,
    "t.tsv.xz": compressed,
    "export.tsv": qiime_export,
    "t.shared": mothur,
    "json.biom": biom_json,
    "hdf5.biom": biom_hdf5,
    "t.qza": qza,
    "t.h5ad": anndata,
    "csc.h5ad": lambda table, path: anndata(table, path, "csc_matrix"),
    "dense.h5ad": lambda table, path: anndata(table, path, "array"),
    "t.parquet": lambda table, path: table.rename_axis("id").to_parquet(path),
    "t.xlsx": lambda table, path: table.to_excel(path, index_label="id"),
}
