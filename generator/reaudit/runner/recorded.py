"""The data files that `build/` records, which stand in for those that are not on this machine.

Every finding records the files as they were at the last run. After a merge two findings can
disagree, and then only git knows which version is the later.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from reaudit.errors import InputError
from reaudit.loading.files import UNKNOWN, file_id
from reaudit.runner.revisions import at_commit, blobs, commits, git

Provenance = Mapping[str, Any]
# What two findings can disagree on: ("source", a path or glob), whose version is the set of its
# files; or ("file", a file's id), whose version is its hash.
Subject = tuple[str, str]
Version = frozenset[str] | str


@dataclass(frozen=True)
class _Replacement:
    commit: str
    old: set[Version]
    new: Version


@dataclass
class RecordedFiles(Mapping[str, dict[str, str]]):
    """By path or glob, its files and their hashes. A hash that cannot be settled is `UNKNOWN`.

    `tips` are the commits whose history led to `provenances`.
    """

    root: Path
    provenances: Sequence[Provenance]
    tips: Sequence[str] = ("HEAD",)

    def __getitem__(self, source: str) -> dict[str, str]:
        names = {file_id(source, name): name for name in self._names[source]}
        listings = self._latest(("source", source))
        files = {}
        for file in sorted({file for listing in listings for file in listing}):
            hashes = self._latest(("file", file))
            agreed = len(hashes) == 1 and all(file in listing for listing in listings)
            files[names[file]] = str(next(iter(hashes))) if agreed else UNKNOWN
        return files

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _latest(self, subject: Subject) -> set[Version]:
        """The one version that replaced all the others; or all of them, where none did."""
        versions = self._versions[subject]
        if len(versions) == 1 or not (replacements := self._replacements.get(subject)):
            return versions
        last = self._last(frozenset(replacement.commit for replacement in replacements))
        latest = {r.new for r in replacements if r.commit in last}
        replaced = {old for replacement in replacements for old in replacement.old}
        return latest if len(latest) == 1 and latest <= versions <= latest | replaced else versions

    def _last(self, among: frozenset[str]) -> list[str]:
        """The commits that none of the others descends from."""
        if among not in self._independent:
            found = git(self.root, "merge-base", "--independent", *among)
            self._independent[among] = (found or "").split()
        return self._independent[among]

    @cached_property
    def _independent(self) -> dict[frozenset[str], list[str]]:
        return {}

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for provenance in self.provenances:
            for source, files in provenance["files"].items():
                names.setdefault(source, set()).update(files)
        return names

    @cached_property
    def _versions(self) -> dict[Subject, set[Version]]:
        versions = defaultdict(set)
        for provenance in self.provenances:
            for subject, version in _stated(provenance).items():
                versions[subject].add(version)
        return versions

    @cached_property
    def _replacements(self) -> dict[Subject, list[_Replacement]]:
        """Each time that a commit gave a finding a version which none of its parents had."""
        found = defaultdict(list)
        if not (log := list(commits(self.root, "provenance.json", self.tips))):
            return {}
        with suppress(InputError), blobs(self.root) as read:
            for commit, _, parents, findings in log:
                builds = [at_commit(self.root, c, read).provenance for c in (commit, *parents)]
                for finding in findings:
                    after, *before = (_stated(build.get(finding)) for build in builds)
                    for subject, new in after.items():
                        old = {stated[subject] for stated in before if subject in stated}
                        if old and new not in old:
                            found[subject].append(_Replacement(commit, old, new))
            return found
        # A history with a gap may lack the very commit that decides.
        return {}


def _stated(provenance: Provenance | None) -> dict[Subject, Version]:
    stated: dict[Subject, Version] = {}
    for source, files in provenance["files"].items() if provenance else ():
        hashes = {file_id(source, name): sha256 for name, sha256 in files.items()}
        stated["source", source] = frozenset(hashes)
        stated |= {("file", file): sha256 for file, sha256 in hashes.items()}
    return stated
