"""Find the data files that a project names, and their hashes, whether or not they are here."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reaudit.errors import InputError, nearest
from reaudit.findings.datasets import Pattern, Pin
from reaudit.runner.disk import digest, file_hash
from reaudit.runner.pins import pinned_path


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

    def find(self, source: Pin | Pattern) -> list[DataFile]:
        if source not in self._found:
            self._found[source] = (
                [_pinned(source)] if isinstance(source, Pin) else self._matching(source)
            )
        return self._found[source]

    def _matching(self, pattern: Pattern) -> list[DataFile]:
        written = Path(pattern.path).expanduser()
        path = self.root / written
        # Path.glob refuses absolute patterns, which a lab's shared storage needs.
        names = glob.glob(str(written), root_dir=self.root, recursive=True)  # noqa: PTH207
        matches = [path] if path.is_file() else [self.root / name for name in sorted(names)]
        if found := [DataFile(self._name(p), file_hash(p), p) for p in matches if p.is_file()]:
            return found
        if recorded := self.recorded.get(label(pattern)):
            return [DataFile(name, sha256, None) for name, sha256 in recorded.items()]
        raise InputError(f'no file matches "{pattern.path}"; {self._advice(path)}')

    def _name(self, path: Path) -> str:
        return (
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name
        )

    def _advice(self, path: Path) -> str:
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


def _pinned(pin: Pin) -> DataFile:
    path = pinned_path(pin)
    return DataFile(pin.url, pin.sha256, path if path.is_file() else None)
