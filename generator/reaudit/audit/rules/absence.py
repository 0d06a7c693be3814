"""The rule `absence-of-evidence`, which does not depend on how a criterion is spelled.

It asks what a better powered study could have shown: every test that was read as "nothing found"
is made to find something, upwards and then downwards. A criterion that then fails held only
because the evidence was weak.
"""

from collections.abc import Collection
from typing import Any

from reaudit.audit.rules import Fault, Stated, rule
from reaudit.findings.lookups import Reading, Substitute
from reaudit.results.records import Record

_MANY = 10**9
_USUAL_ALPHA = 0.05


@rule("absence-of-evidence", "blocks", Stated)
def absence_of_evidence(stated: Stated) -> Fault | None:
    if stated.criterion is None or not stated.holds:
        return None

    def holds(substitute: Substitute) -> bool:
        return stated.scope.evaluate(stated.claim.holds_if or "", substitute).value is True

    records = stated.scope.records
    tags = {r: records[r.analysis].lineage.tag(r.path) for r in stated.criterion.evidence}
    tests = [reading for reading, tag in tags.items() if tag not in (None, "score", "chance")]
    # `n == 12` and `0.01 < p < 0.05` fail in a stronger study too, but do not rest on a weak one.
    suspects = [
        reading
        for reading in tests
        if tags[reading] not in ("p", "discoveries")
        or _found_nothing(tags[reading], stated.criterion.evidence[reading])
        or holds(_weaker(reading))
    ]
    # `a.n_significant < b.n_significant` survives when both studies grow.
    worlds = [(_stronger(suspects, up), _stronger(tests, up)) for up in (True, False)]
    if not suspects or all(holds(some) or holds(every) for some, every in worlds):
        return None
    culprit = next(
        (r for r in suspects if not all(holds(_stronger([r], up)) for up in (True, False))),
        suspects[0],
    )
    return Fault(
        "The claim rests on a result that is not significant, which a weak study gives too.",
        'To show that an effect is small, set `equivalence` and test `call == "equivalent"`, '
        f"or bound both ends of the interval, in place of {culprit.name}. To report a "
        "hypothesis that was not borne out, state it and add `expect: unsupported`.",
    )


def _found_nothing(tag: str | None, value: Any) -> bool:
    cells = [cell for cell in (value if isinstance(value, list) else [value]) if cell is not None]
    return all(cell >= _USUAL_ALPHA if tag == "p" else cell == 0 for cell in cells)


def _weaker(target: Reading) -> Substitute:
    def substitute(reading: Reading, record: Record, row: dict[str, Any]) -> Any:
        value = row[reading.path[-1]]
        if reading != target or value is None:
            return value
        return 1.0 if record.lineage.tag(reading.path) == "p" else 0

    return substitute


def _stronger(targets: Collection[Reading], up: bool) -> Substitute:
    def substitute(reading: Reading, record: Record, row: dict[str, Any]) -> Any:
        name = reading.path[-1]
        value, tag = row[name], record.lineage.tag(reading.path)
        if reading not in targets or value is None:
            return value
        if tag == "p":
            return value * 1e-100
        if tag == "discoveries":
            return value + _MANY
        if tag == "call":
            return ("up" if up else "down") if value == "undecided" else value
        low, high = row.get(name.replace("high", "low")), row.get(name.replace("low", "high"))
        if low is None or high is None or not low <= record.lineage.null <= high:
            return value
        return high if up else low

    return substitute
