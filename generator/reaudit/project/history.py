"""What each commit changed in the published claims. Git is the history; the cache only saves time."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from reaudit.disk import digest, write_if_changed
from reaudit.errors import InputError
from reaudit.findings.renames import Renames
from reaudit.report import diff
from reaudit.report.diff.changes import AnalysisChange, Cause, ClaimChange, Diff
from reaudit.report.diff.compare import as_read, compare
from reaudit.report.renames import stored_renames
from reaudit.report.wiki import Wiki
from reaudit.results.privacy import WITHHELD
from reaudit.runner.cache import local_folder
from reaudit.runner.revisions import Reader, at_commit, blobs, commits, git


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
    log = list(commits(root, "results.json"))
    if not log:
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
            for commit, _, parents, findings in log
        }
        pending = None
        with suppress(InputError, LookupError):
            pending = compare(at_commit(root, head, read), current, drafts=False)
    if diffs.keys() != known.keys():
        write_if_changed(path, _adapter().dump_json(diffs))
    dated = [("", "", pending), *((commit, date, diffs[commit]) for commit, date, *_ in log)]
    unread = sum(found is None for found in diffs.values())
    note = (
        f"The history has gaps: build/ cannot be read at {unread} of its commits." if unread else ""
    )
    renames = stored_renames(current.documents.values())
    private = {name for name, entry in current.entries("analyses") if _withholds(entry)}
    revisions = [
        Revision(commit, date, _discreet(_under_names(found, renames), current, private))
        for commit, date, found in dated
        if found
    ]
    return History(revisions, note)


def _withholds(analysis: dict[str, Any]) -> bool:
    """Whether a result has values that are withheld, or stand-ins for ids and rare levels."""
    labelled = json.dumps([analysis["params"], analysis["values"]])
    return bool(analysis.get("withheld")) or f"{WITHHELD}-" in labelled


def _discreet(found: Diff, current: Wiki, private: set[str]) -> Diff:
    """An earlier commit may hold what these analyses now withhold, so only the fact of a change shows."""
    if not private:
        return found

    def harmless(causes: list[Cause]) -> list[Cause]:
        return [cause for cause in causes if cause.kind in ("data", "software", "upstream claim")]

    def claim(change: ClaimChange) -> ClaimChange:
        finding, _, own = change.name.partition("/")
        now = current.documents.get(finding, {}).get("claims", {}).get(own)
        if now is None or private.isdisjoint(read["analysis"] for read in now["evidence"]):
            return change
        before, after = (
            state and replace(state, text=as_read(now)) for state in (change.before, change.after)
        )
        causes = harmless(change.causes) + [c for c in change.causes if c.kind == "author"]
        return replace(change, before=before, after=after, causes=causes, reason="", values=[])

    analyses = [
        AnalysisChange(a.name, a.change, harmless(a.causes)) if a.name in private else a
        for a in found.analyses
    ]
    return replace(found, claims=[claim(change) for change in found.claims], analyses=analyses)


def _under_names(found: Diff, renames: Renames) -> Diff:
    """An earlier diff, about the things that have since been renamed."""

    def follow(changes: list[Any], section: str = "") -> list[Any]:
        return [
            replace(c, name=renames.get(section or c.section, {}).get(c.name, c.name))
            for c in changes
        ]

    return replace(
        found,
        claims=follow(found.claims, "claims"),
        analyses=follow(found.analyses, "analyses"),
        questions=follow(found.questions),
    )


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
