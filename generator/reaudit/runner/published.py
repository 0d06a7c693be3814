"""What is published, which means committed: it may not vanish, and withdrawn words stay as they were."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from reaudit.audit.documents import Document
from reaudit.findings.project import Project
from reaudit.findings.prose import Part, plain_text
from reaudit.report.diff.causes import wording_of
from reaudit.report.renames import pending
from reaudit.report.wiki import Wiki
from reaudit.runner.revisions import commit_of, committed, git

Claim = dict[str, Any]
_PLACEHOLDER = re.compile(r"(?<!\\)\{\{")


@dataclass
class Published:
    """The claims in the last commit's `build/`. `stored` is the working one."""

    project: Project
    stored: Mapping[str, Document]
    _documents: dict[str, Document | None] = field(default_factory=dict)

    def claim(self, name: str) -> Claim | None:
        """A claim as the last commit has it, under this name or a former one."""
        for spelling in self.spellings(name):
            finding, _, own = spelling.partition("/")
            if finding not in self._documents:
                self._documents[finding] = (
                    self.stored.get(finding)
                    if self._git_fails
                    else committed(self.project.root, finding)
                )
            if claim := public_claim(self._documents[finding], own):
                return claim
        return None

    def with_words_kept(self, documents: dict[str, Document]) -> dict[str, Document]:
        """Give withdrawn claims the words that were published, whatever the results now say."""
        for name, claim in Wiki(documents).entries("claims"):
            # `reaudit retract` types the published words into the finding; an author may not have.
            is_live = (
                _PLACEHOLDER.search(claim["text"]) if claim["retracted"] else claim["superseded_by"]
            )
            if is_live:
                # One that was never committed is detached too, or its first commit would change it.
                earlier = self._last_words(name, claim) or claim
                parts = [self._detached(part) for part in earlier["parts"]]
                claim |= {"parts": parts, "text": plain_text(parts)}
        return documents

    def _last_words(self, name: str, claim: Claim) -> Claim | None:
        earlier = self.claim(name)
        if earlier is None and not self._has_commits:
            # With no history, as in an unpacked archive, build/ is the only record.
            finding, _, own = name.partition("/")
            stored = public_claim(self.stored.get(finding), own)
            if stored and (claim["retracted"] or wording_of(stored) == wording_of(claim)):
                earlier = stored
        return earlier if earlier and _had_its_values(earlier) else None

    def _detached(self, part: Part) -> Part:
        """An old value must not link to today's result, nor a link to what is gone."""
        if isinstance(part, str):
            return part
        if "link" in part:
            names = self.project.ids(part["section"]) if part["section"] else self.project.findings
            if part["link"] in names:
                return part
        return {"value": part.get("value", part.get("label")), "analyses": []}

    def spellings(self, name: str) -> Iterator[str]:
        """A claim's name, and its former ones."""
        yield name
        yield from (old for old, new in self.project.renames["claims"].items() if new == name)
        # A rename that was run, and taken out of the finding again before any commit.
        formerly = self.stored.get(name.partition("/")[0], {}).get("formerly", {})
        yield from (old for old, new in formerly.get("claims", {}).items() if new == name)

    @cached_property
    def _has_commits(self) -> bool:
        return commit_of(self.project.root, "HEAD") is not None

    @cached_property
    def _git_fails(self) -> bool:
        """There is a repository that git cannot read, so anything may have been committed."""
        root = self.project.root
        is_versioned = any((folder / ".git").exists() for folder in (root, *root.parents))
        return is_versioned and git(root, "rev-parse") is None


def public_claim(document: Document | None, own: str) -> Claim | None:
    return document["claims"].get(own) if document and not document["finding"]["draft"] else None


def heirs(project: Project, earlier: Wiki) -> dict[str, str | None]:
    """Each public claim of an earlier build, with its name today; None if deleted or in a draft."""
    moved = pending(earlier, project.renames)["claims"]

    def heir(name: str) -> str | None:
        is_here = name in project.ids("claims")
        return name if is_here and not project.findings[name.split("/")[0]].front.draft else None

    return {name: heir(moved.get(name, name)) for name, _ in earlier.published().entries("claims")}


def _had_its_values(claim: Claim) -> bool:
    """A claim that was committed before its analysis ran has no words worth keeping."""
    values = [part.get("value") for part in claim["parts"] if not isinstance(part, str)]
    is_template = claim["retracted"] and _PLACEHOLDER.search(claim["text"])
    return not is_template and not (claim["verdict"] == "unverified" and "n/a" in values)
