"""Facts: what an analysis records, free of ids, about how some of its values were made.

A kind states facts, and the audit's rules judge them. Each module here holds one family.
"""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

ValuePath = Sequence[str]
_TYPES: dict[str, type["Fact"]] = {}


@dataclass(frozen=True, kw_only=True)
class Fact:
    """`about` lists the values concerned, as path prefixes; "*" stands for any one step.

    `place` words the part of the analysis, as in "in group E1". `on` names another
    analysis, where the values concerned are its. Fields hold plain data only.
    """

    about: Sequence[ValuePath]
    place: str = ""
    on: str = ""

    def __init_subclass__(cls) -> None:
        _TYPES[cls.__name__] = cls

    def to_plain(self) -> dict[str, Any]:
        return {"fact": type(self).__name__, **asdict(self)}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "Fact":
        return _TYPES[plain["fact"]](**{k: v for k, v in plain.items() if k != "fact"})


def covers(patterns: Sequence[ValuePath], path: ValuePath) -> bool:
    """Whether a value that a claim reads lies under, or spans, one of the patterns."""
    return any(
        all(a == b or "*" in (a, b) for a, b in zip(pattern, path, strict=False))
        for pattern in patterns
    )


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
