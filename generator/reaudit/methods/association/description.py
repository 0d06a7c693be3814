"""Counts, medians and shares of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from reaudit.data.selectors import Selector, combined, select
from reaudit.errors import InputError, under
from reaudit.methods.association.abundances import scaled_columns
from reaudit.methods.association.columns import aligned_columns, as_numbers, levels, names_in
from reaudit.methods.association.parameters import ColumnScale
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.parameters import checked

_STATISTICS = ("median", "ci_low", "ci_high", "lower_quartile", "upper_quartile", "mean", "sd")


@dataclass(frozen=True)
class Summary:
    """The result of `summary`.

    Attributes:
        columns: Per column: `n`, `n_missing`, the `median` with its 95% interval, the quartiles,
            `mean` and `sd`.
        groups: The same per group and column, with `by`.
        shares: Per selector: `count` of `n`, and the `share` with Wilson's interval.
    """

    n_samples: int
    n_subjects: int
    columns: pd.DataFrame
    groups: pd.DataFrame | None
    shares: pd.DataFrame | None
    scale: str
    left_out: Mapping[str, int]
    study_design: Design = field(repr=False)


@checked
def summary(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    value: Columns = None,
    by: Columns = None,
    shares: Mapping[str, Selector] | None = None,
    scale: ColumnScale = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
) -> Summary:
    """Describe columns, with one mean for each subject.

    Args:
        table, metadata: Between them, the columns.
        value: The columns to describe; by default the table's numeric ones.
        by: Columns that name groups.
        shares: Named selectors. Each gives the share that it selects, of the subjects whose
            columns are not blank. A subject counts by the share of their samples.
        scale: For a table's own columns. By default "proportion" if it holds abundances. Selectors
            read the numbers as they stand.
        subject, study, block: The design's columns.
        categorical, numeric: Columns whose type is not what it looks like.

    Example:
        >>> found = summary(pd.DataFrame({"r": [0.1, -0.2, 0.4, None]}), shares={"up": {"r": {"min": 0}}})
        >>> found.columns.loc["r", ["n", "median"]].tolist(), float(found.shares.loc["up", "count"])
        ([3.0, 0.1], 2.0)
    """
    naming = names_in(by, subject, study, block, categorical)
    numbers = (name for name, dtype in table.dtypes.items() if dtype.kind in "fiub")
    names = list(dict.fromkeys(names_in(value))) or sorted(n for n in numbers if n not in naming)
    asked = [name for selector in (shares or {}).values() for name in selector]
    data = aligned_columns(
        table, metadata, names_in(names, by, asked), subject, study, block, categorical, numeric
    )
    design = design_of(data)
    frame = design.data.metadata
    scaled, used_scale = scaled_columns(table, names, scale, "proportion")
    if not names and not shares:
        raise InputError("the table has no numeric column to describe", key=("value",))
    with under("value"):
        values = frame[names]
        if used_scale != "none":
            values = scaled.loc[frame.index].join(values.drop(columns=scaled.columns))[names]
        if all(dtype.kind == "f" for dtype in set(values.dtypes)):
            matrix = values.to_numpy(dtype=float)
        else:
            matrix = (
                np.array([as_numbers(values[name]) for name in names]).reshape(-1, len(frame)).T
            )
    people = design.subject if subject else None

    def per_subject(cells: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if people is None:
            return cells[rows]
        return pd.DataFrame(cells[rows]).groupby(people[rows]).mean().to_numpy()

    groups = None
    if by:
        with under("by"):
            members = frame.groupby(levels(combined(frame, by), "`by`").to_numpy()).indices
        index = pd.MultiIndex.from_product([list(members), names], names=["group", "column"])
        groups = _frame([_describe(per_subject(matrix, rows)) for rows in members.values()], index)
    counted = {}
    for name, selector in (shares or {}).items():
        with under("shares", name):
            counted[name] = _share(per_subject(_selected(frame, selector)[:, None]))
    subjects = per_subject(matrix)
    return Summary(
        len(frame),
        len(subjects),
        _frame([_describe(subjects)], pd.Index(names, name="column")),
        groups,
        pd.DataFrame.from_dict(counted, orient="index").rename_axis("name") if shares else None,
        used_scale,
        design.left_out,
        design,
    )


def _frame(parts: list[list[np.ndarray]], index: pd.Index) -> pd.DataFrame:
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(("n", "n_missing", *_STATISTICS), columns, strict=True)), index)


def _describe(values: np.ndarray) -> list[np.ndarray]:
    """All columns from one sort. The median's interval lies between two order statistics."""
    ordered = np.array(values.T, order="C")
    ordered.sort(axis=1)
    blank, rows = np.isnan(ordered), np.arange(len(ordered))
    n = len(values) - blank.sum(axis=1)

    def at(position: np.ndarray) -> np.ndarray:
        below, above = (ordered[rows, f(position).astype(int)] for f in (np.floor, np.ceil))
        return below + (above - below) * (position % 1)

    last, rank = np.maximum(n - 1, 0), np.floor(special.bdtrik(0.025, np.maximum(n, 6), 0.5))
    bounds = [np.where(n >= 6, at(np.clip(k, 0, last)), np.nan) for k in (rank, last - rank)]
    quantiles = [at(last * share) for share in (0.5, 0.25, 0.75)]
    ordered[blank] = 0
    mean = np.where(n > 0, ordered.sum(axis=1) / np.maximum(n, 1), np.nan)
    ordered -= mean[:, None]
    ordered[blank] = 0
    sd = np.where(
        n > 1, np.sqrt(np.einsum("ij,ij->i", ordered, ordered) / np.maximum(last, 1)), np.nan
    )
    return [n, len(values) - n, quantiles[0], *bounds, *quantiles[1:], mean, sd]


def _selected(frame: pd.DataFrame, selector: Selector) -> np.ndarray:
    """1 or 0, and NaN where a blank leaves it unknown. A range that holds nothing is a share of 0."""
    chosen, unknown = np.ones(len(frame)), np.zeros(len(frame), bool)
    for name, condition in selector.items():
        ranged = isinstance(condition, Mapping)
        if not (ranged and "missing" in condition):
            unknown |= frame[name].isna().to_numpy()
        # `select` refuses to match nothing, so it is asked for the complement if it does.
        try:
            chosen *= select(frame, {name: condition}).to_numpy()
        except InputError:
            select(frame, {name: {"not": condition}}, keep_blank=True)
            chosen *= 0
    return np.where(unknown, np.nan, chosen)


def _share(chosen: np.ndarray) -> dict[str, float]:
    n, count, z = int((~np.isnan(chosen)).sum()), float(np.nansum(chosen)), special.ndtri(0.975)
    if not n:
        return {"n": 0, "count": 0}
    centre, margin = count + z * z / 2, z * np.sqrt(count * (n - count) / n + z * z / 4)
    low, high = (np.clip((centre + sign * margin) / (n + z * z), 0, 1) for sign in (-1, 1))
    return {"n": n, "count": count, "share": count / n, "ci_low": low, "ci_high": high}
