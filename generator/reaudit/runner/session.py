"""A project set against its `build/`: what is current, and what a run would write."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from reaudit.audit.documents import FORMAT, Document, audit
from reaudit.errors import InputError, unknown
from reaudit.findings.project import Project, read_project
from reaudit.loading.files import UNKNOWN, Files, file_id
from reaudit.report.wiki import Wiki
from reaudit.results.privacy import without_selected_values
from reaudit.results.records import Record
from reaudit.runner.build import Build, generated_names, is_intact, read_build
from reaudit.runner.cache import software
from reaudit.runner.carrying import Stored, from_history, stored_results
from reaudit.runner.plan import Step, plan
from reaudit.runner.published import Published, heirs
from reaudit.runner.recorded import RecordedFiles
from reaudit.runner.revisions import commit_of, incoming, read_commit


@dataclass(frozen=True)
class Session:
    """`results` holds what is stored for each analysis, and `edited` names those changed by hand.

    `generated` lists the files in `build/` that a run may remove.
    """

    project: Project
    stored: Build
    files: Files
    steps: dict[str, Step]
    results: dict[str, Stored]
    edited: set[str]
    generated: set[str]
    published: Published

    @property
    def folder(self) -> Path:
        return self.project.root / "build"

    @cached_property
    def records(self) -> dict[str, Record]:
        """Each analysis's stored result, with a `problem` unless it is current."""
        return {name: self._record(name) for name in self.project.analyses}

    def audited(self) -> dict[str, Document]:
        """The statuses that the stored results give. Nothing is computed."""
        return self.audit(self.records)

    def audit(self, records: Mapping[str, Record]) -> dict[str, Document]:
        documents = self.published.with_words_kept(audit(self.project, records))
        for section, renames in self.project.renames.items():
            for old, new in renames.items():
                formerly = documents[new.partition("/")[0]].setdefault("formerly", {})
                formerly.setdefault(section, {})[old] = new
        return documents

    def with_history(self) -> Self:
        """Take from git the current results that `build/` lacks and this machine cannot compute."""
        wanted = [
            name
            for name, step in self.steps.items()
            if self.records[name].problem and (step.absent or step.missing_programs)
        ]
        if not (found := wanted and from_history(self.project.root, self.steps, wanted)):
            return self
        return replace(self, results=self.results | found, edited=self.edited - found.keys())

    def build(self, documents: dict[str, Document], fresh: Collection[str] = ()) -> Build:
        return Build(documents, self.provenance(fresh))

    def provenance(self, fresh: Collection[str] = ()) -> dict[str, dict[str, Any]]:
        """By finding. Only the analyses in `fresh` were made by this machine's software."""
        provenance = {}
        for finding in self.project.findings:
            entries = {}
            files: dict[str, dict[str, str]] = {}
            for own in self.project.findings[finding].front.analyses:
                step = self.steps[name := f"{finding}/{own}"]
                files |= {
                    source: {file.stored_name: file.sha256 for file in found}
                    for source, found in step.files.items()
                }
                if name in fresh:
                    params = self.project.analyses[name].params
                    entries[own] = {
                        "key": step.key,
                        "data": step.hashes,
                        "seed": getattr(params, "seed", None),
                        "software": software(),
                        "version": params.version,
                    }
                elif origin := self.origin(name):
                    entries[own] = origin
            provenance[finding] = {"format": FORMAT, "analyses": entries, "files": files}
        return provenance

    def origin(self, name: str) -> dict[str, Any]:
        """A stored result's provenance. The first release named a glob's files there; this does not."""
        if name not in self.results or not (origin := self.results[name].origin):
            return {}
        public = self.steps[name].hashes
        data = {
            file if file in public or "://" in file else file_id("", file): sha256
            for file, sha256 in origin["data"].items()
        }
        return origin | {"data": data}

    def without_provenance(self, names: Collection[str]) -> set[str]:
        """Those of `names` whose stored result is current, but whose provenance is not."""
        return {
            name
            for name in names
            if self.records[name].key == self.steps[name].key != self.origin(name).get("key")
        }

    def dropped_claims(self) -> list[str]:
        """Claims that were committed and are still in `build/`, but are now deleted or in a draft."""
        return [name for name in self._gone_claims if self.published.claim(name)]

    def require_claims_kept(self, forget: Collection[str]) -> None:
        gone = {*self._gone_claims, *self._gone_results}
        known = {*gone, *(name.partition("/")[0] for name in gone), *self.files.forgotten}
        for name in set(forget) - known:
            raise InputError("--forget: " + unknown("deleted claim, analysis or file", name, gone))
        for claim in self.dropped_claims():
            finding = claim.partition("/")[0]
            if claim not in forget and finding not in forget:
                kept = self.project.findings.get(finding)
                raise InputError(
                    f"the published claim {claim} would vanish. Put it back and mark it `retracted`, "
                    "or supersede it. If it or its finding is renamed, give the old id in `formerly`. "
                    f"To erase it, run `reaudit run --forget {claim}`",
                    where=kept.source.where("claims")
                    if kept
                    else f"build/{finding}/results.json:1",
                )

    def require_results_kept(self, forget: Collection[str]) -> None:
        """Refuse what looks like a rename and an edit at once, where the data cannot make up for it."""
        for old, record in self._gone_results.items():
            if old in forget or old.partition("/")[0] in forget:
                continue
            for name, step in self.steps.items():
                if (
                    name not in self.results
                    and step.absent
                    and self.records[name].kind == record.kind
                ):
                    analysis = self.project.analyses[name]
                    raise analysis.finding.source.error(
                        f"the results of {old} would be deleted, and {name} cannot be run without "
                        f"its data. If they are one analysis, add `formerly: {old}`; if not, run "
                        f"`reaudit run --forget {old}`",
                        "analyses",
                        analysis.name,
                    )

    def require_unedited(self, recomputed: Collection[str]) -> None:
        """Writing `build/` would put a new seal on an edited result."""
        for name in sorted(self.edited.difference(recomputed)):
            raise InputError(
                f"the result of {name} was edited by hand, and cannot be computed again here. "
                "Restore this file from git, or run where the data is",
                where=f"build/{self.results[name].name.partition('/')[0]}/results.json:1",
            )

    @cached_property
    def _gone_claims(self) -> list[str]:
        stored = Wiki(self.stored.documents)
        return [name for name, heir in heirs(self.project, stored).items() if heir is None]

    @cached_property
    def _gone_results(self) -> dict[str, Record]:
        carried = {result.name for result in self.results.values()}
        stored = Wiki(self.stored.documents)
        names = (name for name, entry in stored.entries("analyses") if entry["key"])
        return {name: stored.record(name) for name in names if name not in carried}

    def _record(self, name: str) -> Record:
        params, step = self.project.analyses[name].params, self.steps[name]
        record = self.results[name].record if name in self.results else None
        disputed = [s for s, files in step.files.items() if any(f.sha256 == UNKNOWN for f in files)]
        problem: str | None
        if record is None or record.key is None:
            problem = (record and record.problem) or f"The analysis {name} has not been run."
            written = params.model_dump(mode="json", by_alias=True)
            record = Record(params.kind, params=without_selected_values(written))
        elif name in self.edited:
            problem = f"The result of {name} was edited by hand in build/, so it cannot be trusted."
        elif disputed:
            problem = (
                f"The analysis {name} may be out of date: build/ has recorded different versions of "
                f"{disputed[0]}, and which is the later cannot be known without the data."
            )
        elif record.key != step.key:
            problem = record.problem or out_of_date(name)
        else:
            problem = None
        return replace(record, problem=problem)


def open_session(root: Path, forget: Collection[str] = ()) -> Session:
    """`forget` may name missing data files, or their globs, to do without."""
    project, stored = read_project(root), read_build(root / "build")
    wiki = Wiki(stored.documents, stored.provenance)
    # During a merge, build/ may hold only one side's version of a finding.
    merging, sides = incoming(root), [wiki]
    with suppress(InputError):
        sides += [read_commit(root, tip) for tip in ("HEAD", *merging) if merging]
    provenances = [provenance for side in sides for provenance in side.provenance.values()]
    recorded = RecordedFiles(root, provenances, ["HEAD", *merging])
    try:
        steps = plan(project, files := Files(root, recorded, forget))
    except InputError:
        # An analysis that was taken out and put back may read files that only the last commit records.
        if not commit_of(root, "HEAD"):
            raise
        last = RecordedFiles(root, list(read_commit(root, "HEAD").provenance.values()))
        steps = plan(project, files := Files(root, {**last, **recorded}, forget))
    results = stored_results(project, files, steps, stored)
    edited = {n for n, r in results.items() if r.record.key and not is_intact(wiki, r.name)}
    generated = {name for side in sides for name in generated_names(side.documents)}
    published = Published(project, stored.documents)
    return Session(project, stored, files, steps, results, edited, generated, published)


def out_of_date(name: str) -> str:
    return f"The analysis {name} is out of date: its data, parameters or method changed since it was run."
