"""What each commit changed in the published claims. Git is the history; the cache only saves time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reaudit.disk import digest, write_if_changed
from reaudit.errors import InputError
from reaudit.report import diff
from reaudit.report.diff.changes import Diff
from reaudit.report.diff.compare import compare
from reaudit.report.wiki import Wiki
from reaudit.runner.cache import local_folder
from reaudit.runner.revisions import Reader, at_commit, blobs, git

_RESULTS = re.compile(r"^build/([^/\n]+)/results\.json$", re.MULTILINE)


@dataclass(frozen=True)
class Revision:
    """`commit` is empty for changes that are not yet committed.

    A commit's message is left out, since it may speak of a draft or name a subject.
    """

    commit: str
    date: str
    diff: Diff


@dataclass(frozen=True)
class History:
    """Newest first. `note` says why the history is absent or has gaps."""

    revisions: list[Revision]
    note: str = ""


def read_history(root: Path, current: Wiki) -> History:
    state = git(root, "rev-parse", "--is-shallow-repository", "HEAD")
    if state is None:
        return History(
            [], "There is no history: this site was not built from a git repository with commits."
        )
    shallow, head = state.split()
    if shallow == "true":
        return History([], "There is no history: this site was built from a shallow clone.")
    commits = list(_commits(root))
    if not commits:
        return History([], "There is no history yet: it starts when build/ is committed.")
    path = local_folder(root) / "history" / f"{_version()}.json"
    known: dict[str, Diff | None] = {}
    with suppress(OSError, ValidationError):
        known = _adapter().validate_json(path.read_bytes())
    with blobs(root) as read:
        diffs = {
            commit: known[commit]
            if commit in known
            else _changed(root, commit, parents, findings, read)
            for commit, _, parents, findings in commits
        }
        pending = None
        with suppress(InputError, LookupError):
            pending = compare(at_commit(root, head, read), current, drafts=False)
    if diffs.keys() != known.keys():
        write_if_changed(path, _adapter().dump_json(diffs))
    dated = [("", "", pending), *((commit, date, diffs[commit]) for commit, date, *_ in commits)]
    unread = sum(found is None for found in diffs.values())
    note = (
        f"The history has gaps: build/ cannot be read at {unread} of its commits." if unread else ""
    )
    return History([Revision(commit, date, found) for commit, date, found in dated if found], note)


def _commits(root: Path) -> Iterator[tuple[str, str, list[str], list[str]]]:
    """Each commit that changed a result, with its date, its parents and those findings.

    Branches are followed too, so that an edit made during review stays on record.
    """
    options = [
        "--format=%x00%H %cs %P",
        "--name-only",
        "--no-renames",
        "--no-show-signature",
        "--root",
    ]
    options += ["--date-order", "--full-history", "-c"]
    log = git(root, "log", *options, "HEAD", "--", "build/*/results.json") or ""
    prefix = (git(root, "rev-parse", "--show-prefix") or "").strip()
    for entry in log.split("\0")[1:]:
        header, *paths = entry.splitlines()
        commit, date, *parents = header.split()
        if findings := _RESULTS.findall("\n".join(path.removeprefix(prefix) for path in paths)):
            yield commit, date, parents, findings


def _changed(
    root: Path, commit: str, parents: list[str], findings: list[str], read: Reader
) -> Diff | None:
    """A merge is credited only with what none of its parents had. None if a file is unreadable."""
    new = at_commit(root, commit, read)
    try:
        first, *others = [
            compare(at_commit(root, parent, read), new, findings, drafts=False)
            for parent in parents or [""]
        ]
    except (InputError, LookupError):
        return None
    for other in others:
        for part in ("claims", "questions", "analyses"):
            also = {change.name for change in getattr(other, part)}
            first = replace(first, **{part: [c for c in getattr(first, part) if c.name in also]})  # type: ignore[arg-type]
    return first


@cache
def _adapter() -> TypeAdapter[dict[str, Diff | None]]:
    return TypeAdapter(dict[str, Diff | None])


@cache
def _version() -> str:
    sources = [Path(__file__), *sorted(Path(diff.__file__).parent.glob("*.py"))]
    return digest([path.read_text("utf-8") for path in sources])[:16]
