"""Labelled subjects, each in one class of one study, and the scale on which they are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, combined
from reaudit.errors import AnalysisError, InputError, listed, under
from reaudit.methods.abundance.cells import Cell
from reaudit.methods.abundance.comparison import in_arms, main_study
from reaudit.methods.prediction.scaling import ONE_CLASS_EACH, Scale, batches_of, complete  # noqa: F401

ARMS = ("control", "case")
MOST_CLASSES = 50


@dataclass(frozen=True)
class Cohort:
    """`values` and `subject` have a row per sample; `label` and `study` a code per subject."""

    data: Dataset
    values: np.ndarray
    subject: np.ndarray
    label: np.ndarray
    study: np.ndarray
    classes: pd.Index
    studies: pd.Index
    scale: str

    @property
    def features(self) -> pd.Index:
        return self.data.table.columns.rename("feature")

    @cached_property
    def block(self) -> np.ndarray:
        """Per subject, a code for its block; its own, where there are none."""
        first = np.unique(self.subject, return_index=True)[1]
        return pd.factorize(self.data.blocks.iloc[first], sort=True)[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """Subjects, as studies × classes."""
        shape = len(self.studies), len(self.classes)
        cells = np.ravel_multi_index((self.study, self.label), shape)
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    @property
    def mixed(self) -> np.ndarray:
        """Which studies hold more than one class."""
        return (self.counts > 0).sum(axis=1) > 1

    @property
    def design(self) -> pd.DataFrame:
        """Samples and subjects per study and class."""
        index = pd.MultiIndex.from_product([self.studies, self.classes], names=["study", "class"])
        cells = (self.study * len(self.classes) + self.label)[self.subject]
        samples = np.bincount(cells, minlength=len(index))
        return pd.DataFrame({"n_samples": samples, "n_subjects": self.counts.ravel()}, index)

    @cached_property
    def scaled(self) -> np.ndarray:
        """Every sample on the scale, with size factors from all of them."""
        return Scale(self.scale).fit(self.values).transform(self.values)

    def means(self, values: np.ndarray) -> np.ndarray:
        """From a row per sample to a row per subject."""
        return subject_means(values, self.subject)[1]

    def cells(self, means: np.ndarray, target: int = 1, fewest: int = 2) -> list[Cell]:
        """One class against the rest, in each study with `fewest` subjects on both sides."""
        inside = self.counts[:, target]
        enough = np.minimum(inside, self.counts.sum(axis=1) - inside) >= fewest
        parts = (np.flatnonzero(self.study == study) for study in np.flatnonzero(enough))
        return [Cell(means[r], self.label[r] == target, np.empty((len(r), 0)), r) for r in parts]


def subject_means(values: np.ndarray, subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The subjects that occur, in order, and each one's mean."""
    people, owner, counts = np.unique(subject, return_inverse=True, return_counts=True)
    entries = 1 / counts[owner], (owner, np.arange(len(owner)))
    return people, sparse.csr_array(entries, (len(people), len(owner))) @ values


def cohort_of(
    data: Dataset,
    case: Selector | None,
    control: Selector | None,
    label: str | pd.Series | None = None,
    scale: str | None = None,
) -> Cohort:
    """Keep the samples with a complete profile and a label, counting the others."""
    data, labels = _labelled(data, case, control, label)
    data, scale = complete(data, scale)
    if data.block:
        data = data.keep(data.blocks.notna(), "no block")
    classes = labels[data.table.index].groupby(data.subjects).transform("nunique")
    data = data.keep(
        classes == 1, "subject in both arms" if label is None else "subject in several classes"
    )
    if len(data.table) and data.study:
        data = data.keep(data.studies == main_study(data), "subject also in another study")
    labels = labels[data.table.index]
    if labels.nunique() < 2:
        dropped = "; ".join(f"{reason}: {count}" for reason, count in data.left_out.items())
        raise AnalysisError(
            f"at least 2 classes are needed, but the subjects are in {labels.nunique()}"
            + (f" (samples left out, {dropped})" if dropped else "")
        )
    names = pd.Index(ARMS if label is None else sorted(labels.unique()), name="class")
    subject = pd.factorize(data.subjects, sort=True)[0]
    first = np.unique(subject, return_index=True)[1]
    study, studies = pd.factorize(data.studies, sort=True)
    values = np.ascontiguousarray(data.table, dtype=float)
    codes = names.get_indexer(labels)[first]
    return Cohort(data, values, subject, codes, study[first], names, studies.rename("study"), scale)


def _labelled(
    data: Dataset, case: Selector | None, control: Selector | None, label: str | pd.Series | None
) -> tuple[Dataset, pd.Series]:
    if label is None and case and control:
        data, cases = in_arms(data, case, control)
        return data, cases.map(dict(zip((False, True), ARMS, strict=True)))
    if label is None or case or control:
        raise InputError("give either `label`, or both `case` and `control`")
    with under("label"):
        given = combined(data.metadata, label) if isinstance(label, str) else label
        labels = given.dropna().astype(str).reindex(data.table.index)
        found = sorted(labels.dropna().unique())
        if not 2 <= len(found) <= MOST_CLASSES:
            raise InputError(
                f"a label needs 2 to {MOST_CLASSES} classes, but this one has {len(found)} among "
                "these samples"
            )
        if (alike := pd.Index(found).str.casefold().str.strip().duplicated(keep=False)).any():
            raise InputError(
                f"these classes differ only in spelling: {listed(np.array(found)[alike])}; "
                "correct the metadata"
            )
    return data.keep(labels.notna(), "no label"), labels
