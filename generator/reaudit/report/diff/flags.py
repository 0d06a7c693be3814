"""Which analyses raised or lifted the flags on a claim that does not itself read them."""

from collections.abc import Iterable, Iterator
from typing import Any

from reaudit.audit.rules import RULES
from reaudit.report.diff.causes import Entry, Side, analysis_causes
from reaudit.report.diff.changes import Cause
from reaudit.report.markdown import few
from reaudit.results.facts import covers


def flag_causes(
    before: Entry, after: Entry, old: Side, new: Side, findings: Iterable[str]
) -> Iterator[Cause]:
    """A check, such as `stability`, states facts about another analysis, and rules judge those."""
    was, now = _rules(before), _rules(after)
    if was == now:
        return
    for finding in findings:
        for own in new.section(finding, "analyses") | old.section(finding, "analyses"):
            name = f"{finding}/{own}"
            stated = _facts_on(before, old, name), _facts_on(after, new, name)
            if stated[0] == stated[1]:
                continue
            lifted, raised = _judging(stated[0], was - now), _judging(stated[1], now - was)
            if not (lifted or raised):
                continue
            exists = [side.entry("analyses", name) is not None for side in (old, new)]
            how = "changed" if all(exists) else "was added" if exists[1] else "was removed"
            yield Cause("analysis", f"{name} {how}, which {_worded(lifted, raised)}")
            if all(exists):
                yield from analysis_causes(name, old, new)


def unknown_cause(before: Entry, after: Entry) -> Cause:
    was, now = _rules(before), _rules(after)
    effect = f"the audit {_worded(was - now, now - was)}, but " if was != now else ""
    return Cause("unknown", f"{effect}no change to the claim or its analyses explains it")


def _rules(claim: Entry) -> set[str]:
    return {flag["rule"] for flag in claim["flags"]}


def _facts_on(claim: Entry, side: Side, check: str) -> list[dict[str, Any]]:
    """What a check states about the values that a claim reads, or about what those build on."""
    entry = side.entry("analyses", check)
    facts = entry["lineage"]["facts"] if entry and not entry["problem"] else ()
    if not (facts := [fact for fact in facts if fact.get("on")]):
        return []
    beneath = _beneath({read["analysis"] for read in claim["evidence"]}, side)
    return [
        fact
        for fact in facts
        if fact["on"] in beneath
        or any(
            read["analysis"] == fact["on"] and covers(fact["about"], read["path"])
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


def _judging(facts: list[dict[str, Any]], rules: set[str]) -> set[str]:
    """Those of `rules` that judge one of these facts."""
    sorts = {fact["fact"] for fact in facts}
    return {rule.name for rule in RULES if rule.judges.__name__ in sorts} & rules


def _worded(lifted: set[str], raised: set[str]) -> str:
    changes = {"lifted": lifted, "raised": raised}
    return " and ".join(
        f"{verb} the flag{'s' * (len(rules) > 1)} {few(sorted(rules))}"
        for verb, rules in changes.items()
        if rules
    )
