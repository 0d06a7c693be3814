"""Cases against controls, prepared once so that it can be tested inside any groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from reaudit.errors import InputError, under
from reaudit.methods.contrasts.cells import Cell
from reaudit.methods.contrasts.estimators import Estimate, Settings, estimate
from reaudit.methods.inference import draws_needed
from reaudit.methods.scales import clr, median_ratio, proportions
from reaudit.readers.dataset import Dataset
from reaudit.readers.selectors import Selector, column, numbers, select

_LEAST_DRAWS = 9999


@dataclass(frozen=True)
class Slot:
    """One study's subjects in one group. `average` takes samples to subject means."""

    group: int
    study: int
    n_samples: int
    average: sparse.csr_array
    design: Cell
    excluded: str | None


@dataclass(frozen=True)
class Comparison:
    """The samples of both arms. `subject` and `study` are codes; `studies` names the latter."""

    samples: pd.Index
    features: pd.Index
    studies: pd.Index
    shares: np.ndarray
    case: np.ndarray
    subject: np.ndarray
    study: np.ndarray
    covariates: np.ndarray
    settings: Settings
    left_out: Mapping[str, int]

    @cached_property
    def scaled(self) -> np.ndarray:
        if self.settings.method == "linda":
            return self.shares
        return clr(self.shares) if self.settings.scale == "clr" else median_ratio(self.shares)

    def slots(self, groups: np.ndarray | None = None) -> list[Slot]:
        """Split the subjects by group (a code per sample; −1 for none) and study."""
        groups = np.zeros(len(self.case), int) if groups is None else groups
        keys = groups * len(self.studies) + self.study
        return [
            self._slot(key, np.flatnonzero(keys == key)) for key in np.unique(keys[groups >= 0])
        ]

    def estimates(
        self, slots: Sequence[Slot], features: np.ndarray | slice = slice(None)
    ) -> dict[int, Estimate]:
        """Test some or all features, in each group that has a usable study."""
        usable = [slot for slot in slots if not slot.excluded]
        groups = sorted({slot.group for slot in usable})
        needed = draws_needed(len(groups) * len(self.features), self.settings.alpha)
        draws = max(self.settings.permutations or _LEAST_DRAWS, needed)
        # LinDA's scale and bias come from all features together.
        before, after = (
            (slice(None), features) if self.settings.method == "linda" else (features, slice(None))
        )
        values, results = np.ascontiguousarray(self.scaled[:, before]), {}
        for group in groups:
            cells = [
                replace(s.design, values=s.average @ values) for s in usable if s.group == group
            ]
            whole = estimate(cells, self.settings, draws)
            results[group] = Estimate(
                whole.columns[:, after],
                [replace(c, values=c.values[:, after]) for c in whole.cells],
            )
        return results

    def _slot(self, key: int, rows: np.ndarray) -> Slot:
        people, first, owner, counts = np.unique(
            self.subject[rows], return_index=True, return_inverse=True, return_counts=True
        )
        average = sparse.csr_array(
            (1 / counts[owner], (owner, rows)), shape=(len(people), len(self.case))
        )
        case = self.case[rows[first]]
        design = Cell(np.empty((len(people), 0)), case, average @ self.covariates, people)
        excluded = None
        if case.all() or not case.any():
            excluded = "no controls" if case.any() else "no cases"
        elif min(case.sum(), (~case).sum()) < self.settings.min_subjects:
            excluded = f"under {self.settings.min_subjects} subjects in an arm"
        elif not design.estimable:
            excluded = "the covariates determine the arm"
        return Slot(*divmod(int(key), len(self.studies)), len(rows), average, design, excluded)


def in_arms(data: Dataset, case: Selector, control: Selector) -> tuple[Dataset, pd.Series]:
    """The samples that belong to one arm, and which of them are cases."""
    with under("case"):
        cases = select(data.metadata, case)
    with under("control"):
        controls = select(data.metadata, control)
    if (both := cases & controls).any():
        raise InputError(
            f"{both.sum()} samples match both `case` and `control`; make them exclusive",
            key=("control",),
        )
    return data.keep(cases | controls, "neither case nor control"), cases[cases | controls]


def compare(
    data: Dataset, cases: pd.Series, covariates: Sequence[str], settings: Settings
) -> Comparison:
    """Prepare the samples of `in_arms`, so that each subject is in one arm of one study."""
    if covariates and settings.method == "mann_whitney":
        raise InputError("mann_whitney cannot adjust for covariates", key=("covariates",))
    data = data.keep(cases.groupby(data.subjects).transform("nunique") == 1, "subject in both arms")
    data = data.keep(
        data.studies == _main_study(data),
        "subject also in another study (if ids are reused, add the study column to `subject`)",
    )
    with under("covariates"):
        for name in covariates:
            data = data.keep(column(data.metadata, name).notna(), f"no {name}")
        adjustment = [_coded(data.metadata[name]) for name in covariates]
    study, studies = pd.factorize(data.studies, sort=True)
    return Comparison(
        samples=data.table.index,
        features=data.table.columns.rename("feature"),
        studies=studies,
        shares=proportions(np.ascontiguousarray(data.table, dtype=float)),
        case=cases[data.table.index].to_numpy(),
        subject=pd.factorize(data.subjects, sort=True)[0],
        study=study,
        covariates=np.hstack([np.empty((len(study), 0)), *adjustment]),
        settings=settings,
        left_out=data.left_out,
    )


def _main_study(data: Dataset) -> pd.Series:
    """For each sample, the study that holds most of its subject's samples."""
    pairs = pd.DataFrame({"subject": data.subjects, "study": data.studies})
    counts = pairs.groupby(["subject", "study"]).size().sort_values(ascending=False, kind="stable")
    main = counts.index.to_frame(index=False).drop_duplicates("subject").set_index("subject")
    return pairs["subject"].map(main["study"])


def _coded(values: pd.Series) -> np.ndarray:
    """Numbers as they are, and categories as indicator columns."""
    if pd.to_numeric(values, errors="coerce").notna().mean() > 0.5:
        return numbers(values).to_numpy()[:, None]
    return pd.get_dummies(values.astype(str)).to_numpy(dtype=float)
