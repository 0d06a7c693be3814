"""Facts about distances, scores, predictions and the pipelines behind a magnitude."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reaudit.results.facts import Fact


@dataclass(frozen=True, kw_only=True)
class Follows(Fact):
    """The plain Mantel `r` and `p` of a test's `predictor` against each geography or phylogeny.

    The test's own p allows for those that are `allowed`.
    """

    predictor: str
    r: Mapping[str, float]
    p: Mapping[str, float]
    allowed: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Unchecked(Fact):
    """A Mantel test had no phylogeny or geography that its `predictor` could be checked against."""

    predictor: str


@dataclass(frozen=True, kw_only=True)
class TiedCut(Fact):
    """These values turn on the `n_tied` of `n_rows` that lie on a cut of `column`.

    The finding does not say which class those belong to.
    """

    column: str
    n_tied: int
    n_rows: int


@dataclass(frozen=True, kw_only=True)
class SharedComponents(Fact):
    """`first` and `second` are both computed from `shared`.

    They were correlated, unless `first` is a `covariate` of the outcome `second`.
    """

    first: str
    second: str
    shared: Sequence[str]
    covariate: bool = False
    repair: str = "Compute one of them without what they share."


@dataclass(frozen=True, kw_only=True)
class Predicted(Fact):
    """These `columns` of `dataset` are declared as predicted."""

    dataset: str
    columns: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Magnitude(Fact):
    """These values are sizes, which mean the same only under the same pipeline.

    `pipelines` are those that the data declares. `sources` names the datasets behind values that
    were computed elsewhere, and `settings` says how any were computed here.
    """

    pipelines: Sequence[str]
    sources: Sequence[str]
    settings: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class ArmPipelines(Fact):
    """The pipelines that made the cases' values, and those that made the controls'."""

    cases: Sequence[str]
    controls: Sequence[str]
