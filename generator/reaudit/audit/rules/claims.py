"""Rules on what a claim reads and says."""

import re

from reaudit.audit.rules import Stated, rule
from reaudit.findings.lookups import Reading
from reaudit.results.facts import covers

_NUMBER = r"\d*\.?\d+(?:e-?\d+)?"
_STATISTIC = re.compile(
    rf"(?<!\w)(?:p|q|r|ρ|rho|U|FDR|AUC|ARI|Jaccard|effect)\s*(?:=|<|>|≤|≥|of)\s*[-−+]?({_NUMBER})"
    rf"|(?<![\w.])({_NUMBER})(?:\s?%(?! (?:CI|interval|confidence))|-fold)",
    re.IGNORECASE,
)


def is_naive(stated: Stated, reading: Reading) -> bool:
    return bool(reading.path) and covers(
        stated.scope.records[reading.analysis].lineage.naive, reading.path
    )


@rule("naive-evidence", "blocks", Stated)
def naive_evidence(stated: Stated) -> str | None:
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
    return (
        f"The claim reads {naive[0].name}, which only shows what common practice would have given"
        + (f", and breaks {', '.join(broken)}" if broken else "")
        + ". Read the value outside `naive`; or, if the claim is about the method, say `about: method`."
    )


@rule("no-null", "cautions", Stated)
def no_null(stated: Stated) -> str | None:
    read = stated.criterion.evidence if stated.criterion else {}
    tags = {r: stated.scope.records[r.analysis].lineage.tag(r.path) for r in read}
    anchored = {r.analysis for r, tag in tags.items() if tag in ("chance", "p")}
    for reading in (r for r, tag in tags.items() if tag == "score" and r.analysis not in anchored):
        return (
            f"The criterion judges {reading.name} with no chance level, and what counts as high "
            "depends on the data. Compare it with the chance level or the p-value beside it."
        )
    return None


@rule("typed-number", "note", Stated)
def typed_number(stated: Stated) -> str | None:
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
            return f'"{match[0]}" is typed, so a rerun will not change it. Cite the result in {{{{ }}}}.'
    return None
