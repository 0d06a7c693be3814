"""The kind `command`: a lab's own script, in any language."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from reaudit.errors import AnalysisError, InputError, listed, nearest, unknown
from reaudit.kinds.base import Inputs, OnData
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import SAMPLES, Several
from reaudit.kinds.base.programs import find_program, run_program
from reaudit.results.records import Result

if TYPE_CHECKING:
    import pandas as pd

_FILES = {"table": "table.tsv", "metadata": "metadata.tsv", "out": "out"}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ID = "sample"
_SPECIAL = '"\t\n\r'


class Command(OwnWork, OnData):
    """Run a script in R, Python or any language on a dataset, and audit what it writes."""

    arguments: list[str] = Field(
        alias="run",
        min_length=1,
        description='The program and its arguments, with no shell. `"{table}"` (samples in rows) '
        'and `"{metadata}"` stand for TSV files, and `"{out}"` for the folder to write to.',
    )
    params: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = Field(
        {}, description='Settings by name, for which `"{NAME}"` stands in `run`.'
    )
    reads: Several[str] = Field(
        [], description="Files that it opens but `run` does not name; a change reruns it."
    )
    timeout: float = Field(3600, gt=0, le=1e6, description="Seconds until it is stopped.")

    results: ClassVar = {
        "…": "Each TSV or CSV file in `{out}` as a table under its name, and the values in "
        f"`values.json`. A table named `{SAMPLES}` has a row per sample, and is not published."
    }

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_words(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise InputError(
                'no shell splits this, so write a list: [Rscript, analysis.R, "{table}", "{out}"]'
            )
        # YAML reads a bare {table} as a mapping.
        return [
            f"{{{next(iter(word))}}}" if isinstance(word, dict) and [*word.values()] == [None] else word
            for word in given
        ] if isinstance(given, list) else given  # fmt: skip

    @model_validator(mode="before")
    @classmethod
    def _lineage_is_of_its_data(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("lineage"), dict):
            return given
        own = {key: given[key] for key in ("data", "where") if key in given}
        return given | {"lineage": own | given["lineage"]}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if taken := self.params.keys() & _FILES.keys():
            raise InputError(f"{listed(sorted(taken))} stands for a file already", key=("params",))
        if self.lineage and self.lineage.data != self.data:
            raise InputError(f"the script is given {self.data}", key=("lineage", "data"))
        known = [*_FILES, *self.params]
        for position, word in enumerate(self.arguments):
            if "\0" in word:
                raise InputError("an argument cannot hold a NUL character", key=("run", position))
            # Other braces may be the script's own, as in code that is passed with -e.
            for name in set(_PLACEHOLDER.findall(word)).difference(known):
                if word == f"{{{name}}}" or nearest(name, known, cutoff=0.8):
                    raise InputError(unknown("placeholder", name, known), key=("run", position))
        for name in ("out", *self.params):
            if not self._uses(name):
                raise InputError(f'no argument holds "{{{name}}}"', key=("run",))
        return self

    def _uses(self, name: str) -> bool:
        return any(f"{{{name}}}" in word for word in self.arguments)

    def _filled(self, **paths: str) -> list[str]:
        known = self.params | paths
        return [_PLACEHOLDER.sub(lambda m: known.get(m[1], m[0]), word) for word in self.arguments]

    def files(self) -> list[str]:
        return self.reads

    def possible_files(self) -> list[str]:
        """Each argument, or what follows its `=`. A program in ENV/bin/ is software, and not one."""
        program, *rest = self._filled()
        own = "/" in program and not PurePosixPath(program).match("*/bin/*")
        words = [program, *rest] if own else rest
        return sorted({*words, *(word.partition("=")[2] for word in words)} - {""})

    def missing_programs(self, root: Path) -> list[str]:
        return [name for name in self._filled()[:1] if not find_program(name, root)]

    def sees_features(self) -> bool:
        return self._uses("table")

    def compute(self, inputs: Inputs) -> dict[str, Any]:
        data = self.dataset(inputs)
        if data.form != "table" or data.parts:
            raise InputError(f"{self.data} is not one table of samples", key=("data",))
        with tempfile.TemporaryDirectory(prefix="reaudit-", ignore_cleanup_errors=True) as folder:
            paths = {name: Path(folder, file) for name, file in _FILES.items()}
            paths["out"].mkdir()
            if self._uses("table"):
                paths["table"].write_bytes(_numbers_as_tsv(data.table))
            paths["metadata"].write_bytes(_metadata_as_tsv(data.metadata))
            filled = self._filled(**{name: str(path) for name, path in paths.items()})
            printed = run_program(filled, inputs.root, self.timeout)
            return _read_folder(paths["out"], printed)

    def run(self, inputs: Inputs) -> Result:
        summary = f"Computed by {Path(self.arguments[0]).name}, with the lab's own code."
        return self.audited(self.compute(inputs), summary, inputs)


def _metadata_as_tsv(metadata: pd.DataFrame) -> bytes:
    """The ids come first, under their own name where that is the metadata's first column."""
    columns = {
        name: cells.to_numpy(object, na_value="NA").tolist()
        for name, cells in metadata.astype(str).items()
    }
    ids = metadata.index.tolist()
    if next(iter(columns.values()), None) != ids:
        columns = {_ID if _ID not in columns else f"{_ID}.id": ids, **columns}
    rows = zip(*(_quoted([name, *cells]) for name, cells in columns.items()), strict=True)
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def _numbers_as_tsv(table: pd.DataFrame) -> bytes:
    """Every digit is kept, and counts stay whole. A JSON encoder is ten times as fast as `to_csv`."""
    import numpy as np
    from pydantic_core import to_json

    values = table.to_numpy(dtype=float)
    if (np.abs(values) < 2**53).all() and (values == np.round(values)).all():
        values = values.astype(np.int64)
    lines = ["\t".join(_quoted([_ID, *table.columns])).encode()]
    for name, row in zip(_quoted(table.index.tolist()), values, strict=True):
        numbers = to_json(row.tolist())[1:-1].replace(b",", b"\t").replace(b"NaN", b"NA")
        lines.append(name.encode() + b"\t" * bool(numbers) + numbers)
    return b"\n".join([*lines, b""])


def _quoted(cells: list[str]) -> list[str]:
    """As the `csv` module would write them, which takes several times as long over each repeat."""
    joined = "".join(cells)
    if not any(mark in joined for mark in _SPECIAL):
        return cells
    return [
        '"' + cell.replace('"', '""') + '"' if set(cell) & set(_SPECIAL) else cell for cell in cells
    ]


def _read_folder(out: Path, printed: str) -> dict[str, Any]:
    """The reader's message may quote a cell, so it goes to the terminal only."""
    from reaudit.readers.results import read_results, read_values

    try:
        summary = out / "values.json"
        values = read_values(summary, summary.name) if summary.is_file() else {}
        for path in sorted(out.glob("*.[cCtT][sS][vV]")):
            name = re.sub(r"\W+", "_", path.stem)
            if name in values:
                raise InputError(f'another table or value is also named "{name}"', where=path.name)
            values[name] = read_results(path, path.name)
    except InputError as error:
        raise AnalysisError("it wrote a file that cannot be read", details=str(error)) from None
    if not values:
        others = [path.relative_to(out) for path in sorted(out.rglob("*")) if path.is_file()]
        found = f"It wrote only {listed(others)}.\n" if others else ""
        raise AnalysisError(
            "it wrote no .tsv file, .csv file or values.json directly in the folder `{out}`",
            details=found + printed,
        )
    return values


KIND = Command
