"""Find each analysis's stored result: under its name, under a former name, or in git."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from reaudit.errors import InputError
from reaudit.findings.project import Project
from reaudit.loading.files import Files
from reaudit.report.renames import pending, with_analyses_renamed
from reaudit.report.wiki import Wiki
from reaudit.results.records import Record
from reaudit.runner.build import Build, is_intact
from reaudit.runner.plan import Step, plan
from reaudit.runner.revisions import incoming, versions

# How many of a finding's commits are searched for a result.
_MOST_VERSIONS = 20


@dataclass(frozen=True)
class Stored:
    """A result, the name that it was stored under, and its entry in `provenance.json`."""

    name: str
    record: Record
    origin: dict[str, Any] | None


def stored_results(
    project: Project, files: Files, steps: Mapping[str, Step], build: Build
) -> dict[str, Stored]:
    """By today's name. A renamed analysis is known by `formerly`, or else by its key."""
    records = build.records()
    moved = dict(pending(Wiki(build.documents), project.renames)["analyses"])
    while True:
        # A key covers the names of the analyses that it builds on.
        former = {new: old for old, new in moved.items()}
        earlier = plan(project, files, former) if former else steps
        orphans = {records[name].key: name for name in sorted(records.keys() - {*steps, *moved})}
        matches = {
            orphans[step.key]: name
            for name, step in earlier.items()
            if step.key in orphans and name not in records and name not in former
        }
        if not matches:
            break
        moved |= matches
    found = {}
    for name, step in steps.items():
        if record := records.get(old := former.get(name, name)):
            found[name] = Stored(old, record, build.provenance_of(old))
            if record.key == earlier[name].key != step.key:
                found[name] = _rekeyed(found[name], step.key, moved)
    return found


def from_history(
    root: Path, steps: Mapping[str, Step], names: Collection[str]
) -> dict[str, Stored]:
    """Current results that `build/` lacks and git has, as on the other side of a merge."""
    found: dict[str, Stored] = {}
    tips = ["HEAD", *incoming(root)]
    for finding in sorted({name.partition("/")[0] for name in names}):
        wanted = {steps[name].key: name for name in names if name.startswith(f"{finding}/")}
        for wiki in islice(versions(root, finding, tips), _MOST_VERSIONS):
            for stored in _intact_results(wiki, finding, wanted):
                found.setdefault(wanted[stored.record.key or ""], stored)
            if found.keys() >= set(wanted.values()):
                break
    return found


def _intact_results(wiki: Wiki, finding: str, keys: Collection[str]) -> Iterator[Stored]:
    for name, entry in wiki.entries("analyses", finding):
        # Another release may have stored facts that this one does not know.
        with suppress(InputError, LookupError, TypeError):
            if entry["key"] in keys and is_intact(wiki, name):
                origin = wiki.provenance[finding]["analyses"].get(name.partition("/")[2])
                yield Stored(name, wiki.record(name), origin)


def _rekeyed(stored: Stored, key: str, moved: Mapping[str, str]) -> Stored:
    plain = stored.record.to_plain()
    words = {part: plain[part] for part in ("params", "lineage", "summary", "notes")}
    record = Record.from_plain(plain | with_analyses_renamed(words, moved) | {"key": key})
    return replace(stored, record=record, origin=stored.origin and stored.origin | {"key": key})
