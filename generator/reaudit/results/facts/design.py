"""Facts about who was compared with whom, and inside which groups."""

from collections.abc import Sequence
from dataclasses import dataclass

from reaudit.results.facts import Fact


@dataclass(frozen=True, kw_only=True)
class Grouped(Fact):
    """Tests ran inside groups from `source`, under the design `strata`.

    `shared_features` of the `tested_features` built the groups. `same_measurements` names the
    datasets from which both the groups' table and the tested table derive.
    """

    source: str
    strata: str
    tested_features: int
    shared_features: int
    same_measurements: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class AcrossStudies(Fact):
    """Cases were compared with controls from any study. Lists give subjects per study."""

    cases: Sequence[int]
    controls: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class WithinStudies(Fact):
    """Studies were pooled. `largest` holds the share `weight` of the estimate."""

    n_studies: int
    largest: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class SamplesAsUnits(Fact):
    """Samples counted as independent, or were split without regard to their subject.

    `counted` names what `n_samples` counts, where that is something else.
    """

    n_samples: int
    n_subjects: int
    counted: str = "samples"


@dataclass(frozen=True, kw_only=True)
class SharedBlocks(Fact):
    """Subjects counted as independent, though the dataset groups them in blocks."""

    n_subjects: int
    n_blocks: int


@dataclass(frozen=True, kw_only=True)
class Arms(Fact):
    """The size of the smallest arm behind an estimate; for a `continuous` outcome, half of all.

    `unit` is the plural for what was counted, where that is not the subjects.
    """

    smallest: int
    unit: str = ""
    continuous: bool = False


@dataclass(frozen=True, kw_only=True)
class Unadjusted(Fact):
    """A `column`, and any `others`, tell the arms of `outcome` apart: 0 is not at all, and 1 is wholly."""

    column: str
    others: Sequence[str] = ()
    outcome: str = ""
    study: str = ""
    separation: float = 1


@dataclass(frozen=True, kw_only=True)
class Confounded(Fact):
    """A column differs between the arms and acts within them. Adjusting would remove some hits."""

    column: str
    n_hits: int
    n_removed: int


@dataclass(frozen=True, kw_only=True)
class Restated(Fact):
    """These columns raise no flag, because the dataset says that they restate the outcome."""

    columns: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class UndeclaredColumn(Fact):
    """The `levels` of a column look like units; with no `column`, groups of identical rows do.

    `resemblance` is the correlation of two samples in one level.
    """

    column: str
    levels: int
    resemblance: float | None = None
    role: str = "subject"


@dataclass(frozen=True, kw_only=True)
class SuppliedLabels(Fact):
    """Groups came from a column, which the tested features predict with Cohen's `kappa`."""

    column: str
    kappa: float


@dataclass(frozen=True, kw_only=True)
class UndeclaredLineage(Fact):
    """A lab's own analysis does not say enough for the audit. `missing` names the key."""

    missing: str
