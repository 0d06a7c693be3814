"""Input past a limit is refused, by a process that has too little memory to hold it."""

import gzip
import json
import subprocess
import sys
import zipfile

import h5py
import openpyxl
import pandas as pd
import pytest

from reaudit.errors import InputError
from reaudit.findings.expressions import Scope
from reaudit.readers import limits
from reaudit.readers.tables import read_table, stack
from reaudit.results.records import Record
from tests.formats import WRITERS, anndata

# Reads each file with 500 MB more address space than the imports took.
CAPPED = """
import json, resource, sys
from pathlib import Path
import biom, h5py, openpyxl, psutil, pyarrow.parquet
from reaudit.errors import InputError
from reaudit.findings.finding import read_finding
from reaudit.readers.tables import read_table

cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
messages = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        read_finding(path, path.parent) if path.suffix == ".md" else read_table(path, path.name)
    except InputError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def repeated(path, block, times):
    path.write_bytes(gzip.compress(block, 1) * times)


def empty_anndata(path):
    anndata(pd.DataFrame([[1.0]], ["s"], ["f"]), path)
    with h5py.File(path, "a") as file:
        file["X"].attrs["shape"] = (1_000_000, 30_000)


def empty_biom(path):
    ids = [{"id": str(i), "metadata": None} for i in range(30_000)]
    path.write_text(json.dumps({"rows": ids, "columns": ids, "data": []}))


def far_cells(path):
    book = openpyxl.Workbook()
    book.active["XFD1"] = book.active["A1000000"] = "x"
    book.save(path)


def overstated_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("uuid/data/feature-table.biom", "")
        archive.infolist()[0].file_size = 2 * limits.MOST_BYTES


def front(text):
    return lambda path: path.write_text(f"---\n{text}\n---\n")


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
CASES = {
    "huge.tsv": (lambda path: sparse_file(path, limits.MOST_BYTES + 1), "4,000,000,000 bytes"),
    "line.tsv.gz": (lambda path: repeated(path, b"0" * 10**7, 500), "a line is over"),
    "rows.tsv.gz": (lambda path: repeated(path, b"a\t0\n" * 10**6, 1000), "rows is over"),
    "columns.tsv.gz": (lambda path: repeated(path, b"a\t" * 10**6, 6), "columns is over"),
    "cells.tsv.gz": (
        lambda path: repeated(path, (b"0\t" * 999_999 + b"0\n"), 600),
        "cells is over",
    ),
    "t.h5ad": (empty_anndata, "cells is over"),
    "t.biom": (empty_biom, "cells is over"),
    "t.xlsx": (far_cells, "cells is over"),
    "t.qza": (overstated_archive, "4,000,000,000 bytes"),
    "huge.md": (lambda path: sparse_file(path, 10**9), "limit of 5,000,000"),
    "deep.md": (front("a: " + "[" * 10**6), "nesting"),
    "aliases.md": (front(ALIASES), "aliases expanded"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", CASES)
def test_refused_under_a_memory_cap(messages, name):
    assert messages[name].startswith(name) and CASES[name][1] in messages[name]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_keeps_to_the_limit_on_cells(tmp_path, monkeypatch, name):
    WRITERS[name](pd.DataFrame(1.0, [*"stu"], [*"abc"]), tmp_path / name)
    monkeypatch.setattr(limits, "MOST_CELLS", 8)
    with pytest.raises(InputError, match="cells is over the limit of 8"):
        read_table(tmp_path / name, name)


def test_files_that_are_too_large_only_together(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 8)
    with pytest.raises(InputError, match="9 cells"):
        stack({name: pd.DataFrame(1.0, [name], [name]) for name in "abc"})


def test_an_expression_over_too_many_cells():
    table = {str(i): {"q": 0.5} for i in range(100_000)}
    record = Record("test", "key", {}, {"t": table}, {"t": {"index": ["id"], "columns": ["q"]}})
    scope = Scope({"f/a": record}, {"a": "f/a"}, {"q": "a.t.q"})
    assert scope.evaluate("count(q < 1 and abs(q) > 0)").value == 100_000
    with pytest.raises(InputError, match="2,000,000 cells"):
        scope.evaluate(f"max({'q, ' * 1000})")
