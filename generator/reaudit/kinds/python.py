"""The kind `python`: a function in the lab's project."""

import copy
import importlib
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from reaudit.errors import AnalysisError, InputError, unknown
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.declared import ALL, word_or_name
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import DatasetName, Several
from reaudit.kinds.base.reruns import frames
from reaudit.results.facts.selection import Reads
from reaudit.results.records import Result

# The threads of a Dask worker share the import path and the loaded modules.
_IMPORTING = threading.Lock()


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

    results: ClassVar = {
        "…": "Whatever the function returns. A bare DataFrame is `table`. A table named "
        "`samples` has a row per sample, and is not published."
    }

    def files(self) -> list[str]:
        """The module, with its package or its neighbours."""
        steps = self.call.partition(":")[0].split(".")
        return [
            "/".join(steps) + ".py",
            f"{steps[0]}/**/*.py" if len(steps) > 1 else "*.py",
            *self.reads,
        ]

    def run(self, inputs: Inputs) -> Result:
        arguments = self._arguments(inputs)
        values = self._called(arguments, inputs)
        read = [
            Reads(
                about=ALL,
                source=str(self.inputs[key]),
                paths=[[name] for name in sorted(given.read)],
            )
            for key, given in arguments.items()
            if isinstance(given, _Watched) and given.read
        ]
        return self.audited(values, f"Computed by {self.call}.", inputs, read)

    def compute(self, inputs: Inputs) -> dict[str, Any]:
        return self._called(self._arguments(inputs), inputs)

    def _arguments(self, inputs: Inputs) -> dict[str, Any]:
        return {key: _argument(source, inputs) for key, source in self.inputs.items()}

    def _called(self, arguments: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
        module, _, name = self.call.partition(":")
        with _IMPORTING, _importing_from(inputs.root, self.files()):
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
        return {k: v.to_frame("value") if hasattr(v, "to_frame") else v for k, v in values.items()}


class _Watched(dict[str, Any]):
    """An analysis's values, which note those that the function reads: it inherits their flags."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def __getattribute__(self, method: str) -> Any:
        if method in ("items", "values", "copy", "pop", "popitem", "setdefault"):
            self.read.update(self.keys())
        return super().__getattribute__(method)

    def __iter__(self) -> Iterator[str]:
        # Without this, dict(values) and **values would copy the entries unseen.
        return iter(self.keys())

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _argument(source: str, inputs: Inputs) -> Any:
    """A copy, since other analyses read the same objects."""
    import pandas as pd

    if isinstance(source, DatasetName):
        return copy.deepcopy(inputs.datasets[source])
    upstream = inputs.analyses[source]
    values = frames(upstream.record)
    if "labels" in upstream.private:
        values["labels"] = pd.Series(upstream.private["labels"], name="group")
    return _Watched(values)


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
