"""Facts about which test stands behind a value."""

from dataclasses import dataclass

from reaudit.results.facts import Fact, ValuePath


@dataclass(frozen=True, kw_only=True)
class TestedBy(Fact):
    """These estimates are tested by the p-value or interval in the mapping at `row`.

    An estimate that stands beside its test needs no such fact.
    """

    __test__ = False

    row: ValuePath
