"""Facts about columns that seem to come from a formula, and tables that seem to be excerpts."""

from collections.abc import Sequence
from dataclasses import dataclass

from reaudit.results.facts import Fact


@dataclass(frozen=True, kw_only=True)
class SameSource(Fact):
    """`column` and what it is set against both seem to come from the features in `shared`.

    With none, they come from the table's diversity.
    """

    column: str
    shared: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class ChangeAgainstLevel(Fact):
    """A change is set against `level`, one of the two values whose difference it is."""

    level: str


@dataclass(frozen=True, kw_only=True)
class PickedTerms(Fact):
    """The `n_terms` features of the score in `column` are those that look strongest in these samples."""

    column: str
    n_terms: int


@dataclass(frozen=True, kw_only=True)
class RichnessAtUnequalDepth(Fact):
    """`column` counts the features seen in each sample, and depth goes with the outcome."""

    column: str


@dataclass(frozen=True, kw_only=True)
class Excerpt(Fact):
    """A table has raw p-values for `n_rows` of `n_features`, all small, and some only by that choice."""

    n_rows: int
    n_features: int
