"""Find the data files that a project names, and their hashes, whether or not they are here."""

import glob
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from reaudit.disk import digest, file_hash, write_if_changed
from reaudit.errors import InputError, nearest
from reaudit.findings.datasets import Pattern, Pin
from reaudit.loading.pins import pinned_path

# The hash of a file whose recorded versions cannot be put in order. No result has it in its key.
UNKNOWN = "unknown"
_HASHES = "hashes.json"
_ALIAS = re.compile(r"file-[0-9a-f]{12}")
_OUTSIDE = re.compile(r"[0-9a-f]{16}|~.*")
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\S+\s+(?:ext-.*\s+)*oid sha256:([0-9a-f]{64})\s"
)


@dataclass(frozen=True)
class DataFile:
    """`path` is None where only the hash is known: from a pin, the provenance or Git LFS.

    `stored_name` is what `build/` calls it. A glob's files may be named after samples, so it
    holds only a digest of each name.
    """

    name: str
    stored_name: str
    sha256: str
    path: Path | None


@dataclass
class Files:
    """`recorded` gives the files, with hashes, that each path or glob matched in the last run.

    A recorded file that a glob no longer matches is still part of it, until `forget` names the
    file or the glob. `forgotten` collects the names that did, and `missing` has a sentence for the
    terminal on each path or glob whose files are not all here.
    """

    root: Path
    recorded: Mapping[str, Mapping[str, str]]
    forget: Collection[str] = ()
    missing: list[str] = field(default_factory=list)
    forgotten: set[str] = field(default_factory=set)
    _found: dict[Pin | Pattern, list[DataFile]] = field(default_factory=dict)
    _stamps: dict[Path, str] = field(default_factory=dict)
    _settled: dict[str, str] = field(default_factory=dict)

    @property
    def sources(self) -> Collection[Pin | Pattern]:
        """All that have been looked for."""
        return self._found.keys()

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
        for path, seen in self._stamps.items():
            if stamp(path) != seen:
                raise InputError("this changed during the run; run again", where=self._name(path))

    def remember(self, local: Path) -> None:
        """Spare later commands the hashing of unchanged files, and keep the names behind digests."""
        names = {file.stored_name: file.name for found in self._found.values() for file in found}
        write_if_changed(local / _HASHES, _signed(self._settled | names))

    @cached_property
    def _remembered(self) -> dict[str, str]:
        try:
            content = (self.root / ".reaudit" / _HASHES).read_bytes()
            hashes = json.loads(content)["hashes"]
        except (OSError, ValueError, LookupError, TypeError):
            return {}
        return hashes if content == _signed(hashes) else {}

    def _matching(self, pattern: Pattern) -> list[DataFile]:
        if "\0" in pattern.path:
            raise InputError("a path cannot hold a NUL character")
        source = label(pattern)
        recorded = {file_id(source, n): (n, h) for n, h in self.recorded.get(source, {}).items()}
        is_glob = glob.has_magic(pattern.path) and not (self.root / _expanded(pattern)).is_file()
        # Code travels with the project, so a module that is gone was deleted.
        is_glob &= not pattern.path.endswith(".py")
        found, new = [], set()
        for path in matches(self.root, pattern):
            own = file_id(source, self._name(path, _fixed_folder(pattern) if is_glob else None))
            _, expected = recorded.pop(own, (None, None))
            sha256, name = self._hash(path, expected), self._name(path)
            is_here = _lfs_hash(path) is None
            found.append(
                DataFile(name, own if is_glob else name, sha256, path if is_here else None)
            )
            new |= set() if expected else {sha256}
        # A file that is here under a new name is not missing.
        absent = [
            DataFile(self._remembered.get(name, name), own if is_glob else name, sha256, None)
            for own, (name, sha256) in recorded.items()
            if sha256 not in new and (is_glob or not found)
        ]
        if found:
            absent = [file for file in absent if not self._is_forgotten(file, pattern)]
        if not found and not absent:
            advice = self._advice(self.root / _expanded(pattern))
            raise InputError(f'no file matches "{pattern.path}"; {advice}')
        if lacking := [file for file in found + absent if file.path is None]:
            way_out = f"; to do without, run `reaudit run --forget '{pattern.path}'`"
            self.missing.append(
                f"This machine lacks {spoken(lacking, pattern.path)}, so the recorded results stand"
                + way_out * bool(found and absent)
                + "."
            )
        return found + absent

    def _is_forgotten(self, file: DataFile, pattern: Pattern) -> bool:
        names = {
            name
            for name in self.forget
            if name == pattern.path or file_id(label(pattern), name) == file.stored_name
        }
        self.forgotten |= names
        return bool(names)

    def _hash(self, path: Path, expected: str | None) -> str:
        """Git may change a text file's line ends on checkout, which leaves it the same file."""
        seen = self._stamps.setdefault(path, stamp(path))
        # Some file systems keep times to two seconds, so a fresh file can change and keep its stamp.
        settled = time.time() - path.stat().st_ctime > 2

        def kept(key: str, compute: Callable[[], str]) -> str:
            sha256 = self._remembered.get(key) or self._settled.get(key) or compute()
            if settled:
                self._settled[key] = sha256
            return sha256

        actual = kept(seen, lambda: _lfs_hash(path) or file_hash(path))
        if expected not in (None, UNKNOWN, actual) and b"\0" not in _start(path):
            for ending in (b"\n", b"\r\n"):
                if kept(f"{seen} {ending.hex()}", partial(_hash_as, path, ending)) == expected:
                    return expected
        return actual

    def _name(self, path: Path, folder: Path | None = None) -> str:
        """From the project's root; or for a file outside it, from `folder` or its own."""
        start = self.root if path.is_relative_to(self.root) else folder or path.parent
        return path.relative_to(start).as_posix()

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


def file_id(source: str, name: str) -> str:
    """What identifies a file in any finding's provenance. Outside the project, that takes its source."""
    if _ALIAS.fullmatch(name):
        return name
    return f"file-{digest([source, name] if _OUTSIDE.fullmatch(source) else name)[:12]}"


def spoken(files: Collection[DataFile], source: str) -> str:
    """Some of a source's files, for the terminal: by name, as far as this machine knows them."""
    names = [file.name for file in files if not _ALIAS.fullmatch(file.name)]
    shown, rest = ", ".join(names[:3]), len(files) - len(names[:3])
    if names:
        return shown + (f" and {rest:,} more" if rest else "")
    return f"{rest:,} of the files of {source}"


def matches(root: Path, pattern: Pattern) -> Iterator[Path]:
    """The files on this machine that a path or glob names."""
    written = _expanded(pattern)
    # Path.glob refuses absolute patterns, which a lab's shared storage needs.
    names = glob.glob(str(written), root_dir=root, recursive=True)  # noqa: PTH207
    paths = [root / written] if (root / written).is_file() else [root / n for n in sorted(names)]
    return filter(_is_data, paths)


def _expanded(pattern: Pattern) -> Path:
    # Path.expanduser raises an error for a name such as ~$table.xlsx.
    return Path(os.path.expanduser(pattern.path))  # noqa: PTH111


def _fixed_folder(pattern: Pattern) -> Path:
    return Path(*takewhile(lambda part: not glob.has_magic(part), _expanded(pattern).parts))


def _start(path: Path) -> bytes:
    """As much as git reads to tell text from binary."""
    with path.open("rb") as file:
        return file.read(8000)


def _lfs_hash(path: Path) -> str | None:
    """The hash of the real file, if this is a Git LFS pointer to one."""
    pointer = _LFS_POINTER.match(_start(path)) if path.stat().st_size < 1024 else None
    return pointer[1].decode() if pointer else None


def _hash_as(path: Path, ending: bytes) -> str:
    """The hash that a text file would have with other line ends."""
    sha256 = hashlib.sha256()
    with path.open("rb") as file:
        while lines := b"".join(file.readlines(1 << 20)):
            sha256.update(lines.replace(b"\r\n", b"\n").replace(b"\n", ending))
    return sha256.hexdigest()


def _is_data(path: Path) -> bool:
    """Excel keeps a lock file beside a workbook that is open, which a glob would match."""
    return path.is_file() and not path.name.startswith("~$")


def stamp(path: Path) -> str:
    """Changes whenever the file does. Copying can preserve the modification time, but not ctime."""
    status = path.stat()
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _signed(hashes: dict[str, str]) -> bytes:
    return json.dumps({"hashes": hashes, "check": digest(hashes)}, sort_keys=True).encode()


def _pinned(pin: Pin) -> DataFile:
    path = pinned_path(pin)
    return DataFile(pin.url, pin.url, pin.sha256, path if path.is_file() else None)
