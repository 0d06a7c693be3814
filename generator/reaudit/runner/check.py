"""What stops a project from being merged. Needs no data, and computes nothing."""

from collections.abc import Iterator

from reaudit.audit.documents import Document
from reaudit.report.wiki import Wiki, is_failing
from reaudit.runner.build import stale_files
from reaudit.runner.revisions import read_revision
from reaudit.runner.session import Session

# A status word, and a sentence.
Problem = tuple[str, str]


def failing_claims(documents: dict[str, Document]) -> Iterator[Problem]:
    """The standing claims that need their author. A draft's claims are not yet standing."""
    for name, claim in Wiki(documents).published().entries("claims"):
        if is_failing(claim):
            successor = (
                f" It supersedes {', '.join(claim['supersedes'])}." if claim["supersedes"] else ""
            )
            yield claim["status"], f"{name}: {claim['reasons'][0]}{successor}"


def record_faults(
    session: Session, documents: dict[str, Document], base: str | None = None
) -> Iterator[Problem]:
    """Where `build/` is not a true record of the findings.

    `base` is a git ref or a build folder, whose claims and retractions must all still be here.
    """
    for name, _ in Wiki(documents).published().entries("analyses"):
        if problem := session.records[name].problem:
            yield "stale", problem
    for name in (dropped := session.dropped_claims(session.stored.documents)):
        yield "deleted", f"{name} is in build/, but no longer in findings/."
    earlier = read_revision(session.project.root, base).documents if base else {}
    for name in session.dropped_claims(earlier):
        if name not in dropped:
            yield (
                "deleted",
                f"{name} was published at {base}. Put it back, and retract or supersede it.",
            )
    for name in stale_files(session.folder, session.build(documents), session.stored.documents):
        yield "stale", f"build/{name} does not match the findings; run `reaudit run`."
