"""What the reruns of an analysis, by `calibration` and `sensitivity`, say of a claim that reads it."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from reaudit.errors import InputError
from reaudit.findings.expressions import parse
from reaudit.findings.lookups import Reading
from reaudit.results.facts import covers
from reaudit.results.facts.reliability import Calibrated
from reaudit.results.records import Record
from reaudit.results.rounding import plain

if TYPE_CHECKING:
    from reaudit.audit.rules import Stated


def checks_of(stated: Stated, kind: str) -> Iterator[tuple[str, Record]]:
    """The analyses of this kind whose `of` the criterion reads. A draft speaks only of drafts."""
    read = {reading.analysis for reading in stated.criterion.evidence} if stated.criterion else ()
    drafts = stated.catalogue.drafts if stated.catalogue else ()
    for name, record in stated.scope.records.items():
        of = record.params.get("of") if record.kind == kind else None
        if of in read and (name not in drafts or of in drafts):
            yield name, record


def error_rate_measured(stated: Stated) -> bool:
    """Whether every test that the criterion reads was measured to keep its rate, and none not to."""
    facts = [
        fact
        for _, record in checks_of(stated, "calibration")
        for fact in record.lineage.facts
        if isinstance(fact, Calibrated) and not record.problem
    ]

    def measured(reading: Reading) -> bool:
        own = [f for f in facts if f.on == reading.analysis and covers(f.about, reading.path)]
        # Another table may come from another test, which was not scored.
        table = next(
            (t for t in reading.path[:1] if t in stated.scope.records[reading.analysis].tables),
            None,
        )
        return all(f.fdr <= 2 * f.alpha for f in own) and any(
            f.high is not None
            and f.high < 2 * f.alpha
            and (None in (table, f.table) or table == f.table)
            for f in own
        )

    trial = stated.evaluated if facts else None
    if trial is None:
        return False
    tests = [reading for reading in trial.readings if not trial.catalogue.is_size(reading)]
    return bool(tests) and all(map(measured, tests))


def in_variants(stated: Stated) -> list[dict[str, Any]]:
    """Per `sensitivity` analysis: whether the criterion `holds` in each variant, or None where it
    cannot be evaluated; and the `values` there of the first number that it compares.
    """
    found = []
    for name, record in checks_of(stated, "sensitivity"):
        of = record.params["of"]
        if record.problem or stated.evaluated is None:
            continue
        shown = _compared(stated, of)
        stored = record.figures.get("variants", {})
        tried = [
            _on_variant(stated, of, stored.get(row["variant"]), shown)
            for row in record.rows("variants")
        ]
        holds = [verdict for verdict, _ in tried]
        found.append(
            {
                "analysis": name,
                "n_holds": holds.count(True),
                "n_variants": len(holds),
                "holds": holds,
                "reading": shown and ast.unparse(shown),
                "values": [value for _, value in tried],
            }
        )
    return found


def holds_in(tried: Mapping[str, Any]) -> str:
    """One entry of `in_variants`, in words."""
    untested = tried["holds"].count(None)
    rest = f", and could not be tested in {untested}" if untested else ""
    return (
        f"It holds in {tried['n_holds']} of {tried['n_variants']} variants of the analysis{rest}."
    )


def _compared(stated: Stated, of: str) -> ast.expr | None:
    """The first number from this analysis that the criterion compares with something."""
    nodes = ast.walk(parse(stated.claim.holds_if or ""))
    for side in (s for n in nodes if isinstance(n, ast.Compare) for s in (n.left, *n.comparators)):
        result = stated.scope.evaluate(side)
        if type(result.value) in (int, float) and any(r.analysis == of for r in result.evidence):
            return side
    return None


def _on_variant(
    stated: Stated, of: str, variant: dict[str, Any] | None, shown: ast.expr | None
) -> tuple[bool | None, float | None]:
    if variant is None:
        return None, None
    records = stated.scope.records
    record = replace(records[of], values=variant["values"], tables=variant["tables"])
    scope = replace(stated.scope, records={**records, of: record})
    try:
        holds = scope.evaluate(stated.claim.holds_if or "").value
        value = shown and scope.evaluate(shown).value
    except InputError:
        # The variant has no such feature or group.
        return None, None
    return holds if type(holds) is bool else None, plain(value) if type(value) in (
        int,
        float,
    ) else None
