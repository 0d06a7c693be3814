"""Named columns of a table or its metadata, as one row for each subject."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.data.selectors import combined
from reaudit.errors import under
from reaudit.methods.association.columns import as_numbers, columns_of, names_in  # noqa: F401
from reaudit.methods.design.alignment import Columns


@dataclass(frozen=True)
class Units:
    """`values` has a row per subject. `studies` and `blocks` are codes; `kept` marks the `samples` used."""

    values: np.ndarray
    studies: np.ndarray
    blocks: np.ndarray
    study_names: pd.Index
    kept: np.ndarray
    samples: pd.Index
    left_out: Mapping[str, int]

    @property
    def n_blocks(self) -> int:
        return int(self.blocks.max(initial=-1)) + 1


def label_codes(frame: pd.DataFrame, columns: Columns, key: str) -> np.ndarray | None:
    """Labels as codes in sorted order, with −1 for a blank; None without columns."""
    with under(key):
        return pd.factorize(combined(frame, columns), sort=True)[0] if columns else None


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each of the groups 0, 1, ..."""
    if not len(groups):
        return values
    sizes, columns = np.bincount(groups), np.ascontiguousarray(values.T)
    if len(sizes) > 1:
        columns = columns.take(np.argsort(groups, kind="stable"), axis=1)
    total, least, most = (
        fold.reduceat(columns, np.cumsum(sizes) - sizes, axis=1)
        for fold in (np.add, np.minimum, np.maximum)
    )
    # The mean of equal values must be that value, or a constant would seem to vary.
    return np.clip(total / sizes, least, most).T


def units(
    values: np.ndarray,
    frame: pd.DataFrame,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
) -> Units:
    """Average the complete rows of `values` by subject. `frame` describes the same rows.

    A subject belongs to the study and the block of their first sample by id.
    """
    design = {"subject": subject, "study": study, "block": block}
    labels = {key: label_codes(frame, columns, key) for key, columns in design.items()}
    lacking = {"blank values": np.isnan(values).any(axis=1)}
    lacking |= {f"no {key}": found < 0 for key, found in labels.items() if found is not None}
    kept, left_out = np.ones(len(values), bool), {}
    for reason, rows in lacking.items():
        if count := int((kept & rows).sum()):
            left_out[reason] = count
        kept &= ~rows
    values, first = values if kept.all() else values[kept], np.arange(kept.sum())
    if (people := labels["subject"]) is not None:
        _, first, owner = np.unique(people[kept], return_index=True, return_inverse=True)
        values = group_means(values, owner)

    def per_subject(found: np.ndarray | None, otherwise: np.ndarray) -> np.ndarray:
        return otherwise if found is None else np.unique(found[kept][first], return_inverse=True)[1]

    studies = per_subject(labels["study"], np.zeros(len(first), np.intp))
    examples = np.flatnonzero(kept)[first][np.unique(studies, return_index=True)[1]]
    names = combined(frame.iloc[examples], study) if study else ["all"] * len(examples)
    return Units(
        values,
        studies,
        per_subject(labels["block"], np.arange(len(first))),
        pd.Index(names, name="study"),
        kept,
        frame.index if kept.all() else frame.index[kept],
        left_out,
    )
