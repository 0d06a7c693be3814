"""The kind `imported`: values and tables that another program wrote."""

import json
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from reaudit.errors import InputError, under
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import Several, Strict
from reaudit.results.records import Result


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
        from reaudit.readers.tables import read_metadata

        values = self._scalars(inputs) if self.values else {}
        for name, file in self.tables.items():
            with under("tables", name):
                if name in values:
                    raise InputError(f'{self.values} also has a value "{name}"; rename one')
                cells = read_metadata(inputs.root / file.path, file.path, file.id)
            ids = file.id or list(cells.columns[:1])
            index = (
                [cells[column] for column in ids]
                if len(ids) > 1
                else cells.index.rename(ids[0] or "id")
            )
            values[name] = cells.set_index(index).drop(columns=ids).apply(_typed)
        return self.audited(
            values, "Imported: these values were made elsewhere, and are not recomputed.", inputs
        )

    def _scalars(self, inputs: Inputs) -> dict[str, Any]:
        try:
            values = json.loads((inputs.root / str(self.values)).read_bytes())
        except ValueError as error:
            where = f"{self.values}:{getattr(error, 'lineno', 1)}"
            raise InputError(f"invalid JSON: {getattr(error, 'msg', error)}", where=where) from None
        if not isinstance(values, dict):
            raise InputError('this must be an object, as in {"auc": 0.8}', where=f"{self.values}:1")
        # R's jsonlite writes a single value as a list of one.
        return {
            key: v[0] if isinstance(v, list) and len(v) == 1 else v for key, v in values.items()
        }


def _typed(column: Any) -> Any:
    """A column of text as numbers or as true and false, where every cell is one."""
    import pandas as pd

    for typed in (
        pd.to_numeric(column, errors="coerce"),
        column.str.lower().map({"true": True, "false": False}),
    ):
        if typed.count() == column.count():
            return typed
    return column


KIND = Imported
