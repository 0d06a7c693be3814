"""Which analyses raised or lifted the flags on a claim."""

from collections.abc import Iterable, Iterator
from typing import Any

from reaudit.audit.rules import RULES
from reaudit.report.diff.causes import Entry, Side, analysis_causes
from reaudit.report.diff.changes import Cause
from reaudit.report.markdown import few
from reaudit.results.facts import covers

# Rules that read a check's values, where the others judge its facts.
_RULES_BY_CHECK = {"sensitivity": ["fragile"], "calibration": ["uncalibrated"]}


def flag_causes(
    before: Entry, after: Entry, old: Side, new: Side, findings: Iterable[str]
) -> Iterator[Cause]:
    """A check, such as `stability`, states facts about another analysis, and rules judge those."""
    was, now = _rules(before), _rules(after)
    if was == now:
        return
    for name in _analyses(old, new, findings):
        lifted, raised = _due_to(name, before, old), _due_to(name, after, new)
        lifted, raised = lifted & (was - now), raised & (now - was)
        if (lifted or raised) and _differs(name, old, new):
            exists = [side.entry("analyses", name) is not None for side in (old, new)]
            how = "changed" if all(exists) else "was added" if exists[1] else "was removed"
            yield Cause("analysis", f"{name} {how}, which {_worded(lifted, raised)}")
            if all(exists):
                yield from analysis_causes(name, old, new)


def unknown_cause(
    before: Entry, after: Entry, old: Side, new: Side, findings: Iterable[str]
) -> Cause:
    was, now = _rules(before), _rules(after)
    effect = f"the audit {_worded(was - now, now - was)}, but " if was != now else ""
    others = [name for name in _analyses(old, new, findings) if _differs(name, old, new)]
    also = f"; other analyses changed too: {few(others, 3)}" if others and effect else ""
    return Cause("unknown", f"{effect}no change to the claim or its analyses explains it{also}")


def _analyses(old: Side, new: Side, findings: Iterable[str]) -> Iterator[str]:
    for finding in findings:
        for own in new.section(finding, "analyses") | old.section(finding, "analyses"):
            yield f"{finding}/{own}"


def _differs(name: str, old: Side, new: Side) -> bool:
    before, after = old.entry("analyses", name), new.entry("analyses", name)
    parts = ("problem", "lineage", "values")
    return not before or not after or any(before[part] != after[part] for part in parts)


def _due_to(name: str, claim: Entry, side: Side) -> set[str]:
    """The rules that may flag a claim because of what one analysis found."""
    if (entry := side.entry("analyses", name)) is None:
        return set()
    is_check = entry["params"].get("of") in {read["analysis"] for read in claim["evidence"]}
    sorts = {fact["fact"] for fact in _facts_on(claim, side, name)}
    rules = {rule.name for rule in RULES if rule.judges.__name__ in sorts}
    return rules.union(_RULES_BY_CHECK.get(entry["kind"], ()) if is_check else ())


def _rules(claim: Entry) -> set[str]:
    return {flag["rule"] for flag in claim["flags"]}


def _facts_on(claim: Entry, side: Side, check: str) -> list[dict[str, Any]]:
    """What an analysis states about the values that a claim reads, or what those build on."""
    entry = side.entry("analyses", check)
    facts = entry["lineage"]["facts"] if entry and not entry["problem"] else ()
    beneath = _beneath({read["analysis"] for read in claim["evidence"]}, side)
    return [
        fact
        for fact in facts
        if (subject := fact.get("on") or check) in beneath
        or any(
            read["analysis"] == subject and covers(fact["about"], read["path"])
            for read in claim["evidence"]
        )
    ]


def _beneath(analyses: Iterable[str], side: Side) -> set[str]:
    """The analyses that these inherit flags from, directly or through others."""
    found: set[str] = set()
    waiting = list(analyses)
    while waiting:
        if entry := side.entry("analyses", waiting.pop()):
            sources = {fact["source"] for fact in entry["lineage"]["facts"] if fact.get("source")}
            waiting += sources - found
            found |= sources
    return found


def _worded(lifted: set[str], raised: set[str]) -> str:
    changes = {"lifted": lifted, "raised": raised}
    return " and ".join(
        f"{verb} the flag{'s' * (len(rules) > 1)} {few(sorted(rules))}"
        for verb, rules in changes.items()
        if rules
    )
