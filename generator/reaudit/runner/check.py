"""What stops a project from being merged. Needs no data, and computes nothing."""

from collections.abc import Iterator
from typing import Any

from reaudit.audit.documents import Document
from reaudit.report.markdown import one_line
from reaudit.report.wiki import Wiki, is_failing
from reaudit.runner.build import stale_files
from reaudit.runner.published import heirs
from reaudit.runner.revisions import read_revision
from reaudit.runner.session import Session

# A status word, and a sentence.
Problem = tuple[str, str]


def failures(documents: dict[str, Document]) -> Iterator[Problem]:
    """The standing claims and analyses that need their author. A draft's are not yet standing."""
    wiki = Wiki(documents).published()
    for name, claim in wiki.entries("claims"):
        if is_failing(claim):
            successor = (
                f" It supersedes {', '.join(claim['supersedes'])}." if claim["supersedes"] else ""
            )
            yield claim["status"], f"{name}: {claim['reasons'][0]}{successor}"
    for _, analysis in wiki.entries("analyses"):
        if analysis["problem"]:
            yield "stale", analysis["problem"]


def record_faults(
    session: Session, documents: dict[str, Document], base: str | None = None
) -> Iterator[Problem]:
    """Where `build/` is not a true record of the findings.

    `base` is a git ref or a build folder, whose claims and retractions must all still be here.
    """
    for name in sorted(session.edited):
        yield "edited", f"The result of {name} does not match its checksum."
    for name in (dropped := session.dropped_claims()):
        yield "deleted", f"{name} is in build/, but no longer in findings/."
    if base:
        yield from _unpublished(session, Wiki(documents), base, dropped)
    for name in stale_files(session.folder, session.build(documents), session.generated):
        yield "stale", f"build/{name} does not match the findings; run `reaudit run`."


def _unpublished(session: Session, now: Wiki, base: str, known: list[str]) -> Iterator[Problem]:
    earlier = read_revision(session.project.root, base)
    for name, heir in heirs(session.project, earlier).items():
        if heir is None:
            if name not in known:
                advice = "Put it back, and retract or supersede it."
                yield "deleted", f"{name} was published at {base}. {advice}"
        elif change := _retraction_change(earlier.entry("claims", name), now.entry("claims", heir)):
            advice = "Put it back as it was; a new claim may supersede it."
            yield "rewritten", f"{name} was retracted at {base}, and {change}. {advice}"


def _retraction_change(before: dict[str, Any], after: dict[str, Any]) -> str | None:
    if not before["retracted"]:
        return None
    if not after["retracted"]:
        return "the retraction was removed"
    for key in ("date", "reason"):
        if one_line(before["retracted"][key]) != one_line(after["retracted"][key]):
            return f"the retraction's {key} was changed"
    is_reworded = one_line(before["text"]) != one_line(after["text"])
    return "the retracted words were changed" if is_reworded else None
