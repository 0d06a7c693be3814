"""A diff as an outline of plain text, which the terminal, Markdown and the site each lay out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reaudit.report.diff.changes import AnalysisChange, Cause, ClaimChange, Diff, Moved, TableChange
from reaudit.report.markdown import few, one_line

# A line is a label and its text.
Line = tuple[str, str]
_MOST_VALUES = 12


@dataclass(frozen=True)
class Item:
    """A claim, question or analysis. `statuses` has one status, or the old and the new.

    `flipped` marks a verdict that an edit to the criterion flipped.
    """

    section: str
    name: str
    note: str
    statuses: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    flipped: bool = False


def outline(diff: Diff) -> dict[str, list[Item]]:
    """The items under each heading, in the order in which a reviewer should read them."""
    headings: dict[str, list[Item]] = {
        "Status changes": [],
        "New claims": [],
        "Other changes to claims": [],
        "Tensions, directions and objections": [],
        "Analyses": [_analysis(change) for change in diff.analyses],
        "Relabelled groups, which are no change": [
            Item("analyses", name, ", ".join(f"{a} is now {b}" for a, b in sorted(labels.items())))
            for name, labels in diff.relabelled.items()
        ],
    }
    for change in diff.claims:
        first = change.status_changed or change.flipped_by_edit
        heading = "Status changes" if first else "Other changes to claims"
        headings[heading if change.before else "New claims"].append(claim_item(change))
    for q in diff.questions:
        note = q.section[:-1] + (", deleted" if not q.after else "" if q.before else ", new")
        item = Item(q.section, q.name, note, [status for status in (q.before, q.after) if status])
        headings["Tensions, directions and objections"].append(item)
    return {heading: items for heading, items in headings.items() if items}


def claim_item(change: ClaimChange) -> Item:
    before, after = change.before, change.after
    if after is None:
        # Its words stay out: the author erased them.
        return Item("claims", change.name, "deleted", [before.status] if before else [])
    note = after.standing.removeprefix(after.status).strip(" ()")
    if before is None:
        return Item("claims", change.name, note, [after.status], [("Text", one_line(after.text))])
    lines = _causes(change.causes)
    if change.flipped_by_edit:
        lines.insert(
            0, ("Verdict flipped by an edit", "the earlier criterion gives the other answer")
        )
    if before.verdict != after.verdict and after.status != after.verdict:
        lines.append(("Verdict beneath", f"{before.verdict} → {after.verdict}"))
    if change.reason:
        lines.append(("Why", change.reason))
    if one_line(before.text) != one_line(after.text):
        lines += [("Was", one_line(before.text)), ("Now", one_line(after.text))]
    lines += _moved("Moved", change.values)
    statuses = list(dict.fromkeys([before.status, after.status]))
    return Item("claims", change.name, note, statuses, lines, change.flipped_by_edit)


def _analysis(change: AnalysisChange) -> Item:
    lines = [
        *_causes(change.causes),
        *_moved("Moved", change.values),
        *_moved("Sign flipped", change.flipped),
    ]
    lines += [line for table in change.tables for line in _table(table)]
    lines += _moved("Subjects", change.subjects)
    return Item("analyses", change.name, change.change, lines=lines)


def _table(table: TableChange) -> Iterator[Line]:
    groups = {
        "Gained": table.gained,
        "Lost": table.lost,
        "New rows": table.added,
        "Rows gone": table.removed,
    }
    for label, names in groups.items():
        if names:
            yield f"{label} in {table.name} ({len(names):,})", few(names)
    if table.n_flipped:
        rest = table.n_flipped - len(table.flipped)
        flips = [f"{m.name} {m.text}" for m in table.flipped]
        others = [f"{rest:,} that neither run found significant"] * (rest > 0)
        yield f"Sign flips in {table.name}", "; ".join(filter(None, [few(flips), *others]))
    if table.n_moved:
        largest = "; ".join(f"{m.name} {m.text}" for m in table.largest)
        yield f"Moved in {table.name} ({table.n_moved:,})", largest


def _causes(causes: list[Cause]) -> list[Line]:
    return [(f"Cause, {cause.kind}", cause.detail) for cause in causes]


def _moved(label: str, values: list[Moved]) -> list[Line]:
    texts = [f"{value.name} {value.text}" for value in values]
    more = [f"and {len(texts) - _MOST_VALUES:,} more"] * (len(texts) > _MOST_VALUES)
    return [(label, "; ".join(texts[:_MOST_VALUES] + more))] if texts else []
