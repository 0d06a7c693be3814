"""Cases against controls, prepared once so that it can be tested inside any groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, column, numbers, select
from reaudit.errors import InputError, under
from reaudit.methods.abundance.carriers import compare_carriers
from reaudit.methods.abundance.cells import Cell, Slot
from reaudit.methods.abundance.estimators import EFFECT, Estimate, P, Settings, estimate
from reaudit.methods.abundance.reference import size_factors
from reaudit.methods.stats.inference import draws_needed
from reaudit.methods.stats.transforms import PSEUDO, clr, nonzero_logs, proportions

_LEAST_DRAWS = 9999
Features = np.ndarray | slice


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
        if self.settings.tested_scale == "clr":
            return clr(self.shares)
        factors, limits = self.sizes
        values = self.shares / factors[:, None]
        np.maximum(values, limits[:, None], out=values)
        values += PSEUDO
        return np.log(values, out=values)

    @cached_property
    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        return size_factors(self.shares, self.study, self.case, self.informative())

    @cached_property
    def logs(self) -> np.ndarray:
        """Log abundances over their size factors, with no floor: NaN where a feature is absent."""
        return nonzero_logs(self.shares / self.sizes[0][:, None])

    def cells(self, slots: Sequence[Slot], group: int) -> list[Cell]:
        """One group's usable studies, with every feature on the tested scale."""
        usable = (slot for slot in slots if slot.group == group and not slot.excluded)
        return [replace(slot.design, values=slot.average @ self.scaled) for slot in usable]

    def take(self, rows: np.ndarray, subject: np.ndarray | None = None) -> "Comparison":
        """Some of the samples, with `subject` in place of their subjects if given."""
        return replace(
            self,
            samples=self.samples[rows],
            shares=self.shares[rows],
            case=self.case[rows],
            subject=pd.factorize(self.subject[rows] if subject is None else subject, sort=True)[0],
            study=self.study[rows],
            covariates=self.covariates[rows],
        )

    def pooled(self) -> "Comparison":
        """Common practice: CLR Mann-Whitney tests, with no regard to study, subject or covariate."""
        n = len(self.case)
        settings = Settings(
            "mann_whitney", "clr", min_subjects=2, alpha=self.settings.alpha, naive=True
        )
        return replace(
            self,
            studies=pd.Index(["all"]),
            study=np.zeros(n, int),
            subject=np.arange(n),
            covariates=np.empty((n, 0)),
            settings=settings,
        )

    def informative(self, groups: np.ndarray | None = None) -> list[Slot]:
        """The slots that say anything about the effect, however few their subjects."""
        return [s for s in self.slots(groups) if 2 <= s.design.case.sum() <= len(s.design.case) - 2]

    def slots(self, groups: np.ndarray | None = None) -> list[Slot]:
        """Split the subjects by group (a code per sample; −1 for none) and study."""
        groups = np.zeros(len(self.case), int) if groups is None else groups
        keys = groups * len(self.studies) + self.study
        return [
            self._slot(key, np.flatnonzero(keys == key)) for key in np.unique(keys[groups >= 0])
        ]

    def estimates(
        self, slots: Sequence[Slot], features: Features = slice(None), draws: int | None = None
    ) -> dict[int, Estimate]:
        """Test some or all features, in each group that has a usable study."""
        usable = [slot for slot in slots if not slot.excluded]
        groups = sorted({slot.group for slot in usable})
        needed = draws_needed(len(groups) * len(self.features), self.settings.alpha)
        draws = draws or max(self.settings.permutations or _LEAST_DRAWS, needed)
        # LinDA's scale and bias come from all features together.
        linda = self.settings.method == "linda"
        before, after = (slice(None), features) if linda else (features, slice(None))
        values, results = np.ascontiguousarray(self.shares if linda else self.scaled[:, before]), {}
        for group in groups:
            cells = [
                replace(s.design, values=s.average @ values) for s in usable if s.group == group
            ]
            whole = estimate(cells, self.settings, draws)
            if (self.settings.method, self.settings.tested_scale) == (
                "permutation",
                "median_ratio",
            ):
                carriers = compare_carriers(
                    [s for s in usable if s.group == group], self.logs[:, before]
                )
                whole.columns[P] = np.maximum(
                    whole.columns[P], carriers.support(whole.columns[EFFECT])
                )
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
        data.studies == main_study(data),
        "subject also in another study (if ids are reused, add the study column to `subject`)",
    )
    with under("covariates"):
        for name in covariates:
            data = data.keep(column(data.metadata, name).notna(), f"no {name}")
        adjustment = [_coded(data.metadata[name]) for name in covariates]
    return as_comparison(data, cases, settings, adjustment)


def as_comparison(
    data: Dataset, cases: pd.Series, settings: Settings, adjustment: Sequence[np.ndarray] = ()
) -> Comparison:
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


def main_study(data: Dataset) -> pd.Series:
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
