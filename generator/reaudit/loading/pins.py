"""Pinned public files, kept in the user's cache by their hash. Only this module uses the network."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import platformdirs

from reaudit.disk import file_hash, write_if_changed
from reaudit.errors import InputError
from reaudit.findings.datasets import Pin
from reaudit.findings.project import Project
from reaudit.kinds.base.parameters import references


def pinned_path(pin: Pin) -> Path:
    """Where the file is kept. It keeps its suffixes, which tell its format."""
    cache = Path(os.environ.get("REAUDIT_CACHE") or platformdirs.user_cache_dir("reaudit"))
    return cache / (pin.sha256 + "".join(PurePosixPath(urlsplit(pin.url).path).suffixes))


def fetch(project: Project, folder: Path | None = None) -> Iterator[tuple[Pin, str]]:
    """Get each pinned file from its URL, or from `folder`. Yields the pin and what happened."""
    if folder and not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    local: dict[str, Path] | None = None
    for key, pin in references(project.datasets, Pin):
        path = pinned_path(pin)
        if path.is_file() and file_hash(path) == pin.sha256:
            yield pin, "already here"
        elif folder:
            local = local or {file_hash(p): p for p in folder.rglob("*") if p.is_file()}
            if pin.sha256 in local:
                write_if_changed(path, local[pin.sha256].read_bytes())
                yield pin, "copied"
            else:
                yield (
                    pin,
                    f"failed: no file in {folder} has the hash at {project.datasets_file.where(*key)}",
                )
        else:
            yield pin, _download(pin, path)


def _download(pin: Pin, path: Path) -> str:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(pin.url, f"sha256:{pin.sha256}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        return f"failed: {error}"
    return "downloaded"
