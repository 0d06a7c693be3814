"""Write a retraction, and the words that were published, into a finding."""

import datetime
import json
import shutil
from pathlib import Path
from typing import Any

from reaudit.errors import InputError, unknown
from reaudit.findings.editing import with_keys
from reaudit.findings.finding import Finding
from reaudit.report.markdown import one_line, typed_out
from reaudit.report.reliance import Links
from reaudit.report.wiki import Wiki
from reaudit.runner.published import public_claim
from reaudit.runner.revisions import versions
from reaudit.runner.session import Session, open_session

_FALLEN = ("unsupported", "unverified")


def retract(root: Path, name: str, reason: str, date: datetime.date) -> tuple[str, list[str]]:
    """Retract a claim, or every claim of a `for_each`. Returns the file, and the claims that rest on it."""
    if not reason.strip():
        raise InputError("--reason must say why the claim is retracted")
    session = open_session(root)
    project, wiki = session.project, Wiki(session.audited())
    owner, _, own = name.partition("/")
    finding = project.findings.get(owner)
    if finding is None or own not in {*finding.claims, *finding.front.claims}:
        raise InputError(unknown("claim", name, project.ids("claims")))
    family = [own] if own in finding.claims else finding.family(own)
    if not (standing := [i for i in family if not finding.claims[i].claim.retracted]):
        raise finding.source.error(f"{name} is already retracted", "claims", own)
    path = (root / finding.source.name).resolve()
    text = path.read_bytes().decode()
    for claim in standing:
        full = f"{owner}/{claim}"
        published = _as_published(session, full) or wiki.entry("claims", full)
        words = typed_out(published["parts"])
        marks = {"text": words, "retracted": {"date": str(date), "reason": one_line(reason)}}
        text = with_keys(text, finding.source.name, *_edit(finding, claim, marks))
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(text.encode())
    shutil.copymode(path, partial)
    partial.replace(path)
    links = Links.of(wiki, "depends_on")
    return finding.source.name, sorted(
        {n for claim in standing for n in links.downstream(f"{owner}/{claim}")}
    )


def _edit(finding: Finding, claim: str, marks: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """Where to write, and what. One item of a `for_each` becomes a claim of its own."""
    entry = finding.claims[claim]
    if not entry.constants:
        return ["claims", claim], marks
    declared = {
        k: v for k, v in finding.source.data["claims"][entry.key].items() if k != "for_each"
    }
    constants = {
        name: json.dumps(item, ensure_ascii=False) for name, item in entry.constants.items()
    }
    return ["claims"], {claim: declared | {"let": constants | entry.claim.let} | marks}


def _as_published(session: Session, name: str) -> dict[str, Any] | None:
    """The claim in the last commit in which it held; or, if it was never committed, in `build/`.

    A rerun that felled it has since put other values in its words.
    """
    last = session.published.claim(name)
    if last and last["verdict"] in _FALLEN and not (last["expect"] or last["superseded_by"]):
        for spelling in session.published.spellings(name):
            finding, _, own = spelling.partition("/")
            for wiki in versions(session.project.root, finding):
                earlier = public_claim(wiki.documents[finding], own)
                if earlier and earlier["verdict"] not in _FALLEN:
                    return earlier
    finding, _, own = name.partition("/")
    return last or session.stored.documents.get(finding, {}).get("claims", {}).get(own)
