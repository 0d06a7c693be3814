"""Find the data files that a project names, and their hashes, whether or not they are here."""

import glob
import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reaudit.disk import digest, file_hash, write_if_changed
from reaudit.errors import InputError, nearest
from reaudit.findings.datasets import Pattern, Pin
from reaudit.loading.pins import pinned_path

_HASHES = ".reaudit/hashes.json"


@dataclass(frozen=True)
class DataFile:
    """`path` is None where only the hash is known, from a pin or from the provenance."""

    name: str
    sha256: str
    path: Path | None


@dataclass
class Files:
    """`recorded` gives the files, with hashes, that each path or glob matched in the last run."""

    root: Path
    recorded: Mapping[str, Mapping[str, str]]
    _found: dict[Pin | Pattern, list[DataFile]] = field(default_factory=dict)
    _stamps: dict[Path, str] = field(default_factory=dict)
    _settled: dict[str, str] = field(default_factory=dict)

    def find(self, source: Pin | Pattern) -> list[DataFile]:
        if source not in self._found:
            self._found[source] = (
                [_pinned(source)] if isinstance(source, Pin) else self._matching(source)
            )
        return self._found[source]

    def names_a_file(self, word: str) -> bool:
        """Whether a command's argument is the path of a file, here or where it was last run."""
        # Path.is_file raises an error for a word that is too long to be a name.
        here = os.path.isfile(self.root / word)  # noqa: PTH113
        return here or label(Pattern(path=word)) in self.recorded

    def require_unchanged(self) -> None:
        """Refuse data that was rewritten after it was hashed: its results would get the wrong key."""
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise InputError("this changed during the run; run again", where=self._name(path))

    def remember(self) -> None:
        """Spare later commands the hashing of files that have not changed."""
        write_if_changed(self.root / _HASHES, _signed(self._settled))

    @cached_property
    def _remembered(self) -> dict[str, str]:
        try:
            content = (self.root / _HASHES).read_bytes()
            hashes = json.loads(content)["hashes"]
        except (OSError, ValueError, LookupError, TypeError):
            return {}
        return hashes if content == _signed(hashes) else {}

    def _hash(self, path: Path) -> str:
        stamp = self._stamps.setdefault(path, _stamp(path))
        # Some file systems keep times to two seconds, so a fresh file can change and keep its stamp.
        settled = time.time() - path.stat().st_ctime > 2
        sha256 = self._remembered.get(stamp) or self._settled.get(stamp) or file_hash(path)
        if settled:
            self._settled[stamp] = sha256
        return sha256

    def _matching(self, pattern: Pattern) -> list[DataFile]:
        if "\0" in pattern.path:
            raise InputError("a path cannot hold a NUL character")
        # Path.expanduser raises an error for a name such as ~$table.xlsx.
        written = Path(os.path.expanduser(pattern.path))  # noqa: PTH111
        path = self.root / written
        # Path.glob refuses absolute patterns, which a lab's shared storage needs.
        names = glob.glob(str(written), root_dir=self.root, recursive=True)  # noqa: PTH207
        matches = [path] if path.is_file() else [self.root / name for name in sorted(names)]
        if found := [DataFile(self._name(p), self._hash(p), p) for p in matches if _is_data(p)]:
            return found
        if recorded := self.recorded.get(label(pattern)):
            return [DataFile(name, sha256, None) for name, sha256 in recorded.items()]
        raise InputError(f'no file matches "{pattern.path}"; {self._advice(path)}')

    def _name(self, path: Path) -> str:
        return (
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name
        )

    def _advice(self, path: Path) -> str:
        if path.is_dir():
            return "that is a folder; name the files in it, as in data/*.tsv"
        existing = next(parent for parent in path.parents if parent.is_dir())
        step, *rest = path.relative_to(existing).parts
        if close := nearest(step, (entry.name for entry in existing.iterdir())):
            return f'did you mean "{self._name(existing.joinpath(close, *rest))}"?'
        return "paths start from the project's root, the folder that holds findings/"


def label(source: Pin | Pattern) -> str:
    """How the provenance names a source. It holds no absolute path."""
    if isinstance(source, Pin):
        return source.url
    return digest(source.path)[:16] if Path(source.path).is_absolute() else source.path


def _is_data(path: Path) -> bool:
    """Excel keeps a lock file beside a workbook that is open, which a glob would match."""
    return path.is_file() and not path.name.startswith("~$")


def _stamp(path: Path) -> str:
    """Changes whenever the file does. Copying can preserve the modification time, but not ctime."""
    status = path.stat()
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _signed(hashes: dict[str, str]) -> bytes:
    return json.dumps({"hashes": hashes, "check": digest(hashes)}, sort_keys=True).encode()


def _pinned(pin: Pin) -> DataFile:
    path = pinned_path(pin)
    return DataFile(pin.url, pin.sha256, path if path.is_file() else None)
