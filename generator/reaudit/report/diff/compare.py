"""Compare two builds: claims, open questions, then the analyses beneath them."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from reaudit.findings.lookups import spelled
from reaudit.report.diff.causes import (
    Entry,
    Side,
    analysis_causes,
    claim_causes,
    criterion_of,
    flipped_by_edit,
)
from reaudit.report.diff.changes import (
    AnalysisChange,
    Cause,
    ClaimChange,
    ClaimState,
    Diff,
    Moved,
    QuestionChange,
)
from reaudit.report.diff.flags import flag_causes, unknown_cause
from reaudit.report.diff.groups import matched_labels, relabelled
from reaudit.report.diff.values import differs, moved_values
from reaudit.report.markdown import typed_out
from reaudit.report.renames import pending, renamed, stored_renames
from reaudit.report.wiki import QUESTIONS, Wiki, standing
from reaudit.results.rounding import RTOL


def compare(
    old: Wiki,
    new: Wiki,
    findings: Iterable[str] | None = None,
    *,
    rtol: float = RTOL,
    drafts: bool = True,
) -> Diff:
    """`findings` limits the comparison to those whose files differ, where that is known."""
    names = sorted({*old.documents, *new.documents} if findings is None else findings)
    renames = pending(old, stored_renames(new.documents[n] for n in names if n in new.documents))
    former = {section: {b: a for a, b in moves.items()} for section, moves in renames.items()}
    pair = _Pair(Side(renamed(old, renames, names), drafts), Side(new, drafts), names, rtol, former)
    analyses = [change for found in pair.entries("analyses") if (change := pair.analysis(*found))]
    moved = {change.name for change in analyses}
    claims = [claim for found in pair.entries("claims") if (claim := pair.claim(*found, moved))]
    claims.sort(key=lambda c: (not c.flipped_by_edit, not c.status_changed, c.before is None))
    questions = [
        QuestionChange(name, section, *statuses)
        for section in QUESTIONS
        for name, *sides in pair.entries(section)
        if len(set(statuses := [side["status"] if side else None for side in sides])) > 1
    ]
    labels = {
        name: pair.labels(name)
        for name, before, after in pair.entries("analyses")
        if before and after
    }
    relabellings = {
        name: {a: b for a, b in own.items() if a != b} for name, own in labels.items() if own
    }
    return Diff(claims, questions, analyses, relabellings)


@dataclass(frozen=True)
class _Pair:
    old: Side
    new: Side
    findings: list[str]
    rtol: float
    former: dict[str, dict[str, str]]

    def entries(self, section: str) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        for finding in self.findings:
            before, after = self.old.section(finding, section), self.new.section(finding, section)
            for own, _ in sorted((before | after).items(), key=lambda item: item[1]["position"]):
                yield f"{finding}/{own}", before.get(own), after.get(own)

    def labels(self, name: str) -> dict[str, str]:
        return matched_labels(self.old.record(name), self.new.record(name))

    def analysis(
        self, name: str, before: Entry | None, after: Entry | None
    ) -> AnalysisChange | None:
        if before is None or after is None:
            return AnalysisChange(name, "removed" if before else "new")
        if all(before[key] == after[key] for key in ("key", "values", "problem")):
            return None
        causes = analysis_causes(name, self.old, self.new)
        if before["key"] is None or after["key"] is None:
            return AnalysisChange(name, "changed", causes) if causes else None
        builds_on = (
            other
            for other in (name, *self.new.wiki.upstream(name))
            if self.old.entry("analyses", other)
        )
        grouping = next(
            (other for other in builds_on if self.new.record(other).lineage.membership), None
        )
        old = relabelled(self.old.record(name), self.labels(grouping) if grouping else {})
        return moved_values(name, old, self.new.record(name), causes, self.rtol)

    def claim(
        self, name: str, before: Entry | None, after: Entry | None, moved: set[str]
    ) -> ClaimChange | None:
        if before is None or after is None:
            return ClaimChange(
                name, _state(before), _state(after), reason=after["reasons"][0] if after else ""
            )
        causes = claim_causes(name, before, after, self.old, self.new)
        if name in self.former["claims"]:
            causes.insert(0, Cause("author", f"renamed from {self.former['claims'][name]}"))
        causes += flag_causes(before, after, self.old, self.new, self.findings)
        changed = any(before[key] != after[key] for key in ("status", "verdict"))
        values = list(self._evidence(before, after))
        edited = any(cause.kind in ("author", "criterion") for cause in causes)
        reads_moved = any(read["analysis"] in moved for read in after["evidence"])
        if not (changed or edited or values or (reads_moved and before["text"] != after["text"])):
            return None
        flipped = flipped_by_edit(name, before, after, self.new)
        reason = after["reasons"][0] if changed and after["status"] == after["verdict"] else ""
        return ClaimChange(
            name,
            _state(before),
            _state(after),
            changed,
            flipped,
            list(dict.fromkeys(causes))
            or [unknown_cause(before, after, self.old, self.new, self.findings)],
            reason,
            values,
        )

    def _evidence(self, before: Entry, after: Entry) -> Iterator[Moved]:
        def read(claim: Entry) -> dict[tuple[str, ...], Any]:
            return {(e["analysis"], *e["path"]): e["value"] for e in claim["evidence"]}

        was = read(before)
        for (analysis, *path), value in read(after).items():
            if (key := (analysis, *path)) in was and differs(was[key], value, self.rtol):
                p = self.new.record(analysis).lineage.tag(path) == "p"
                yield Moved.of(spelled(analysis.partition("/")[2], path), was[key], value, p=p)


def _state(claim: Entry | None) -> ClaimState | None:
    if claim is None:
        return None
    return ClaimState(
        claim["status"], claim["verdict"], standing(claim), as_read(claim), criterion_of(claim)
    )


def as_read(claim: Entry) -> str:
    """A claim's words without the marks of emphasis and escaping."""
    plain = re.sub(
        r"(?<![\\*])(\*{1,3})([^\s*](?:[^*]*[^\s*\\])?)\1", r"\2", typed_out(claim["parts"])
    )
    return html.unescape(re.sub(r"\\([\\`*\[\]|$_])", r"\1", plain))
