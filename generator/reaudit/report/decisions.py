"""A finding's table of decisions: each choice behind its results, and how it was made."""

from collections.abc import Iterator
from typing import Any

from reaudit.report.wiki import Grid, Wiki, written
from reaudit.results.facts import Fact, covers
from reaudit.results.facts.decisions import Basis, Decision
from reaudit.results.facts.design import Grouped
from reaudit.results.facts.selection import ChosenWithOutcome, LabelDefined, Validated
from reaudit.results.records import Record

_HEADER = ["Analysis", "Decision", "Value", "Basis", "Source or detail"]
_BASES = {
    "fixed": "fixed outside",
    "estimated": "estimated from the data",
    "outcome": "chosen with the outcome",
}
# Parameters that name the question or set the effort. Any other, of any kind, is a decision.
_NO_DECISION = {
    *(
        "data",
        "of",
        "case",
        "control",
        "label",
        "x",
        "y",
        "value",
        "inputs",
        "feature",
        "group",
        "variance",
        "treated",
        "untreated",
        "names",
        "lineage",
    ),
    *("seed", "permutations", "starts", "repeats", "resamples", "splits", "folds", "draws"),
}
_LONGEST = 6


def decisions(wiki: Wiki, finding: str) -> Grid:
    """A decision that several analyses share has one row."""
    makers: dict[tuple[str, ...], list[str]] = {}
    for analysis, _ in wiki.entries("analyses", finding):
        for cells in dict.fromkeys(map(_cells, _decisions(wiki.record(analysis)))):
            makers.setdefault(cells, []).append(analysis.partition("/")[2])
    rows = [[", ".join(names), *cells] for cells, names in makers.items()]
    return Grid(_HEADER, rows, [False] * len(_HEADER), len(rows))


def _decisions(record: Record) -> Iterator[Decision]:
    stated = [
        decision
        for fact in record.lineage.facts
        if not _only_naive(fact, record) and (decision := _of_fact(fact, record))
    ]
    covered = _NO_DECISION.union(*(decision.parameters for decision in stated))
    yield from _filters(record)
    for name, given in sorted(record.params.items()):
        # Where a parameter was left open, a value of the same name says what was used.
        used = record.values.get(name)
        used = given if used is None or isinstance(used, dict) else used
        if name not in covered and used not in (None, [], {}):
            yield _of_parameter(name, given, used)
    yield from stated


def _filters(record: Record) -> Iterator[Decision]:
    for reason, features in record.lineage.filtered.items():
        detail = f"{_counted(len(features), 'feature')} dropped"
        yield Decision(what="Feature filter", value=reason, basis="estimated", detail=detail)
    left_out = record.values.get("left_out")
    for reason, count in left_out.items() if isinstance(left_out, dict) else ():
        if isinstance(count, int) and count:
            detail = f"{_counted(count, 'sample')} dropped"
            yield Decision(what="Sample filter", value=reason, basis="fixed", detail=detail)


def _of_parameter(name: str, given: Any, used: Any) -> Decision:
    if isinstance(given, list) and len(given) > 1 and not isinstance(used, list):
        detail = f"chosen from {_brief(given)}"
        return Decision(what=name, value=_brief(used), basis="estimated", detail=detail)
    return Decision(what=name, value=_brief(used), basis="fixed")


def _of_fact(fact: Fact, record: Record) -> Decision | None:
    match fact:
        case Decision():
            return fact
        case Grouped():
            blind = fact.strata in ("guarded", "outcome_blind")
            return Decision(
                what="Groups",
                value=fact.source,
                basis="estimated",
                detail=f"built from {fact.shared_features:,} of the {fact.tested_features:,} tested "
                f"features{', and refitted without the case effect' * blind}",
                parameters=["within"],
            )
        case ChosenWithOutcome():
            basis: Basis = "fixed" if fact.n_shared == 0 else "outcome"
            return Decision(
                what=fact.what.removeprefix("The ").capitalize(),
                value=f"from {fact.source}",
                basis=basis,
                detail=_overlap(fact.n_shared, fact.n_subjects, "the same subjects"),
                parameters=["chosen_from"],
            )
        case Validated():
            return Decision(
                what="Validation set",
                value=fact.validation,
                basis="fixed",
                detail=f"{fact.n_shared:,} of its {fact.n_subjects:,} subjects are in {fact.discovery}",
                parameters=[k for k, value in record.params.items() if value == fact.validation],
            )
        case LabelDefined():
            detail = f"a function of {fact.inputs}"
            return Decision(what="Label", value=fact.label, basis="estimated", detail=detail)
    return None


def _only_naive(fact: Fact, record: Record) -> bool:
    return bool(fact.about) and all(
        path and covers(record.lineage.naive, path) for path in fact.about
    )


def _cells(decision: Decision) -> tuple[str, ...]:
    details = [decision.detail]
    if decision.source is not None:
        version = f"version {decision.version}" if decision.version else "version not stated"
        overlap = _overlap(decision.n_shared, decision.n_subjects, "overlap not checked")
        details += [f"{decision.source}, {version}", overlap]
    return decision.what, decision.value, _BASES[decision.basis], "; ".join(filter(None, details))


def _overlap(shared: int | None, subjects: int | None, otherwise: str) -> str:
    if shared is None or subjects is None:
        return otherwise
    return f"shares {shared:,} of this cohort's {subjects:,} subjects"


def _brief(value: Any) -> str:
    if isinstance(value, list | dict) and len(value) > _LONGEST:
        return f"{', '.join(map(written, list(value)[:3]))} and {len(value) - 3:,} more"
    return written(value)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
