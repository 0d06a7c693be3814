"""The audit's rules. Each judges a recorded fact, or a claim, and returns a message or None.

A message says what was found, and then the repair. Each module here holds one family.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from reaudit.findings.expressions import Evaluation, Scope
from reaudit.findings.lookups import Reading
from reaudit.findings.schema import Claim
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
    return [flag for fact in record.lineage.facts for flag in _flags(fact, fact.about)]


def claim_flags(stated: Stated) -> list[Flag]:
    return _flags(stated, ())


def _flags(judged: object, about: Any) -> list[Flag]:
    found = ((rule, rule.check(judged)) for rule in RULES if isinstance(judged, rule.judges))
    return [Flag(rule.name, rule.level, message, about) for rule, message in found if message]


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
