"""Facts about what reached a table, or a prior, before it was analysed."""

from dataclasses import dataclass

from reaudit.results.facts import Fact


@dataclass(frozen=True, kw_only=True)
class LabelsInTransform(Fact):
    """In `dataset`, `n_leaked` of the `n_empty` features that were zero throughout carry the label."""

    dataset: str
    n_empty: int
    n_leaked: int


@dataclass(frozen=True, kw_only=True)
class PriorFromOutcome(Fact):
    """`prior` came from `source`, which holds `n_shared` of the `n_subjects` behind the estimate.

    Both are None where it was set after looking at the estimate itself.
    """

    prior: str
    source: str
    n_subjects: int | None
    n_shared: int | None
