"""Read `build/` as it stood in git. Nothing is checked out, and no project code runs."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from reaudit.audit.documents import FORMAT
from reaudit.errors import InputError
from reaudit.report.wiki import Wiki
from reaudit.runner.build import read_build

_STORED = re.compile(r"\d+ blob (\w+)\tbuild/([^/]+)/(results|provenance)\.json")
Reader = Callable[[str, str], dict[str, Any]]


def git(root: Path, *arguments: str) -> str | None:
    """What git printed, or None if it failed or is not installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace")


def commit_of(root: Path, ref: str) -> str | None:
    found = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found and found.strip()


def read_revision(root: Path, name: str) -> Wiki:
    """The build in a folder, in a project's folder, or at a git ref."""
    for folder in (root / name / "build", root / name):
        if any(folder.glob("*/results.json")) or (folder.name == "build" and folder.is_dir()):
            build = read_build(folder)
            return Wiki(build.documents, build.provenance)
    if commit := commit_of(root, name):
        with blobs(root) as read:
            wiki = at_commit(root, commit, read)
            return Wiki(dict(wiki.documents), dict(wiki.provenance))
    advice = (
        "in CI, fetch the whole history"
        if commit_of(root, "HEAD")
        else "this project has no git commit yet, so name two build folders"
    )
    raise InputError(f'"{name}" is neither a git ref nor a build folder; {advice}')


def versions(root: Path, finding: str) -> Iterator[dict[str, Any]]:
    """Each committed `results.json` of a finding that can be read, newest first."""
    if commits := git(root, "rev-list", "HEAD", "--", f"build/{finding}/results.json"):
        with blobs(root) as read:
            for commit in commits.split():
                with suppress(InputError, KeyError):
                    yield at_commit(root, commit, read).documents[finding]


def at_commit(root: Path, commit: str | None, read: Reader) -> Wiki:
    """The build at a commit, each file of which is read when it is first needed."""
    listing = git(root, "ls-tree", "-r", "-z", commit, "--", "build") if commit else ""
    found: dict[str, dict[str, tuple[str, str]]] = {"results": {}, "provenance": {}}
    for line in (listing or "").split("\0"):
        if match := _STORED.fullmatch(line):
            blob, finding, sort = match.groups()
            found[sort][finding] = blob, f"build/{finding}/{sort}.json"
    return Wiki(_Stored(found["results"], read), _Stored(found["provenance"], read))


@contextmanager
def blobs(root: Path) -> Iterator[Reader]:
    """A reader of stored files by blob id and name, over one git process."""
    command = ["git", "cat-file", "--batch"]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:

        @lru_cache(maxsize=256)
        def read(blob: str, name: str) -> dict[str, Any]:
            assert process.stdin and process.stdout
            process.stdin.write(f"{blob}\n".encode())
            process.stdin.flush()
            header = process.stdout.readline().split()
            if len(header) != 3:
                raise InputError(f"git does not have this version of {name}; fetch it")
            return _parsed(process.stdout.read(int(header[2]) + 1), name)

        yield read


@lru_cache(maxsize=64)
def _parsed(content: bytes, name: str) -> dict[str, Any]:
    """Less strict than a run, since an earlier release may have recorded other facts."""
    with suppress(ValueError, LookupError, TypeError):
        if (stored := json.loads(content))["format"] == FORMAT:
            return stored
    raise InputError(f"that version of {name} is damaged, or is not in format {FORMAT}")


@dataclass(frozen=True)
class _Stored(Mapping[str, dict[str, Any]]):
    files: dict[str, tuple[str, str]]
    read: Reader

    def __getitem__(self, finding: str) -> dict[str, Any]:
        return self.read(*self.files[finding])

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)
