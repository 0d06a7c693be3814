"""Read `build/` as it stood in git. Nothing is checked out, and no project code runs."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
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
_SQUASHED = re.compile(rb"^commit ([0-9a-f]{40,})$", re.MULTILINE)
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
        return read_commit(root, commit)
    advice = (
        "in CI, fetch the whole history"
        if commit_of(root, "HEAD")
        else "this project has no git commit yet, so name two build folders"
    )
    raise InputError(f'"{name}" is neither a git ref nor a build folder; {advice}')


def read_commit(root: Path, commit: str) -> Wiki:
    with blobs(root) as read:
        wiki = at_commit(root, commit, read)
        return Wiki(dict(wiki.documents), dict(wiki.provenance))


def committed(root: Path, finding: str) -> dict[str, Any] | None:
    """A finding's `results.json` in the last commit, if it is there and can be read."""
    name = f"build/{finding}/results.json"
    with suppress(InputError):
        return _parsed((git(root, "cat-file", "blob", f"HEAD:./{name}") or "").encode(), name)
    return None


def incoming(root: Path) -> list[str]:
    """The commit that an unfinished merge, squash, rebase or cherry-pick is bringing in, if there is one."""
    folder = root / (git(root, "rev-parse", "--git-dir") or ".git").strip()
    heads = ["MERGE_HEAD", "CHERRY_PICK_HEAD"]
    # Git can leave REBASE_HEAD behind when a rebase is over.
    heads += ["REBASE_HEAD"] * any(folder.glob("rebase-*"))
    found = [head for head in heads if (folder / head).is_file()]
    # A squash leaves no such file, but its draft message lists the commits, newest first.
    with suppress(OSError):
        found += map(bytes.decode, _SQUASHED.findall((folder / "SQUASH_MSG").read_bytes()))
    return found[:1]


def versions(root: Path, finding: str, tips: Sequence[str] = ("HEAD",)) -> Iterator[Wiki]:
    """The build at each commit that changed a finding's results and can be read, newest first."""
    path = f"build/{finding}/results.json"
    if found := git(root, "rev-list", "--full-history", "--date-order", *tips, "--", path):
        with blobs(root) as read:
            for commit in found.split():
                with suppress(InputError):
                    if finding in (wiki := at_commit(root, commit, read)).documents:
                        yield wiki


def commits(
    root: Path, file: str, tips: Sequence[str] = ("HEAD",)
) -> Iterator[tuple[str, str, list[str], list[str]]]:
    """Each commit that changed one of the `build/*/FILE`, with its date, parents and those findings.

    Branches are followed too, so that an edit made during review stays on record.
    """
    options = ["--format=%x00%H %cs %P", "--name-only", "--no-renames", "--no-show-signature"]
    options += ["--root", "--date-order", "--full-history", "-c"]
    log = git(root, "log", *options, *tips, "--", f"build/*/{file}") or ""
    prefix = (git(root, "rev-parse", "--show-prefix") or "").strip()
    for entry in log.split("\0")[1:]:
        header, *paths = entry.splitlines()
        commit, date, *parents = header.split()
        parts = (path.removeprefix(prefix).split("/") for path in paths)
        if findings := [path[1] for path in parts if len(path) == 3]:
            yield commit, date, parents, findings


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
