"""The local cache of computed analyses, in `.reaudit/`. It is JSON, and never committed."""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic_core import from_json

import reaudit
from reaudit.disk import digest, write_if_changed
from reaudit.results.records import Record

_LIBRARIES = ("reaudit", "numba", "numpy", "pandas", "scikit-bio", "scikit-learn", "scipy")
_COMPUTING_PARTS = ("data", "readers", "loading", "methods", "results", "kinds", "runner")


@dataclass(frozen=True)
class Computed:
    """A record, or the reason that there is none. `trace` is for the terminal only."""

    record: Record | None
    private: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None
    trace: str | None = None


def local_folder(root: Path) -> Path:
    """`.reaudit/`; or, in a project that is read-only, a folder that lasts as long as this process."""
    folder = root / ".reaudit"
    if not os.access(folder if folder.exists() else root, os.W_OK):
        return Path(_temporary_folder(root).name)
    write_if_changed(folder / ".gitignore", b"*\n")
    return folder


@cache
def _temporary_folder(root: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=f"reaudit-{root.name}-")


@cache
def software() -> dict[str, str]:
    return {library: metadata.version(library) for library in _LIBRARIES}


@cache
def code_hash() -> str:
    """Changes with the libraries, and with any source that could change a result."""
    package = Path(reaudit.__file__).parent
    sources = sorted(path for part in _COMPUTING_PARTS for path in (package / part).rglob("*.py"))
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return digest([software(), code])[:16]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def get(self, key: str) -> Computed | None:
        """None for an entry that is absent, damaged, or from other software."""
        try:
            header, _, body = (self.folder / f"{key}.jsonl").read_bytes().partition(b"\n")
        except OSError:
            return None
        if header != _header(body):
            return None
        entry = from_json(body)
        return Computed(
            entry["record"] and Record.from_plain(entry["record"]),
            entry["private"],
            entry["failure"],
        )

    def put(self, key: str, computed: Computed) -> None:
        record = computed.record and computed.record.to_plain()
        body = json.dumps(
            {"record": record, "private": computed.private, "failure": computed.failure}
        ).encode()
        write_if_changed(self.folder / f"{key}.jsonl", _header(body) + b"\n" + body)


def _header(body: bytes) -> bytes:
    return json.dumps({"code": code_hash(), "sha256": hashlib.sha256(body).hexdigest()}).encode()
