"""Hash files, and replace them so that a reader sees the old one or the new, never a part."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reaudit.errors import MachineError

PARTIAL = ".*.partial"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """The hash of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_if_changed(path: Path, content: bytes) -> bool:
    return bool(write_all({path: content}))


def write_all(contents: Mapping[Path, bytes]) -> list[Path]:
    """Replace the files that differ, in order, once every one of them is safely on the disk."""
    changed = [p for p, content in contents.items() if not p.is_file() or p.read_bytes() != content]
    staged: dict[Path, Path] = {}
    try:
        for path in changed:
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{path.name}.{os.getpid()}.partial")
            with staged[path].open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, partial in staged.items():
            partial.replace(path)
    except OSError as error:
        raise MachineError(
            f"cannot write {path}: {error.strerror}. Nothing is lost; put that right, and run again"
        ) from None
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)
    return changed
