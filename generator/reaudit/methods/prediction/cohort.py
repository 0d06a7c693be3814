"""Labelled subjects, each in one class of one study, and the scale on which they are compared."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, combined
from reaudit.errors import AnalysisError, InputError, listed, require_choice, under, unknown
from reaudit.methods.abundance.cells import Cell
from reaudit.methods.abundance.comparison import in_arms, main_study
from reaudit.methods.design.alignment import with_abundances
from reaudit.methods.stats.transforms import PSEUDO, clr, nonzero_logs, proportions, row_medians
from reaudit.readers.names import match_features

SCALES = ("median_ratio", "clr", "none")
ARMS = ("control", "case")
MOST_CLASSES = 50
ONE_CLASS_EACH = "No study holds two classes, so the label cannot be told from the study."


class Scale(TransformerMixin, BaseEstimator):
    """A scale as a scikit-learn step. Size factors refer to the samples that it was fitted on."""

    def __init__(self, scale: str = "median_ratio") -> None:
        self.scale = scale

    def fit(self, values: np.ndarray, _: Any = None) -> Self:
        self.reference_ = None
        if self.scale == "median_ratio":
            with np.errstate(invalid="ignore"):
                logs = nonzero_logs(proportions(values))
                self.reference_ = np.nansum(logs, axis=0) / (values > 0).sum(axis=0)
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        if self.scale != "median_ratio":
            return clr(values) if self.scale == "clr" else values
        shares = proportions(values)
        factors = np.exp(np.nan_to_num(row_medians(nonzero_logs(shares) - self.reference_)))
        return np.log(shares / factors[:, None] + PSEUDO)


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
    data, scale = _complete(data, scale)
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


def batches_of(total: int, cost: int, budget: int = 2_000_000) -> Iterator[slice]:
    """Cut `total` items, of `cost` numbers each, into runs that fit in memory."""
    step = max(1, budget // cost)
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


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


def _complete(data: Dataset, scale: str | None) -> tuple[Dataset, str]:
    """Signed and yes-or-no tables cannot be compositions, so by default they stay as they are."""
    if text := [name for name, dtype in data.table.dtypes.items() if dtype.kind not in "fiub"]:
        raise InputError(f"features must be numbers, but these columns are not: {listed(text)}")
    values = data.table.to_numpy(dtype=float)
    if not values.shape[1]:
        raise InputError("the table has no features")
    if scale is None:
        binary = ((values == 0) | (values == 1) | np.isnan(values)).all()
        scale = "none" if binary or (values < 0).any() or values.shape[1] < 2 else "median_ratio"
    require_choice("scale", scale, SCALES)
    if scale != "none":
        return with_abundances(data), scale
    return data.keep(np.isfinite(values).all(axis=1), "blank or infinite values"), scale


def matched(
    names: Iterable[Any], targets: Iterable[Any], aliases: Mapping[str, str] | None = None
) -> dict[Any, Any]:
    """`match_features` for columns of any type, such as the numbers of a bare array."""
    ours, theirs = ({str(name): name for name in some} for some in (names, targets))
    return {ours[a]: theirs[b] for a, b in match_features(ours, theirs, aliases).items()}


def positions(names: Sequence[str] | None, features: pd.Index) -> np.ndarray:
    """Where a typed list of features is in the table; all of them, with no list."""
    for name in names or ():
        if name not in features:
            raise InputError(unknown("feature", name, features), key=("features",))
    return np.flatnonzero(features.isin(names)) if names else np.arange(len(features))
