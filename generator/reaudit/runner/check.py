"""What stops a project from being merged. Needs no data, and computes nothing."""

from collections.abc import Iterator

from reaudit.report.wiki import Wiki, is_failing
from reaudit.runner.build import stale_files
from reaudit.runner.revisions import read_revision
from reaudit.runner.session import Session


def problems(session: Session, base: str | None = None) -> Iterator[tuple[str, str]]:
    """Each problem as a status word and a sentence. A draft's claims are not yet standing.

    `base` is a git ref or a build folder, whose published claims must all still be here.
    """
    documents = session.audited()
    wiki = Wiki(documents).published()
    for name, claim in wiki.entries("claims"):
        if is_failing(claim):
            successor = (
                f" It supersedes {', '.join(claim['supersedes'])}." if claim["supersedes"] else ""
            )
            yield claim["status"], f"{name}: {claim['reasons'][0]}{successor}"
    for name, _ in wiki.entries("analyses"):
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
