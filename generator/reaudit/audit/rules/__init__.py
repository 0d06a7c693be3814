"""The audit's rules. Each judges a recorded fact, or a claim, and returns a message or None.

A message says what was found, and then the repair. Each module here holds one family.
"""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from reaudit.findings.expressions import Evaluation, Scope
from reaudit.findings.lookups import Reading
from reaudit.findings.schema import Claim
from reaudit.results.facts.design import Grouped
from reaudit.results.records import Flag, Level, Record

Judged = TypeVar("Judged")


@dataclass(frozen=True)
class Stated:
    """A claim as rules see it. `flags` are those on the values in its `evidence`."""

    claim: Claim
    scope: Scope
    criterion: Evaluation | None
    evidence: dict[Reading, Any]
    flags: list[Flag]

    @property
    def holds(self) -> bool:
        return self.criterion is not None and self.criterion.value is True


@dataclass(frozen=True)
class Rule:
    name: str
    level: Level
    judges: type
    check: Callable[[Any], str | None]


RULES: list[Rule] = []


def rule(
    name: str, level: Level, judges: type[Judged]
) -> Callable[[Callable[[Judged], str | None]], Callable[[Judged], str | None]]:
    """Register a function as a rule on one type of fact, or on `Stated` claims."""

    def register(check: Callable[[Judged], str | None]) -> Callable[[Judged], str | None]:
        RULES.append(Rule(name, level, judges, check))
        return check

    return register


def record_flags(record: Record) -> list[Flag]:
    return [
        flag for fact in record.lineage.facts if not fact.on for flag in _flags(fact, fact.about)
    ]


def project_flags(records: Mapping[str, Record], drafts: Collection[str]) -> dict[str, list[Flag]]:
    """Each analysis's flags, with those that checks raise on it. A draft flags only drafts."""
    flags = {name: record_flags(record) for name, record in records.items()}
    for name, record in records.items():
        for fact in record.lineage.facts if not record.problem else ():
            if fact.on in flags and (name not in drafts or fact.on in drafts):
                flags[fact.on] += [f for f in _flags(fact, fact.about) if f not in flags[fact.on]]
    for name, record in records.items():
        # A test inside unstable groups is unstable in those groups.
        for fact in record.lineage.facts:
            if isinstance(fact, Grouped) and list(fact.about[0][:1]) != ["naive"]:
                for flag in flags.get(fact.source, ()):
                    if flag.rule == "unstable":
                        group = flag.about[0][-1]
                        about = [
                            (*path, group) if tuple(path) == ("features",) else path
                            for path in fact.about
                        ]
                        flags[name].append(replace(flag, about=about))
    return flags


def claim_flags(stated: Stated) -> list[Flag]:
    return _flags(stated, ())


def _flags(judged: object, about: Any) -> list[Flag]:
    found = ((rule, rule.check(judged)) for rule in RULES if isinstance(judged, rule.judges))
    return [Flag(rule.name, rule.level, message, about) for rule, message in found if message]


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
