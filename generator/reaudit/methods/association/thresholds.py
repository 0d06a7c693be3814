"""Classes made by cutting a column, and how much of their difference the cut itself makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numba
import numpy as np
import pandas as pd
from scipy import stats

from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.association.columns import aligned_columns, as_numbers
from reaudit.methods.association.correlation import correlate
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of, without
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.design.units import codes, group_means
from reaudit.methods.parameters import Seed, checked
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.nulls import agreeing

# "mean", "median", {"quantile": 0.75} or a number.
Cut = str | float | Mapping[str, float]
Side = Literal["high", "low"]
SWEEP: dict[str, Cut] = {
    "mean": "mean",
    "median": "median",
    **{f"q{tenths}0": {"quantile": tenths / 10} for tenths in range(1, 10) if tenths != 5},
}


@dataclass(frozen=True)
class ThresholdSweep:
    """The result of `threshold_sweep`.

    Attributes:
        value: The column whose class means are compared.
        classes: Per class, at the declared cuts: `n` and the `mean` of `value`.
        cuts: Per cut column: the `cut`; the `gap` in `value` between high and low; `gap_chance`,
            which the cut alone would produce; and the `excess`, with its interval and `p`.
            `n_tied` rows lie on the cut, and `ties` names the class that took them.
        p_other_side: Per cut column: the `p` if its tied rows went to the other class.
        association: Per cut column: Spearman's `rho` with `value`, or with the other cut column.
        sweep: `classes` again, with every column cut at the mean, the median and each decile.
        changes: At each of those: the first column's `cut`, `gap` and `n_tied`, and the rows that
            change class.
        labels: Each row's class at the declared cuts and at each of those.
        values: The columns that were read, by sample.
        naive: Per cut column: the `gap`, and a Mann-Whitney `p` between the classes.
    """

    n: int
    n_members: int
    value: str
    classes: pd.DataFrame
    cuts: pd.DataFrame
    association: pd.DataFrame
    sweep: pd.DataFrame
    changes: pd.DataFrame
    labels: pd.DataFrame
    naive: pd.DataFrame
    p_other_side: Mapping[str, float]
    values: pd.DataFrame
    design: Design

    @property
    def samples(self) -> pd.Index:
        return self.design.samples

    @property
    def left_out(self) -> Mapping[str, int]:
        return self.design.left_out


@checked
def threshold_sweep(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    cuts: Mapping[str, Cut],
    ties: Side | None = None,
    value: str | None = None,
    module: Columns = None,
    min_members: int = 1,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    permutations: int = 999,
    seed: Seed = 0,
) -> ThresholdSweep:
    """Classify rows as high or low by a cut, and repeat that over the range of cuts.

    Args:
        table, metadata: Between them, the columns.
        cuts: For one or two columns: "mean", "median", {"quantile": q} or a number.
        ties: The class of rows that lie on a cut. By default it is the one that splits the rows
            nearest to the median or quantile asked for, and "low" at a mean or a number.
        value: The column to compare between classes; by default the first that is cut.
        module: Columns that name a module. Its members with no blank are averaged into one row.
        min_members: Leave out smaller modules.
        subject, study, block: The design's columns. Without `module`, a row is a subject.
        permutations, seed: For the gap that the cut alone would produce.

    Example:
        >>> table = pd.DataFrame({"core": [1, 1, 1, 0.9, 0.2]})
        >>> [threshold_sweep(table, cuts={"core": at}).classes["n"].to_dict() for at in ("mean", "median")]
        [{'high': 4, 'low': 1}, {'high': 3, 'low': 2}]
    """
    if len(cuts) not in (1, 2):
        raise InputError(f"cut one or two columns, not {len(cuts)}", key=("cuts",))
    if min_members > 1 and not module:
        raise InputError("`min_members` needs `module`", key=("min_members",))
    if ties is not None:
        require_choice("ties", ties, ("high", "low"))
    value = value or next(iter(cuts))
    names = list(dict.fromkeys([*cuts, value]))
    data = aligned_columns(table, metadata, names, module or subject, study, block)
    if module:
        renamed = {"no subject": "no module"}
        data = replace(data, left_out={renamed.get(k, k): n for k, n in data.left_out.items()})
    members = np.column_stack([as_numbers(data.metadata[name]) for name in names])
    design = design_of(data, lacking={"blank values": np.isnan(members).any(axis=1)})
    small = np.bincount(design.subject)[design.subject] < min_members
    design = without(design, small, f"module under {min_members} members")
    if design.n_subjects < 4:
        raise AnalysisError(f"only {design.n_subjects} rows are left to classify")
    members, owners = members[design.rows], codes(design.study, design.subject)
    # One sample stands for each row, so that the design permutes rows.
    subjects = design.take(np.unique(owners, return_index=True)[1])
    ids = pd.Index(data.subjects.iloc[subjects.rows]).rename(None)
    rows, at = np.column_stack([_means(column, owners) for column in members.T]), names.index(value)

    classes = [" / ".join(sides) for sides in product(("high", "low"), repeat=len(cuts))]
    labels, sizes, changes = {}, [], []
    for name, rule in {"declared": None, **SWEEP}.items():
        splits = []
        for i, (column, declared) in enumerate(cuts.items()):
            with under("cuts", column):
                splits.append(_split(rows[:, i], rule or declared, ties))
        labels[name] = code = sum(~split.high * 2**i for i, split in enumerate(splits[::-1]))
        n = np.bincount(code, minlength=len(classes))
        sizes.append((n, ratio(np.bincount(code, rows[:, at], len(classes)), n)))
        gap, tied = float(_gap(rows[:, at], splits[0].high)), int(splits[0].tied.sum())
        changes.append((splits[0].place.item(), gap, int(np.sum(code != labels["declared"])), tied))

    def against_chance(i: int, rule: Cut, side: Side | None) -> dict[str, float]:
        rng, high = np.random.default_rng([seed, i]), _split(rows[:, i], rule, side).high
        gap = float(_gap(rows[:, at], high))
        if i != at:
            orders = subjects.permutations(permutations, rng)
            gaps = [_gap(rows[:, at][subjects.donors(batch)], high) for batch in orders]
        elif module:
            by_module = np.argsort(owners, kind="stable")
            own, dealt = owners[by_module], members[by_module, at]
            orders = Permutations(design.study[by_module], dealt, permutations, rng)
            means = (_dealt(dealt, batch, own, len(rows)) / np.bincount(own) for batch in orders)
            gaps = [_gap(batch, _split(batch, rule, side).high) for batch in means]
        else:
            fixed = {"gap": gap, "gap_chance": gap, "excess": 0, "ci_low": 0, "ci_high": 0, "p": 1}
            return {name: np.nan if np.isnan(gap) else float(x) for name, x in fixed.items()}
        return _against_chance(gap, np.concatenate(gaps), orders.exact, own=i == at)

    tests, naive, association, p_other_side = [], [], [], {}
    for i, (column, rule) in enumerate(cuts.items()):
        split = _split(rows[:, i], rule, ties)
        test, side = against_chance(i, rule, ties), None
        if split.tied.any():
            side = "high" if split.high[split.tied].all() else "low"
            other: Side = "low" if side == "high" else "high"
            p_other_side[column] = against_chance(i, rule, other)["p"]
        tests.append({"cut": split.place.item(), **test, "n_tied": split.tied.sum(), "ties": side})
        sides, gap = (rows[split.high, at], rows[~split.high, at]), test["gap"]
        naive.append((gap, np.nan if np.isnan(gap) else stats.mannwhitneyu(*sides).pvalue))
        if len(names) > 1:
            j = at if i != at else 1 - i
            studies = codes(subjects.study)
            found = correlate(rows[:, [i, j]], "spearman", studies, subjects.independent)
            association.append((names[j], found.r, found.ci_low, found.ci_high, found.p))

    columns = pd.Index(list(cuts), name="column")
    sweep = pd.DataFrame(
        {"n": np.concatenate([n for n, _ in sizes]), "mean": np.concatenate([m for _, m in sizes])},
        pd.MultiIndex.from_product([list(labels), classes], names=["at", "class"]),
    )
    return ThresholdSweep(
        n=len(rows),
        n_members=len(members),
        value=value,
        classes=sweep.iloc[: len(classes)].droplevel("at"),
        cuts=pd.DataFrame(tests, columns),
        association=pd.DataFrame(
            association, columns[: len(association)], ["against", "rho", "ci_low", "ci_high", "p"]
        ),
        sweep=sweep.iloc[len(classes) :],
        changes=pd.DataFrame(
            changes[1:], pd.Index(list(SWEEP), name="at"), ["cut", "gap", "n_changed", "n_tied"]
        ),
        labels=pd.DataFrame(
            np.array(classes, object)[np.array([*labels.values()]).T],
            ids,
            list(labels),
            dtype=object,
        ),
        naive=pd.DataFrame(naive, columns, ["gap", "p"]),
        p_other_side=p_other_side,
        values=pd.DataFrame(members, design.samples, names),
        design=design,
    )


@dataclass(frozen=True)
class _Split:
    """Where a rule cuts each row of values, and masks of the values that are high, and on the cut."""

    place: np.ndarray
    high: np.ndarray
    tied: np.ndarray


def _split(values: np.ndarray, rule: Cut, ties: Side | None) -> _Split:
    share = None
    match rule:
        case "mean":
            place = values.mean(axis=-1, keepdims=True)
        case "median":
            share, place = 0.5, np.median(values, axis=-1, keepdims=True)
        case {"quantile": int() | float() as level} if 0 <= level <= 1:
            share, place = float(level), np.quantile(values, level, axis=-1, keepdims=True)
        case int() | float():
            place = np.array([float(rule)])
        case _:
            message = f'a cut is "mean", "median", {{quantile: 0.75}} or a number, not {rule}'
            raise InputError(message)
    # A mean that misses the cut only by rounding error is on it.
    tied = np.abs(values - place) <= 1e-12 * np.abs(place)
    above, up = (values > place) & ~tied, np.array(ties == "high")
    if ties is None and share is not None:
        n_above, n_tied = (mask.sum(axis=-1, keepdims=True) for mask in (above, tied))
        n_below = values.shape[-1] - n_above - n_tied
        nearer = (n_tied > 1) & (n_above + n_tied / 2 < (1 - share) * values.shape[-1] - 1e-9)
        up = (nearer | (n_above == 0)) & (n_below > 0)
    return _Split(place, above | (tied & up), tied)


def _means(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The mean of equal values is that very value, so that ties stay ties."""
    first = values[np.unique(owners, return_index=True)[1]]
    return np.where(
        group_means(values != first[owners], owners), group_means(values, owners), first
    )


def _gap(values: np.ndarray, high: np.ndarray) -> np.ndarray:
    count, total = high.sum(axis=-1), (values * high).sum(axis=-1)
    return ratio(total, count) - ratio(values.sum(axis=-1) - total, high.shape[-1] - count)


@numba.njit(cache=True, nogil=True)
def _dealt(values: np.ndarray, orders: np.ndarray, owners: np.ndarray, modules: int) -> np.ndarray:
    """Each module's sum, when each member takes the value of the one that `orders` names."""
    sums = np.zeros((len(orders), modules))
    for draw in range(len(orders)):
        for member in range(len(values)):
            sums[draw, owners[member]] += values[orders[draw, member]]
    return sums


def _against_chance(gap: float, gaps: np.ndarray, exact: bool, own: bool) -> dict[str, float]:
    """A column's gap at its `own` cut is always positive, so only a wider one counts."""
    gaps = gaps[~np.isnan(gaps)]
    if np.isnan(gap) or not len(gaps):
        return {"gap": gap} | dict.fromkeys(
            ("gap_chance", "excess", "ci_low", "ci_high", "p"), np.nan
        )
    tie = 1e-10 * np.abs(gaps).max()
    # A draw with an empty class has no gap, so the orders that count are fewer than were drawn.
    added = 0 if exact else 1
    above, below = (
        max(hits.sum() + added, 1) / (len(gaps) + added)
        for hits in (gaps >= gap - tie, gaps <= gap + tie)
    )
    p, excess = float(above if own else min(1, 2 * min(above, below))), gap - gaps
    low, high = agreeing(np.quantile(excess, 0.025), np.quantile(excess, 0.975), p)
    return {
        "gap": gap,
        "gap_chance": gap - excess.mean(),
        "excess": excess.mean(),
        "ci_low": low,
        "ci_high": high,
        "p": p,
    }
