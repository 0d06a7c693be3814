"""Where a claim's status rests on what its author declared, which the audit cannot check."""

from collections.abc import Iterable, Iterator, Mapping

from reaudit.audit.cells import is_own_work
from reaudit.audit.evidence import Examined
from reaudit.results.facts.design import Restated
from reaudit.results.facts.selection import Reads
from reaudit.results.records import Record

ACCEPTED = "caution accepted"
METHOD = "about the method"
DESCRIPTIVE = "descriptive"
FIXED = "fixed in advance"
LABEL = "label measured apart"
RESTATED = "columns restate the outcome"
LINEAGE = "declared lineage"


def authors_word(examined: Examined) -> list[str]:
    """Short labels, for the claim and for every analysis beneath its evidence."""
    claim, stated = examined.stated.claim, examined.stated
    labels = {
        ACCEPTED: any(f.level == "cautions" and f.rule in claim.accept for f in examined.flags),
        METHOD: claim.about == "method",
        DESCRIPTIVE: claim.mode == "descriptive",
    }
    analyses = _beneath((reading.analysis for reading in stated.evidence), stated.scope.records)
    return sorted(
        {label for label, applies in labels.items() if applies}.union(*map(_declared, analyses))
    )


def _declared(record: Record) -> Iterator[str]:
    params = record.params
    priors = params.get("priors") or {} if not is_own_work(record) else {}
    if any(one.get("chosen_from") == "external" for one in (params, *priors.values())):
        yield FIXED
    if params.get("label_from") == ["external"]:
        yield LABEL
    if params.get("lineage"):
        yield LINEAGE
    if any(isinstance(fact, Restated) for fact in record.lineage.facts):
        yield RESTATED


def _beneath(analyses: Iterable[str], records: Mapping[str, Record]) -> Iterator[Record]:
    seen, waiting = set(), set(analyses)
    while waiting:
        if (name := waiting.pop()) in records and name not in seen:
            seen.add(name)
            yield (record := records[name])
            waiting.update(f.source for f in record.lineage.facts if isinstance(f, Reads))
            waiting.update(spec["of"] for spec in record.params.get("filters", {}).values())
            waiting.add(record.params.get("of", ""))
