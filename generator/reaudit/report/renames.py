"""Read an earlier build under today's names, so that a rename is no deletion."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from reaudit.audit.documents import Document
from reaudit.findings.renames import Renames
from reaudit.report.wiki import QUESTIONS, Wiki

_SECTIONS = ("analyses", "claims", *QUESTIONS)
_CLAIM_LINKS = ("depends_on", "refines", "supersedes", "superseded_by")


def stored_renames(documents: Iterable[Document]) -> Renames:
    """The renames that some findings' `results.json` record."""
    renames: dict[str, dict[str, str]] = defaultdict(dict)
    for document in documents:
        for section, names in document.get("formerly", {}).items():
            renames[section] |= names
    return renames


def pending(wiki: Wiki, renames: Renames) -> Renames:
    """The renames that a build has yet to follow: it has the former name, and not the new one."""

    def has(section: str, name: str) -> bool:
        finding, _, own = name.partition("/")
        return finding in wiki.documents and own in wiki.documents[finding][section]

    found = {}
    for section in _SECTIONS:
        # Of two former names that both exist, only one can be the same thing.
        former = {
            new: old
            for old, new in renames.get(section, {}).items()
            if has(section, old) and not has(section, new)
        }
        found[section] = {old: new for new, old in former.items()}
    return found


def renamed(wiki: Wiki, renames: Renames, findings: Iterable[str]) -> Wiki:
    """The build after some pending renames. References to them are followed within `findings`."""
    moves = [(section, *move) for section in _SECTIONS for move in renames[section].items()]
    if not moves:
        return wiki
    touched = {*findings, *(name.partition("/")[0] for _, *names in moves for name in names)}
    documents, provenance = {}, {}
    for finding in touched & wiki.documents.keys():
        documents[finding] = _following(wiki.documents[finding], renames)
        origins = wiki.provenance.get(finding, {})
        provenance[finding] = {part: dict(origins.get(part, {})) for part in ("analyses", "files")}
    for section, old, new in moves:
        (source, old_id), (target, new_id) = old.split("/"), new.split("/")
        if target not in documents:
            documents[target] = documents[source] | {name: {} for name in _SECTIONS}
            provenance[target] = {"analyses": {}, "files": provenance[source]["files"]}
        documents[target][section][new_id] = documents[source][section].pop(old_id)
        if section == "analyses":
            provenance[target]["analyses"][new_id] = wiki.origin(old)
    return Wiki(ChainMap(documents, wiki.documents), ChainMap(provenance, wiki.provenance))  # type: ignore[arg-type]


def with_analyses_renamed(value: Any, names: Mapping[str, str]) -> Any:
    """Plain data, with each "finding/analysis" in its text replaced by its new name."""
    if isinstance(value, str):
        return re.sub(r"[\w-]+/\w+", lambda match: names.get(match[0], match[0]), value)
    if isinstance(value, dict):
        return {key: with_analyses_renamed(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_analyses_renamed(item, names) for item in value]
    return value


def _following(document: Document, renames: Renames) -> Document:
    """A copy whose references use the new names."""
    analyses, claims = renames["analyses"], renames["claims"]
    return document | {
        **{section: dict(document[section]) for section in QUESTIONS},
        "analyses": {
            own: entry | {"params": with_analyses_renamed(entry["params"], analyses)}
            for own, entry in document["analyses"].items()
        },
        "claims": {
            own: claim
            | {link: [claims.get(name, name) for name in claim[link]] for link in _CLAIM_LINKS}
            | {"evidence": with_analyses_renamed(claim["evidence"], analyses)}
            for own, claim in document["claims"].items()
        },
    }
