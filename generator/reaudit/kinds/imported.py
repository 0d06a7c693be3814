"""The kind `imported`: values and tables that another program wrote."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from reaudit.disk import digest
from reaudit.errors import AnalysisError, InputError, under
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.declared import ALL
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import Several, Strict
from reaudit.results.facts.own_work import ImportedBeside
from reaudit.results.records import Lineage, Record, Result
from reaudit.results.rounding import to_record

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

_DIGITS = 12


class TableFile(Strict):
    path: str
    id: Several[str] = []


class Imported(OwnWork):
    """Read results from R, Spark or a notebook, and audit them by the lineage that you declare."""

    values: str | None = Field(
        None, description="A JSON file that holds an object of named values."
    )
    tables: dict[
        Annotated[str, Field(pattern=r"^\w+$")],
        Annotated[TableFile, BeforeValidator(lambda v: v if isinstance(v, dict) else {"path": v})],
    ] = Field({}, description="By name: a file whose first column is the id, or `{path:, id:}`.")
    confirmed: str | None = Field(
        None,
        description="The code that `run` prints when `lineage.data` has changed and the files have "
        "not. It says that they still hold for the data as it now is.",
    )

    results: ClassVar = {"…": "The file's values, and each table under its name."}

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.values and not self.tables:
            raise InputError("give `values`, `tables` or both")
        if any(mark in path for path in self.files() for mark in "*?"):
            raise InputError("name each file in full, with no * or ?")
        return self

    def files(self) -> list[str]:
        return [*filter(None, [self.values]), *(table.path for table in self.tables.values())]

    def run(self, inputs: Inputs) -> Result:
        summary = "Imported: these values were made elsewhere, and are not recomputed."
        values = self.compute(inputs)
        return self.audited(values, summary, inputs, list(self._dated(values, inputs)))

    def compute(self, inputs: Inputs) -> dict[str, Any]:
        from reaudit.readers.results import read_results, read_values

        values = read_values(inputs.root / self.values, self.values) if self.values else {}
        for name, file in self.tables.items():
            with under("tables", name):
                if name in values:
                    raise InputError(f'{self.values} also has a value "{name}"; rename one')
                values[name] = read_results(inputs.root / file.path, file.path, file.id)
        return values

    def _dated(self, values: dict[str, Any], inputs: Inputs) -> Iterator[ImportedBeside]:
        """Note the state of the data. Refuse a file that was already there in an earlier state."""
        if not self.lineage or not self.lineage.data:
            return
        state = _state(inputs.datasets[self.lineage.data])
        # A few values may well come out the same from new data; a table will not.
        paths = [table.path for table in self.tables.values()] or self.files()
        files = {path: _content(inputs.root / path) for path in paths}
        earlier = inputs.previous or Record(self.kind)
        if noted := [fact for fact in earlier.lineage.facts if isinstance(fact, ImportedBeside)]:
            old = [
                path for path in files if files[path] in noted[0].files and state != noted[0].data
            ]
        else:
            old = paths if self._only_data_changed(earlier, values) else []
        if old and state != self.confirmed:
            raise AnalysisError(
                f"{self.lineage.data} has changed since {Path(old[0]).name} was made from it. "
                "Make the file again; or, if the change cannot affect it, "
                f'add `confirmed: "{state}"`',
                details="",
            )
        yield ImportedBeside(about=ALL, data=state, files=sorted(files.values()))

    def _only_data_changed(self, earlier: Record, values: dict[str, Any]) -> bool:
        """For a stored result that notes no state: it is out of date, yet would come out the same."""
        assert self.lineage is not None
        same_data = (earlier.params.get("lineage") or {}).get("data") == self.lineage.data
        stored = to_record(self.kind, "", {}, Result(values, Lineage(), "")).values
        return bool(earlier.problem) and same_data and stored == earlier.values


def _state(data: Dataset) -> str:
    """A short digest of a dataset's ids, values and metadata, whatever files they came in."""
    found = hashlib.sha256()
    for table in (data.table, *(data.parts[name] for name in sorted(data.parts))):
        numbers = table.select_dtypes("number")
        found.update(digest([*map(str, table.index), *map(str, table.columns)]).encode())
        # Single precision passes over the last digits, which differ between machines.
        found.update(numbers.to_numpy("<f4").tobytes())
    found.update(data.metadata.sort_index(axis=1).to_csv(lineterminator="\n").encode())
    return found.hexdigest()[:_DIGITS]


def _content(path: Path) -> str:
    """Git may change a file's line ends, which does not renew it."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:_DIGITS]


KIND = Imported
