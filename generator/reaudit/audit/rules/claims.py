"""Rules on what a claim reads and says."""

import re
from collections.abc import Mapping

from reaudit.audit.rules import Fault, Stated, rule
from reaudit.findings.lookups import Reading
from reaudit.results.facts import ValuePath, covers
from reaudit.results.facts.selection import Reads
from reaudit.results.records import Record

_NUMBER = r"\d*\.?\d+(?:e-?\d+)?"
_STATISTIC = re.compile(
    rf"(?<!\w)(?:p|q|r|ρ|rho|U|FDR|AUC|ARI|Jaccard|effect)\s*(?:=|<|>|≤|≥|of)\s*[-−+]?({_NUMBER})"
    rf"|(?<![\w.])({_NUMBER})(?:\s?%(?! (?:CI|interval|confidence))|-fold)",
    re.IGNORECASE,
)


def is_naive(stated: Stated, reading: Reading) -> bool:
    return _naive(stated.scope.records, reading.analysis, reading.path)


def _naive(records: Mapping[str, Record], analysis: str, path: ValuePath) -> bool:
    record = records[analysis]
    sources = (
        fact
        for fact in record.lineage.facts
        if isinstance(fact, Reads) and not record.problem and covers(fact.about, path)
    )
    return (bool(path) and covers(record.lineage.naive, path)) or any(
        _naive(records, fact.source, read) for fact in sources for read in fact.paths
    )


@rule("naive-evidence", "blocks", Stated)
def naive_evidence(stated: Stated) -> Fault | None:
    naive = [reading for reading in stated.evidence if is_naive(stated, reading)]
    if not naive or stated.claim.about == "method":
        return None
    broken = sorted(
        {
            f.rule
            for f in stated.flags
            if f.level == "blocks" and any(covers(f.about, r.path) for r in naive)
        }
    )
    breaks = f", which breaks {', '.join(broken)}" if broken else ""
    return Fault(
        "The claim rests on what common practice would have given, not on the sound analysis.",
        f"In place of {naive[0].name}{breaks}, read a value outside `naive`; or, if the claim "
        "is about the method, say `about: method`.",
    )


@rule("no-null", "cautions", Stated)
def no_null(stated: Stated) -> Fault | None:
    read = stated.criterion.evidence if stated.criterion else {}
    tags = {r: stated.scope.records[r.analysis].lineage.tag(r.path) for r in read}
    anchored = {r.analysis for r, tag in tags.items() if tag in ("chance", "p", "low", "high")}
    for reading in (r for r, tag in tags.items() if tag == "score" and r.analysis not in anchored):
        return Fault(
            "A score is judged with no chance level, and what counts as high depends on the data.",
            f"Compare {reading.name} with its chance level, or test the interval or the "
            "p-value beside it.",
        )
    return None


@rule("typed-number", "note", Stated)
def typed_number(stated: Stated) -> Fault | None:
    if stated.criterion is None or stated.claim.retracted or stated.claim.source:
        return None
    thresholds = {float(number) for number in re.findall(_NUMBER, stated.claim.holds_if or "")}
    thresholds |= {
        record.params.get("alpha", 0.05)
        for record in (stated.scope.records[r.analysis] for r in stated.evidence)
    }
    for match in _STATISTIC.finditer(
        re.sub(r"\{\{.*?\}\}", "…", stated.claim.text, flags=re.DOTALL)
    ):
        number = float(match[1] or match[2])
        if thresholds.isdisjoint((number, number / 100)):
            return Fault(
                f'"{match[0]}" is typed, so a rerun will not change it.',
                "Cite the result in {{ }}.",
            )
    return None
