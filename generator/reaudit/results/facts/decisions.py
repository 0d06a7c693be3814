"""Choices that shape a result, where the parameters alone do not say how they were made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reaudit.results.facts import Fact, ValuePath

Basis = Literal["fixed", "estimated", "outcome", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Decision(Fact):
    """One row of the table of decisions. No rule judges it.

    `basis` says whether `what` was fixed outside, estimated from the data, or chosen with the
    outcome, and `detail` says how. The row stands in for those of the `parameters`. An outside
    `source` has a `version`, and holds `n_shared` of this cohort's `n_subjects`; each is None where
    it is not known.
    """

    about: Sequence[ValuePath] = ()
    what: str
    value: str
    basis: Basis
    detail: str = ""
    parameters: Sequence[str] = ()
    source: str | None = None
    version: str | None = None
    n_subjects: int | None = None
    n_shared: int | None = None
