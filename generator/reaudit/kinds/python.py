"""The kind `python`: a function in the lab's project."""

import copy
import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from reaudit.errors import AnalysisError, InputError, unknown
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.declared import word_or_name
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import DatasetName, Several
from reaudit.results.records import Result


class Python(OwnWork):
    """Run a function in your project, and audit its values by the lineage that you declare."""

    call: str = Field(
        pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*$",
        description="`module:function`, from the project's root. It returns a dict of values and DataFrames.",
    )
    inputs: dict[str, Annotated[str, word_or_name()]] = Field(
        {},
        description="Arguments: a dataset (with `.table` and `.metadata`), or an analysis's values.",
    )
    params: dict[str, Any] = Field({}, description="Further arguments, as written.")
    reads: Several[str] = Field(
        [], description="Other files that it imports or opens; a change reruns it."
    )

    results: ClassVar = {"…": "Whatever the function returns. A bare DataFrame is `table`."}

    def files(self) -> list[str]:
        """The module, with its package or its neighbours."""
        steps = self.call.partition(":")[0].split(".")
        return [
            "/".join(steps) + ".py",
            f"{steps[0]}/**/*.py" if len(steps) > 1 else "*.py",
            *self.reads,
        ]

    def run(self, inputs: Inputs) -> Result:
        module, _, name = self.call.partition(":")
        arguments = {key: _argument(source, inputs) for key, source in self.inputs.items()}
        with _importing_from(inputs.root, self.files()):
            found = vars(importlib.import_module(module))
            if not callable(found.get(name)):
                functions = [key for key, value in found.items() if callable(value)]
                raise InputError(unknown("function", name, functions, module), key=("call",))
            values = found[name](**arguments, **copy.deepcopy(self.params))
        if hasattr(values, "columns"):
            values = {"table": values}
        if not isinstance(values, Mapping):
            raise AnalysisError(
                f"{self.call} must return a dict or a DataFrame, not {type(values).__name__}"
            )
        tables = {
            k: v.to_frame("value") if hasattr(v, "to_frame") else v for k, v in values.items()
        }
        return self.audited(tables, f"Computed by {self.call}.", inputs)


def _argument(source: str, inputs: Inputs) -> Any:
    """A copy, since other analyses read the same objects."""
    import pandas as pd

    if isinstance(source, DatasetName):
        return copy.deepcopy(inputs.datasets[source])
    upstream = inputs.analyses[source]
    values = copy.deepcopy(upstream.record.values)
    for name, layout in upstream.record.tables.items():
        *steps, last = name.split(".")
        owner = values
        for step in steps:
            owner = owner[step]
        rows = pd.DataFrame(upstream.record.rows(name), columns=layout["index"] + layout["columns"])
        owner[last] = rows.set_index(layout["index"])
    if "labels" in upstream.private:
        values["labels"] = pd.Series(upstream.private["labels"], name="group")
    return values


@contextmanager
def _importing_from(root: Path, tracked: list[str]) -> Iterator[None]:
    """Import the project's modules afresh, and check that the key covers each of them."""
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(root))
    # Bytecode is matched to its source by the second, which a quick edit can beat.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    except SystemExit:
        raise AnalysisError("the function called exit()") from None
    finally:
        sys.path.remove(str(root))
        sys.dont_write_bytecode = bytecode
        own = _forget_modules(root, before)
    for path in own:
        if not any(
            fnmatch(path, p.replace("**/", "")) and (p != "*.py" or "/" not in path)
            for p in tracked
        ):
            raise InputError(
                f"the function imports {path}; list it in `reads`, so that a change reruns it",
                key=("call",),
            )


def _forget_modules(root: Path, before: set[str]) -> list[str]:
    """Unload the modules that came from the project. Returns their files."""
    files = []
    for name in set(sys.modules) - before:
        top, module = (
            root / name.partition(".")[0],
            vars(sys.modules[name]) if hasattr(sys.modules[name], "__dict__") else {},
        )
        path = Path(module.get("__file__") or "")
        if path == top.with_suffix(".py") or path.is_relative_to(top):
            files.append(path.relative_to(root).as_posix())
        elif module.get("__file__") or "__path__" not in module or not top.is_dir():
            continue
        del sys.modules[name]
    return sorted(files)


KIND = Python
