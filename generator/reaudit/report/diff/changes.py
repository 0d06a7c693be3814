"""What a diff holds. `dataclasses.asdict` of a `Diff` is its JSON form."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from reaudit.results.text import show

CauseKind = Literal[
    "data",
    "parameters",
    "criterion",
    "software",
    "upstream claim",
    "author",
    "objection",
    "analysis",
    "unknown",
]


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    detail: str


@dataclass(frozen=True)
class Moved:
    """One value, before and after. `text` gives both to a reader."""

    name: str
    before: Any
    after: Any
    text: str

    @classmethod
    def of(cls, name: str, before: Any, after: Any, *, p: bool = False) -> Self:
        old, new = show(before, p=p), show(after, p=p)
        return cls(name, before, after, f"{old} → {new}" if old != new else f"{before} → {after}")


@dataclass(frozen=True)
class ClaimState:
    """`standing` is the status in words, with what a reader must know beside it."""

    status: str
    verdict: str
    standing: str
    text: str
    criterion: str | None


@dataclass(frozen=True)
class ClaimChange:
    """A new claim has no `before`, and a deleted one no `after`.

    `status_changed` also covers the verdict beneath a withdrawn claim. `flipped_by_edit` says that
    the verdict would not have flipped under the earlier criterion.
    """

    name: str
    before: ClaimState | None
    after: ClaimState | None
    status_changed: bool = True
    flipped_by_edit: bool = False
    causes: list[Cause] = field(default_factory=list)
    reason: str = ""
    values: list[Moved] = field(default_factory=list)


@dataclass(frozen=True)
class QuestionChange:
    """A tension, direction or objection, with its two statuses."""

    name: str
    section: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class TableChange:
    """`gained` and `lost` are discoveries; `added` and `removed` are rows.

    `flipped` lists the discoveries whose sign changed, and `n_flipped` counts all rows whose did.
    `largest` has the few that moved most of the `n_moved` cells.
    """

    name: str
    gained: list[str]
    lost: list[str]
    flipped: list[Moved]
    n_flipped: int
    added: list[str]
    removed: list[str]
    n_moved: int
    largest: list[Moved]


@dataclass(frozen=True)
class AnalysisChange:
    """`subjects` says who was read and who was left out, in counts."""

    name: str
    change: Literal["new", "removed", "changed"]
    causes: list[Cause] = field(default_factory=list)
    values: list[Moved] = field(default_factory=list)
    flipped: list[Moved] = field(default_factory=list)
    tables: list[TableChange] = field(default_factory=list)
    subjects: list[Moved] = field(default_factory=list)


@dataclass(frozen=True)
class Diff:
    """`relabelled` gives each ecotype's new label by its old one. That alone is no change."""

    claims: list[ClaimChange]
    questions: list[QuestionChange]
    analyses: list[AnalysisChange]
    relabelled: dict[str, dict[str, str]]

    def __bool__(self) -> bool:
        return bool(self.claims or self.questions or self.analyses)
