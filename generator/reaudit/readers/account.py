"""The account of a read: how the files were understood, and all that was set aside."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from reaudit.errors import listed, note
from reaudit.readers.lineages import Lineage

_MOST_CHARACTERS = 200


class _Reason(NamedTuple):
    noun: str
    why: str
    may_be_ids: bool


@dataclass
class Account:
    """What the readers report while one dataset's files are read."""

    understood: dict[str, dict[str, None]] = field(default_factory=dict)
    aside: dict[_Reason, dict[str, None]] = field(default_factory=dict)
    taxa: dict[str, dict[str, str]] = field(default_factory=dict)

    def sentences(self, shape: str, *, with_ids: bool) -> list[str]:
        """The shape first, then a sentence for each reason that something was set aside."""
        ways = [f"{aspect}: {', '.join(found)}" for aspect, found in self.understood.items()]
        lines = [f"Read {shape}" + (f" ({'; '.join(ways)})." if ways else ".")]
        for reason, names in self.aside.items():
            fitting = sum(total < _MOST_CHARACTERS for total in accumulate(map(len, names)))
            shown = (
                f": {listed(names, max(fitting, 2))}" if with_ids or not reason.may_be_ids else ""
            )
            plural = "s" if len(names) > 1 else ""
            lines.append(f"Set aside {len(names):,} {reason.noun}{plural} {reason.why}{shown}.")
        return lines


_current: ContextVar[Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting() -> Iterator[Account]:
    token = _current.set(account := Account())
    try:
        yield account
    finally:
        _current.reset(token)


def understood(aspect: str, way: str) -> None:
    """Report the format, the orientation or the rank that a file was read with."""
    if way and (account := _current.get()):
        account.understood.setdefault(aspect, {})[way] = None


def classified(features: Iterable[str], lineages: Iterable[Lineage]) -> None:
    """Report each feature's taxon at every rank that its lineage names."""
    if account := _current.get():
        for feature, steps in zip(features, lineages, strict=True):
            if named := {step.rank: str(step) for step in steps if step.rank and step.named}:
                account.taxa[feature] = named


def set_aside(names: Iterable[object], noun: str, why: str, *, may_be_ids: bool = False) -> None:
    """Report rows or columns that are not in the table. Names that may be ids are not published."""
    if not (found := dict.fromkeys(map(str, names))):
        return
    if account := _current.get():
        account.aside.setdefault(_Reason(noun, why, may_be_ids), {}).update(found)
    else:
        note(f"set aside {listed(found)} {why}")
