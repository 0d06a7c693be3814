"""A project set against its `build/`: what is current, and what a run would write."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from reaudit.audit.documents import FORMAT, Document, audit
from reaudit.errors import InputError, unknown
from reaudit.findings.project import Project, read_project
from reaudit.loading.files import Files
from reaudit.results.records import Record
from reaudit.runner.build import Build, read_build
from reaudit.runner.cache import software
from reaudit.runner.plan import Step, plan


@dataclass(frozen=True)
class Session:
    """`records` holds each analysis's stored result, with a `problem` unless it is current."""

    project: Project
    stored: Build
    files: Files
    steps: dict[str, Step]
    records: dict[str, Record]

    @property
    def folder(self) -> Path:
        return self.project.root / "build"

    def audited(self) -> dict[str, Document]:
        """The statuses that the stored results give. Nothing is computed."""
        return audit(self.project, self.records)

    def build(self, documents: dict[str, Document], fresh: Collection[str] = ()) -> Build:
        """Add the provenance. Only the analyses in `fresh` were made by this machine's software."""
        provenance = {}
        for finding, document in documents.items():
            entries = {}
            files: dict[str, dict[str, str]] = {}
            for own in document["analyses"]:
                step = self.steps[name := f"{finding}/{own}"]
                files |= {
                    source: {f.name: f.sha256 for f in found}
                    for source, found in step.files.items()
                }
                if name in fresh:
                    seed = getattr(self.project.analyses[name].params, "seed", None)
                    entries[own] = {
                        "key": step.key,
                        "data": step.hashes,
                        "seed": seed,
                        "software": software(),
                    }
                elif entry := self.stored.provenance_of(name):
                    entries[own] = entry
            provenance[finding] = {"format": FORMAT, "analyses": entries, "files": files}
        return Build(documents, provenance)

    def without_provenance(self, names: Collection[str]) -> set[str]:
        """Those of `names` whose stored result is current, but whose provenance is not."""
        return {
            name
            for name in names
            if self.records[name].key == self.steps[name].key
            and (self.stored.provenance_of(name) or {}).get("key") != self.steps[name].key
        }

    def dropped_claims(self, before: Mapping[str, Document]) -> list[str]:
        """Claims that were published, and are now deleted or hidden in a draft."""
        findings = self.project.findings
        return [
            f"{finding}/{claim}"
            for finding, document in before.items()
            if not document["finding"]["draft"]
            for claim in document["claims"]
            if finding not in findings
            or claim not in findings[finding].claims
            or findings[finding].front.draft
        ]

    def require_claims_kept(self, forget: Collection[str]) -> None:
        dropped = self.dropped_claims(self.stored.documents)
        for name in set(forget) - {*dropped, *(claim.partition("/")[0] for claim in dropped)}:
            raise InputError("--forget: " + unknown("deleted claim", name, dropped))
        for claim in dropped:
            finding = claim.partition("/")[0]
            if claim not in forget and finding not in forget:
                kept = self.project.findings.get(finding)
                raise InputError(
                    f"the published claim {claim} would vanish. Put it back and mark it `retracted`, "
                    f"or supersede it; to erase it, run `reaudit run --forget {claim}`",
                    where=kept.source.where("claims")
                    if kept
                    else f"build/{finding}/results.json:1",
                )


def open_session(root: Path) -> Session:
    project = read_project(root)
    stored = read_build(root / "build")
    files = Files(root, stored.recorded_files())
    steps, earlier, records = plan(project, files), stored.records(), {}
    for name, analysis in project.analyses.items():
        params = analysis.params
        record = earlier.get(name)
        if record is None or record.key is None:
            failure = record.problem if record else None
            record = Record(params.kind, params=params.model_dump(mode="json", by_alias=True))
            problem = failure or f"The analysis {name} has not been run."
        elif record.key != steps[name].key:
            problem = record.problem or out_of_date(name)
        else:
            problem = None
        records[name] = replace(record, problem=problem)
    return Session(project, stored, files, steps, records)


def out_of_date(name: str) -> str:
    return f"The analysis {name} is out of date: its data or parameters changed since it was run."
