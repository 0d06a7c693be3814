"""Audit a project against its records, giving each finding's `results.json`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from reaudit.audit.evidence import scope_of
from reaudit.audit.questions import assess_questions
from reaudit.audit.rules import record_flags
from reaudit.audit.status import assess_claims
from reaudit.findings.project import Project
from reaudit.findings.prose import fill
from reaudit.results.records import Record

FORMAT = 1
Document = dict[str, Any]


def audit(project: Project, records: Mapping[str, Record]) -> dict[str, Document]:
    """`position` keeps the author's order, since the keys of stored JSON are sorted."""
    flags = {name: record_flags(record) for name, record in records.items()}
    scopes = {f.id: scope_of(project, f, records) for f in project.findings.values()}
    claims = assess_claims(project, scopes, flags)
    documents = {}
    for finding in project.findings.values():
        own = {name: f"{finding.id}/{name}" for name in finding.front.analyses}
        datasets = {d for name in own.values() for d in records[name].lineage.datasets}
        prose = fill(finding.prose, project, finding, scopes[finding.id], finding.prose_line)
        documents[finding.id] = {
            "format": FORMAT,
            "finding": {
                "id": finding.id,
                "title": finding.title,
                "topic": finding.topic,
                "path": finding.source.name,
                **finding.front.model_dump(include={"authors", "tags", "draft", "contrasts"}),
            },
            "analyses": {
                name: records[full].to_plain()
                | {"position": position, "flags": [asdict(flag) for flag in flags[full]]}
                for position, (name, full) in enumerate(own.items())
            },
            "claims": {
                name: claims[f"{finding.id}/{name}"] | {"position": position}
                for position, name in enumerate(finding.claims)
            },
            **assess_questions(project, finding, scopes[finding.id], claims),
            "datasets": {
                name: project.datasets[name].model_dump(include={"description", "credit"})
                for name in sorted(datasets & project.datasets.keys())
            },
            "prose": prose.parts,
        }
    return documents
