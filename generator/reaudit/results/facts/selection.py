"""Facts about what the outcome chose, and about data that is meant to be independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reaudit.results.facts import Fact, ValuePath

Role = Literal["outcome", "where", "within", "covariates"]


@dataclass(frozen=True, kw_only=True)
class ChosenWithOutcome(Fact):
    """`what` (such as "The features") was chosen by `source`, which saw the outcome.

    Of the `n_subjects` then tested, it had seen `n_shared`. Both are None where the numbers are
    unknown but the subjects are the same.
    """

    what: str
    source: str
    n_subjects: int | None
    n_shared: int | None


@dataclass(frozen=True, kw_only=True)
class Validated(Fact):
    """Of the `n_subjects` in `validation`, `n_shared` are also in `discovery`.

    `by_id` and `by_profile` count the samples that show it.
    """

    validation: str
    discovery: str
    n_subjects: int
    n_shared: int
    by_id: int
    by_profile: int


@dataclass(frozen=True, kw_only=True)
class Circular(Fact):
    """A `column` in this `role` was made from what is tested, as the clause `evidence` says.

    That was `declared`, or else inferred from the data.
    """

    role: Role
    column: str
    evidence: str
    declared: bool = True


@dataclass(frozen=True, kw_only=True)
class LabelDefined(Fact):
    """`label` is a function of `inputs`, on which it is then predicted or compared.

    `evidence` is a clause that says how this is known, and `repair` a sentence.
    """

    label: str
    inputs: str
    evidence: str
    repair: str = "Define the label from something else."


@dataclass(frozen=True, kw_only=True)
class Reads(Fact):
    """These values were made from those under `paths` in the analysis `source`.

    They inherit the flags on those values, and are naive if those are.
    """

    source: str
    paths: Sequence[ValuePath]
