"""Why an analysis or a claim differs between two builds."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from reaudit.errors import InputError
from reaudit.findings.expressions import Scope
from reaudit.report.diff.changes import Cause
from reaudit.report.markdown import few, one_line
from reaudit.report.wiki import Wiki, written
from reaudit.results.records import Lineage, Record
from reaudit.results.seal import is_edited

Entry = dict[str, Any]
_LINEAGE = {f.name for f in fields(Lineage)} - {"facts"}


@dataclass(frozen=True)
class Side:
    """One of the two builds. Without `drafts`, a draft counts as absent."""

    wiki: Wiki
    drafts: bool
    _records: dict[str, Record] = field(default_factory=dict)

    def section(self, finding: str, section: str) -> dict[str, Entry]:
        document = self.wiki.documents.get(finding)
        hidden = document is None or (document["finding"]["draft"] and not self.drafts)
        return {} if document is None or hidden else document[section]

    def entry(self, section: str, name: str) -> Entry | None:
        finding, _, own = name.partition("/")
        return self.section(finding, section).get(own)

    def record(self, name: str) -> Record:
        """A record without its facts, which another release may have written in another form."""
        if name not in self._records:
            entry = self.wiki.entry("analyses", name)
            lineage = {key: value for key, value in entry["lineage"].items() if key in _LINEAGE}
            self._records[name] = Record.from_plain(entry | {"lineage": lineage | {"facts": []}})
        return self._records[name]


def analysis_causes(name: str, old: Side, new: Side) -> list[Cause]:
    """Both sides must have the analysis."""
    before, after = old.record(name), new.record(name)
    if is_edited(new.wiki.entry("analyses", name)):
        return [Cause("author", f"the stored result of {name} was edited by hand")]
    if after.problem and after.problem != before.problem:
        return [Cause("analysis", after.problem)]
    if before.key is None:
        return [Cause("analysis", f"{name} has now been run")] if after.key else []
    if before.key == after.key and before.values == after.values:
        if _facts(name, old) != _facts(name, new):
            return [Cause("analysis", f"{name} now states other facts about how it was made")]
        return (
            [Cause("analysis", f"{name} is current again")]
            if before.problem and not after.problem
            else []
        )
    causes = list(_files(name, old.wiki, new.wiki))
    for other in (name, *new.wiki.upstream(name)):
        if old.entry("analyses", other):
            causes += _settings(other, old, new)
    if before.key != after.key:
        causes += _methods(name, old, new, is_unexplained=not causes)
    versions = [side.wiki.origin(name)["software"] for side in (old, new)]
    if upgraded := _edits(*versions):
        causes.append(Cause("software", "; ".join(upgraded)))
    if not causes and before.values == after.values:
        return []
    unexplained = f"{name} changed, with the same data, parameters and library versions"
    return list(dict.fromkeys(causes)) or [Cause("unknown", unexplained)]


def _methods(name: str, old: Side, new: Side, *, is_unexplained: bool) -> Iterator[Cause]:
    """The first release recorded no kind's version. But that is all else that a key covers."""
    rekeyed = [
        other
        for other in (name, *new.wiki.upstream(name))
        if old.entry("analyses", other) and old.record(other).key != new.record(other).key
    ]
    for other in rekeyed:
        was, now = (side.wiki.origin(other).get("version") for side in (old, new))
        method = f"the method of {new.record(other).kind}"
        if was and now and was != now:
            yield Cause("software", f"{method}: version {was} → {now}")
        elif not was and is_unexplained and set(new.wiki.upstream(other)).isdisjoint(rekeyed):
            yield Cause("software", f"{method} changed")


def _facts(name: str, side: Side) -> list[Entry]:
    return side.wiki.entry("analyses", name)["lineage"]["facts"]


def claim_causes(name: str, before: Entry, after: Entry, old: Side, new: Side) -> list[Cause]:
    causes = list(_marks(before, after))
    if criterion_of(before) != criterion_of(after):
        causes.append(Cause("criterion", f"{criterion_of(before)} → {criterion_of(after)}"))
    read = [{e["analysis"] for e in claim["evidence"]} for claim in (before, after)]
    if before["criterion"] == after["criterion"] and read[1] - read[0]:
        causes.append(Cause("author", f"it now reads {few(sorted(read[1] - read[0]))}"))
    for other in after["depends_on"]:
        was, now = old.entry("claims", other), new.entry("claims", other)
        if was and now and (was["status"], was["verdict"]) != (now["status"], now["verdict"]):
            key = "status" if was["status"] != now["status"] else "verdict"
            causes.append(Cause("upstream claim", f"{other}: {was[key]} → {now[key]}"))
    objections = [
        {r for r in c["reasons"] if r.startswith("The critical objection")} for c in (before, after)
    ]
    causes += [Cause("objection", reason) for reason in sorted(objections[1] - objections[0])]
    if objections[0] - objections[1] and after["verdict"] in ("supported", "provisional"):
        causes.append(Cause("objection", "a critical objection no longer stands against it"))
    # New results are no cause of a status that changed while its own evidence says what it did.
    own = [(_holds(c), {flag["rule"] for flag in c["flags"]}) for c in (before, after)]
    if not causes or own[0] != own[1] or before["status"] == after["status"]:
        for analysis in sorted(read[1]):
            if old.entry("analyses", analysis):
                causes += analysis_causes(analysis, old, new)
    return list(dict.fromkeys(causes))


def criterion_of(claim: Entry) -> str | None:
    """A criterion with the names that it may use, since a threshold can hide in those."""
    if claim["criterion"] is None:
        return None
    names = {**claim["let"], **claim["constants"]}
    # A retracted `for_each` item keeps its constant as a quoted `let`.
    where = ", ".join(f"{k} = {one_line(code).strip(chr(34))}" for k, code in sorted(names.items()))
    return one_line(claim["criterion"]) + (f" (where {where})" if where else "")


def flipped_by_edit(name: str, before: Entry, after: Entry, new: Side) -> bool:
    """Whether the criterion was edited, and the earlier one would have given another answer."""
    was, now = _holds(before), _holds(after)
    if criterion_of(before) == criterion_of(after) or now is None:
        return False
    finding = name.partition("/")[0]
    names = {own: f"{finding}/{own}" for own in new.section(finding, "analyses")}
    names |= new.wiki.documents[finding]["finding"].get("uses", {})
    records = {analysis: new.record(analysis) for analysis in names.values()}
    try:
        scope = Scope(records, names, before["let"], before["constants"])
        unedited = scope.evaluate(before["criterion"]).value if before["criterion"] else None
    except InputError:
        unedited = None
    unedited = unedited if isinstance(unedited, bool) else was
    return unedited is not None and unedited != now


def wording_of(claim: Entry) -> list[str]:
    """What the author typed, without the values."""
    return [one_line(part) for part in claim["parts"] if isinstance(part, str)]


def _holds(claim: Entry) -> bool | None:
    return (
        None
        if claim["verdict"] in ("unverified", "reported")
        else claim["verdict"] != "unsupported"
    )


def _marks(before: Entry, after: Entry) -> Iterator[Cause]:
    """What the author changed, other than the criterion."""
    if before["retracted"] != after["retracted"]:
        reason = after["retracted"] and f"retracted: {after['retracted']['reason']}"
        yield Cause("author", reason or "the retraction was removed")
    elif wording_of(before) != wording_of(after):
        yield Cause("author", "the text was edited")
    if before["superseded_by"] != after["superseded_by"]:
        successors = few(after["superseded_by"])
        yield Cause(
            "author", f"superseded by {successors}" if successors else "no longer superseded"
        )
    declared = [
        {key: claim[key] for key in ("depends_on", "mode", "expect", "about", "source")}
        | {"accept": sorted({flag["rule"] for flag in claim["flags"] if "accepted" in flag})}
        for claim in (before, after)
    ]
    # A caution that no longer fires takes its acceptance with it, which is no edit.
    if set(declared[0]["accept"]) - {flag["rule"] for flag in after["flags"]}:
        declared[0]["accept"] = declared[1]["accept"]
    yield from (Cause("author", edit) for edit in _edits(*declared))


def _files(name: str, old: Wiki, new: Wiki) -> Iterator[Cause]:
    """Files go by the path or glob that was written, since a file's own name may be a sample's."""
    before, after = old.origin(name)["data"], new.origin(name)["data"]
    finding = name.partition("/")[0]
    sources = {
        file: "/".join(source.split("/")[-2:]) if "://" in source else source
        for wiki in (old, new)
        for source, files in wiki.provenance.get(finding, {}).get("files", {}).items()
        for file in files
    }
    was, now = set(before.values()), set(after.values())
    groups = {
        "changed": [n for n in after if n in before and before[n] != after[n]],
        "added": [n for n in after if n not in before and after[n] not in was],
        "removed": [n for n in before if n not in after and before[n] not in now],
    }
    for verb, files in groups.items():
        counts = Counter(sources.get(file, "a file") for file in files)
        for code in (False, True):
            own = [
                f"{source} ({count:,} file{'s' * (count > 1)})" if "*" in source else source
                for source, count in sorted(counts.items())
                if source.endswith(".py") == code
            ]
            if own:
                yield Cause("software" if code else "data", f"{verb} {few(own, 3)}")


def _settings(name: str, old: Side, new: Side) -> Iterator[Cause]:
    before, after = old.record(name), new.record(name)
    if before.key == after.key:
        return
    # A parameter that only one release has is at its default, or the key would say otherwise.
    shared = before.params.keys() & after.params.keys() if before.kind == after.kind else set()
    sides = ({"kind": r.kind} | {k: r.params[k] for k in shared} for r in (before, after))
    if edits := _edits(*sides):
        yield Cause("parameters", f"{name}: {'; '.join(edits)}")
    finding = name.partition("/")[0]
    was, now = old.section(finding, "datasets"), new.section(finding, "datasets")
    datasets = [dataset for dataset in after.lineage.datasets if dataset in now]
    for dataset in datasets:
        datasets += [other for other in now[dataset].get("needs", ()) if other not in datasets]
        definitions = {side.get(dataset, {}).get("definition") for side in (was, now)}
        if len(definitions - {None}) > 1:
            yield Cause("data", f"the definition of {dataset} in datasets.yml changed")


def _edits(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return "none" if value in (None, [], {}) else written(value)

    return [
        f"{key} {shown(before[key])} → {shown(after[key])}"
        for key in sorted(before.keys() & after.keys())
        if before[key] != after[key]
    ]
