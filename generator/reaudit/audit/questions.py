"""Whether each tension, direction and objection is still open."""

from collections.abc import Collection, Mapping
from typing import Any

from reaudit.audit.status import EVALUATED
from reaudit.findings.expressions import Scope
from reaudit.findings.finding import Finding
from reaudit.findings.project import Project
from reaudit.findings.prose import fill, plain_text

# For each section: the keys that refer to something, and the section that they refer to.
_REFERENCES = {
    "tensions": {"between": "claims", "resolved_by": "claims"},
    "directions": {"settles": "tensions", "answered_by": "claims"},
    "objections": {"about": "claims", "closed_by": "claims"},
}


def assess_questions(
    project: Project,
    finding: Finding,
    scope: Scope,
    claims: Mapping[str, dict[str, Any]],
    closed: Collection[str],
) -> dict[str, dict[str, dict[str, Any]]]:
    """A finding's tensions, directions and objections, as `results.json` holds them."""
    sections: dict[str, dict[str, dict[str, Any]]] = {section: {} for section in _REFERENCES}
    for section, references in _REFERENCES.items():
        for position, (name, question) in enumerate(getattr(finding.front, section).items()):
            entry = question.model_dump()
            for key, target in references.items():
                with finding.source.at(section, name, key):
                    entry[key] = [
                        n for ref in entry[key] for n in project.resolve(finding, ref, target)
                    ]
            with finding.source.at(section, name, "text"):
                parts = fill(question.text, project, finding, scope).parts
            sections[section][name] = entry | {
                "text": plain_text(parts),
                "parts": parts,
                "position": position,
                "status": "closed" if f"{finding.id}/{name}" in closed else _status(entry, claims),
            }
    return sections


def _status(entry: dict[str, Any], claims: Mapping[str, dict[str, Any]]) -> str:
    if any(claims[name]["status"] == "supported" for name in entry.get("resolved_by", ())):
        return "resolved"
    answers = (claims[name] for name in entry.get("answered_by", ()))
    if any(claim["verdict"] in EVALUATED and claim["status"] != "retracted" for claim in answers):
        return "partly" if entry["partly"] else "answered"
    return "open"
