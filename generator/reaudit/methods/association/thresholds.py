"""Classes made by cutting a column, and how much of their difference the cut itself makes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numba
import numpy as np
import pandas as pd
from scipy import stats

from reaudit.data.selectors import combined
from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.association.correlation import correlate
from reaudit.methods.association.units import as_numbers, columns_of, label_codes, names_in, units
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.shuffles import Shuffles
from reaudit.methods.stats.inference import permutation_p, ratio

# "mean", "median", {"quantile": 0.75} or a number.
Cut = str | float | Mapping[str, float]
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
        association: Per cut column: Spearman's `rho` with `value`, or with the other cut column.
        sweep: `classes` again, with every column cut at the mean, the median and each decile.
        changes: At each of those: the first column's `cut` and `gap`, and the rows that change class.
        labels: Each row's class at the declared cuts and at each of those.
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
    samples: pd.Index
    left_out: Mapping[str, int]


def threshold_sweep(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    cuts: Mapping[str, Cut],
    value: str | None = None,
    module: Columns = None,
    min_members: int = 1,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    permutations: int = 999,
    seed: int = 0,
) -> ThresholdSweep:
    """Classify rows as high (above the cut) or low, and repeat that over the range of cuts.

    Args:
        table, metadata: Between them, the columns.
        cuts: For one or two columns: "mean", "median", {"quantile": q} or a number.
        value: The column to compare between classes; by default the first that is cut.
        module: Columns that name a module. Its members with no blank are averaged into one row.
        min_members: Leave out smaller modules.
        subject, study, block: The design's columns. Without `module`, a row is a subject.
        permutations, seed: For the gap that the cut alone would produce.

    Example:
        >>> table = pd.DataFrame({"core": [1, 1, 1, 0.9, 0.2]})
        >>> [threshold_sweep(table, cuts={"core": at}).classes["n"].to_dict() for at in ("mean", "median")]
        [{'high': 4, 'low': 1}, {'high': 0, 'low': 5}]
    """
    if len(cuts) not in (1, 2):
        raise InputError(f"cut one or two columns, not {len(cuts)}", key=("cuts",))
    if min_members > 1 and not module:
        raise InputError("`min_members` needs `module`", key=("min_members",))
    value = value or next(iter(cuts))
    names, row = list(dict.fromkeys([*cuts, value])), module or subject
    frame, left_out = columns_of(table, metadata, names_in(names, row, study, block))
    members = np.column_stack([as_numbers(frame[name]) for name in names])
    if (owners := label_codes(frame, row, "module")) is not None:
        scored = ~np.isnan(members).any(axis=1)
        small = scored & (np.bincount(owners + 1, scored)[owners + 1] < min_members)
        reasons: dict[str, Any] = {
            "no module": owners < 0,
            f"module under {min_members} members": small & (owners >= 0),
        }
        left_out |= {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
        kept = ~small & (owners >= 0)
        frame, members = frame[kept], members[kept]
    used = units(members, frame, row, study, block)
    rows, at = used.values, names.index(value)
    if len(rows) < 4:
        raise AnalysisError(f"only {len(rows)} rows are left to classify")
    frame, members = frame[used.kept], members[used.kept]
    owners, ids = pd.factorize(combined(frame, row), sort=True) if row else (None, frame.index)

    classes = [" / ".join(sides) for sides in product(("high", "low"), repeat=len(cuts))]
    labels, sizes, changes = {}, [], []
    for name, rule in {"declared": None, **SWEEP}.items():
        rules = [rule or declared for declared in cuts.values()]
        places = [
            _place(rows[:, i], r, column)
            for i, (r, column) in enumerate(zip(rules, cuts, strict=True))
        ]
        high = [_above(rows[:, i], place) for i, place in enumerate(places)]
        labels[name] = code = sum(~side * 2**i for i, side in enumerate(high[::-1]))
        n = np.bincount(code, minlength=len(classes))
        sizes.append((n, ratio(np.bincount(code, rows[:, at], len(classes)), n)))
        changed = int(np.sum(code != labels["declared"]))
        changes.append((float(places[0][0]), float(_gap(rows[:, at], high[0])), changed))

    rng, tests, naive, association = np.random.default_rng(seed), [], [], []
    for i, (column, rule) in enumerate(cuts.items()):
        place = _place(rows[:, i], rule, column)
        high_side = _above(rows[:, i], place)
        gap = float(_gap(rows[:, at], high_side))
        if i != at:
            gaps = _between_rows(
                rng, permutations, rows[:, at], high_side, used.studies, used.blocks
            )
        elif module and owners is not None:
            gaps = _between_modules(rng, permutations, members[:, at], owners, used.studies, rule)
        else:
            gaps = np.full(permutations, gap)
        tests.append({"cut": float(place[0]), **_against_chance(gap, gaps, own=i == at)})
        sides = rows[high_side, at], rows[~high_side, at]
        naive.append((gap, np.nan if np.isnan(gap) else stats.mannwhitneyu(*sides).pvalue))
        if len(names) > 1:
            other = at if i != at else 1 - i
            found = correlate(rows[:, [i, other]], "spearman", used.studies, used.blocks)
            association.append((names[other], found.r, found.ci_low, found.ci_high, found.p))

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
            changes[1:], pd.Index(list(SWEEP), name="at"), ["cut", "gap", "n_changed"]
        ),
        labels=pd.DataFrame(
            np.array(classes, object)[np.array([*labels.values()]).T],
            ids,
            list(labels),
            dtype=object,
        ),
        naive=pd.DataFrame(naive, columns, ["gap", "p"]),
        samples=used.samples,
        left_out={**left_out, **used.left_out},
    )


def _place(values: np.ndarray, rule: Cut, column: str = "") -> np.ndarray:
    """Where the rule cuts each row of values."""
    match rule:
        case "mean":
            return values.mean(axis=-1, keepdims=True)
        case "median":
            return np.median(values, axis=-1, keepdims=True)
        case {"quantile": int() | float() as share} if 0 <= share <= 1:
            return np.quantile(values, share, axis=-1, keepdims=True)
        case int() | float():
            return np.array([float(rule)])
    with under("cuts", column):
        raise InputError(f'a cut is "mean", "median", {{quantile: 0.75}} or a number, not {rule}')


def _above(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    """A mean that misses the cut only by rounding error is on it."""
    return values > place + 1e-12 * np.abs(place)


def _gap(values: np.ndarray, high: np.ndarray) -> np.ndarray:
    count, total = high.sum(axis=-1), (values * high).sum(axis=-1)
    return ratio(total, count) - ratio(values.sum(axis=-1) - total, high.shape[-1] - count)


def _between_rows(
    rng: np.random.Generator,
    draws: int,
    values: np.ndarray,
    high: np.ndarray,
    studies: np.ndarray,
    blocks: np.ndarray,
) -> np.ndarray:
    """The gaps when the rows' values are shuffled against their classes."""
    orders = Shuffles(studies, blocks).batches(rng, draws)
    return np.concatenate([_gap(values[order], high) for order in orders])


def _between_modules(
    rng: np.random.Generator,
    draws: int,
    values: np.ndarray,
    owners: np.ndarray,
    studies: np.ndarray,
    rule: Cut,
) -> np.ndarray:
    """The gaps when members are dealt at random to modules of the same sizes, and cut again."""
    sizes, gaps = np.bincount(owners), []
    for orders in Shuffles(studies[owners]).batches(rng, draws):
        means = _dealt(values, orders, owners.astype(np.uint32), len(sizes)) / sizes
        gaps.append(_gap(means, _above(means, _place(means, rule))))
    return np.concatenate(gaps)


@numba.njit(cache=True, nogil=True)
def _dealt(values: np.ndarray, orders: np.ndarray, owners: np.ndarray, modules: int) -> np.ndarray:
    """Each module's sum, when each member moves to the module of the one that `orders` names."""
    sums = np.zeros((len(orders), modules))
    for draw in range(len(orders)):
        for member in range(len(values)):
            sums[draw, owners[orders[draw, member]]] += values[member]
    return sums


def _against_chance(gap: float, gaps: np.ndarray, own: bool) -> dict[str, float]:
    """A column's gap at its `own` cut is always positive, so only a wider one counts."""
    gaps = gaps[~np.isnan(gaps)]
    if np.isnan(gap) or not len(gaps):
        return {"gap": gap} | dict.fromkeys(
            ("gap_chance", "excess", "ci_low", "ci_high", "p"), np.nan
        )
    tie = 1e-10 * np.abs(gaps).max()
    above, below = (
        permutation_p(h.sum(), len(gaps)) for h in (gaps >= gap - tie, gaps <= gap + tie)
    )
    excess = gap - gaps
    low, high = np.quantile(excess, [0.025, 0.975])
    return {
        "gap": gap,
        "gap_chance": gap - excess.mean(),
        "excess": excess.mean(),
        "ci_low": low,
        "ci_high": high,
        "p": float(above if own else min(1, 2 * min(above, below))),
    }
