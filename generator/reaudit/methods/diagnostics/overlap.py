"""Find the subjects that two datasets share, whether or not their ids were kept."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.transforms import clr
from reaudit.readers.names import match_features

_IDENTICAL, _FEWEST_FOR_IDENTICAL = 0.9999, 8
# The same reads through another profiler: close, and far closer than any other person.
_ALIKE, _MARGIN, _FEWEST_FOR_ALIKE, _FEWEST_MATCHED = 0.88, 0.5, 12, 50
_BLOCK = 4_000_000


@dataclass(frozen=True)
class Overlap:
    """Per sample of the first dataset: whether it matches by id, or by profile.

    `shared` extends both to every sample of the same subject.
    """

    by_id: pd.Series
    by_profile: pd.Series
    shared: pd.Series
    n_subjects: int
    n_shared: int


def find_overlap(data: Dataset, other: Dataset) -> Overlap:
    """Which samples of `data` belong to people who are also in `other`."""
    subjects = data.subjects
    by_id = subjects.isin(other.subjects) | data.table.index.isin(other.table.index)
    by_profile = pd.Series(_same_profile(data, other), data.table.index)
    shared = subjects.isin(subjects[by_id | by_profile])
    return Overlap(by_id, by_profile, shared, subjects.nunique(), subjects[shared].nunique())


def _same_profile(data: Dataset, other: Dataset) -> np.ndarray:
    names = match_features(
        data.table.columns, other.table.columns, {**other.aliases, **data.aliases}
    )
    found = np.zeros(len(data.table), bool)
    if len(names) < _FEWEST_FOR_IDENTICAL:
        return found
    ours = data.table[list(names)].fillna(0).to_numpy(dtype=float)
    theirs = other.table[list(names.values())].fillna(0).to_numpy(dtype=float)
    present, people = (ours != 0).sum(axis=1), pd.factorize(other.subjects)[0]
    signed = (ours < 0).any() or (theirs < 0).any()
    # Strains of one species, like rows of yes and no, can be identical without being the same unit.
    if np.isin(ours, (0, 1)).all():
        return found
    ours, theirs = (_unit_rows(values if signed else clr(values)) for values in (ours, theirs))
    step = max(1, _BLOCK // len(theirs))
    for rows in (slice(start, start + step) for start in range(0, len(ours), step)):
        correlation = ours[rows] @ theirs.T
        best = correlation.max(axis=1)
        rival = np.where(people == people[correlation.argmax(axis=1), None], -1, correlation).max(
            axis=1
        )
        clear = 1 - best < _MARGIN * (1 - rival)
        identical = (best >= _IDENTICAL) & (present[rows] >= _FEWEST_FOR_IDENTICAL)
        alike = (best >= _ALIKE) & clear & (present[rows] >= _FEWEST_FOR_ALIKE)
        found[rows] = identical | (alike & (len(names) >= _FEWEST_MATCHED) & (not signed))
    return found


def _unit_rows(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=1, keepdims=True)
    return ratio(centred, np.linalg.norm(centred, axis=1, keepdims=True), otherwise=0)
