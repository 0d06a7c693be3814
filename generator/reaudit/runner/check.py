"""What stops a project from being merged. Needs no data, and computes nothing."""

from collections.abc import Iterator

from reaudit.audit.status import WITHDRAWN
from reaudit.report.wiki import Wiki
from reaudit.runner.build import stale_files
from reaudit.runner.session import Session


def problems(session: Session) -> Iterator[tuple[str, str]]:
    """Each problem as a status word and a sentence. A draft's claims are not yet standing."""
    documents = session.audited()
    wiki = Wiki({name: d for name, d in documents.items() if not d["finding"]["draft"]})
    for name, claim in wiki.entries("claims"):
        status = claim["status"]
        unexpected = status == "unsupported" and not claim["expect"]
        if status not in WITHDRAWN and (status in ("compromised", "unverified") or unexpected):
            successor = (
                f" It supersedes {', '.join(claim['supersedes'])}." if claim["supersedes"] else ""
            )
            yield status, f"{name}: {claim['reasons'][0]}{successor}"
    for name, _ in wiki.entries("analyses"):
        if problem := session.records[name].problem:
            yield "stale", problem
    for name in session.dropped_claims(session.stored.documents):
        yield "deleted", f"{name} is in build/, but no longer in findings/."
    for name in stale_files(session.folder, session.build(documents), session.stored.documents):
        yield "stale", f"build/{name} does not match the findings; run `reaudit run`."
