"""Take one rank from a table of taxa, so that every read is counted once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.account import classified, set_aside, understood
from reaudit.readers.known import PLAIN, SEVEN_RANKS
from reaudit.readers.lineages import CODES, Lineage, parse, rank_named

# How far a clade's parts may exceed it, beyond the rounding of each.
_TOLERANCE = 0.01
_FEWEST_FOR_A_SHARE = 20
_MAY_BE_LINEAGE = re.compile(r"__|[|;]|^[dk]:")
_BINOMIAL = re.compile(r"^(?:s__)?\[?([A-Z0-9][A-Za-z0-9-]*(?:_[A-Z]{1,2})?)\]?[ _][a-z]{2}")


def at_rank(
    table: pd.DataFrame,
    rank: str | None = None,
    *,
    taxonomy: pd.Series | None = None,
    ranks: Sequence[str] = (),
    cumulative: bool | None = None,
) -> pd.DataFrame:
    """One rank of a table whose features are lineages, or have one in `taxonomy`.

    Where rows are `cumulative`, a clade's includes its children's, as in MetaPhlAn, and the rank's
    own rows are kept. Otherwise, as in QIIME 2, the features are summed up to the rank. With no
    `rank`, features that have names of their own stay as they are, unless they are cumulative.
    """
    if taxonomy is not None and len(absent := table.columns.difference(taxonomy.index)):
        raise InputError(
            f"the taxonomy lacks {len(absent):,} features: {listed(absent, 3)}", key=("taxonomy",)
        )
    texts = (table.columns if taxonomy is None else taxonomy[table.columns].fillna("")).tolist()
    if not (rank or ranks or any(map(_MAY_BE_LINEAGE.search, texts))):
        return table
    unassigned, ranks = PLAIN.unassigned_rows, [rank_named(name) for name in ranks]
    lineages = parse(["" if unassigned.fullmatch(text) else text for text in texts], ranks)
    classified(table.columns, lineages)
    order = list(ranks or CODES)
    found = [r for r in order if r in {s.rank for steps in lineages for s in steps if s.named}]
    parents = _parents(lineages)
    deep = max(map(len, lineages), default=0) > 1
    nested = not found and taxonomy is None and (parents >= 0).sum() * 2 >= len(parents) > 0
    unranked = [steps for steps in lineages if any(s.named and not s.rank for s in steps[:-1])]
    if (rank and (not found or (rank not in found and len(unranked) * 2 > len(lineages)))) or (
        nested and cumulative is not False and _are_cumulative(table, parents)
    ):
        raise _no_ranks(unranked)
    ranked = sum(any(step.rank for step in steps) for steps in lineages)
    if not found or not (rank or deep or ranked * 2 > len(lineages)):
        return table

    declared = cumulative is not None
    if cumulative is None and deep:
        cumulative = _are_cumulative(table, parents, need_a_sum=taxonomy is not None)
    elif cumulative is None:
        cumulative = _totals_fall(table, lineages, found)
    if not (rank or cumulative) and (taxonomy is not None or not deep):
        understood("ranks" if found[1:] else "rank", ", ".join(found) if taxonomy is None else "")
        return table
    rank = _chosen(rank or ("species" if cumulative or "species" in found else found[-1]), found)
    understood("rank", rank)

    has_lineage = np.array([any(s.rank and s.named for s in steps) for steps in lineages])
    set_aside(table.columns[~has_lineage], "feature", "with no lineage")
    wanted = has_lineage
    if cumulative:
        wanted = has_lineage & _first_at(rank, order, lineages, parents, deep)
        set_aside(table.columns[has_lineage & ~wanted], "row", "of other ranks")
        if deep:
            if not declared:
                _require_within_clades(table, parents)
            _account_for_rest(table, wanted, has_lineage & (parents < 0), rank)
    cut = [_cut(steps, rank, order) for steps in compress(lineages, wanted)]
    table = table.loc[:, wanted].set_axis(_names(cut, rank), axis=1)
    classified(table.columns, cut)
    return table.T.groupby(level=0).sum(skipna=False).T if table.columns.has_duplicates else table


def taxa_by_rank(features: pd.Index, taxa: Mapping[str, Mapping[str, str]]) -> dict[str, pd.Series]:
    """For each rank that tells features apart, each one's taxon; NaN where it has none.

    The rank "feature" is the features themselves, unless another rank is just that. Species with no
    lineage still have a genus.
    """
    names = features.astype(str).to_series(index=features)
    known = pd.DataFrame([taxa.get(name, {}) for name in names], features)
    ranks = {rank: known[rank] for rank in known if known[rank].nunique() > 1}
    genera = names.str.extract(_BINOMIAL)[0]
    if "genus" not in ranks and genera.notna().mean() > 0.5:
        ranks |= {"genus": "g__" + genera, "species": names}
    if "species" in ranks:
        # Greengenes gives a species by its epithet alone.
        bare = ranks["species"].str.fullmatch("s__[a-z]+").fillna(False)
        genus = ranks.get("genus", names).str[3:]
        ranks["species"] = ranks["species"].mask(
            bare, "s__" + genus + "_" + ranks["species"].str[3:]
        )
    if not any(own.nunique() == len(features) for own in ranks.values()):
        ranks["feature"] = names
    return ranks


def require_one_whole(table: pd.DataFrame) -> None:
    """Refuse shares that add up to several wholes, with a top row: ranks under names that hide them."""
    values = table.iloc[:50].to_numpy(dtype=float)
    if len(values) < 2 or not values.size or np.isin(values, (0, 1)).all():
        return
    totals, least = np.nansum(values, axis=1), np.fmin.reduce(values, axis=0)
    top = np.nan_to_num(least).argmax()
    # Similarities and identities are all near the whole, and shares are not.
    all_alike = least.min() > 0.7 * least[top]
    for whole in (1, 100):
        times = round(totals[0] / whole)
        at_top = 0.9 * whole <= least[top] and (values[:, top] <= whole * 1.001).all()
        if (
            1 < times <= len(CODES)
            and at_top
            and not all_alike
            and np.allclose(totals, times * whole, rtol=_TOLERANCE)
        ):
            raise InputError(
                f'each sample adds up to {times * 100}%, and "{table.columns[top]}" alone is nearly '
                "all of it, so reads are counted at several ranks. Give the ranks in a column "
                "`rank` or as prefixes, or say `cumulative: false` if the rows are separate"
            )


def _no_ranks(lineages: Sequence[Lineage]) -> InputError:
    longest = max(lineages, key=len, default=())
    if len(longest) < 2:
        return InputError("`rank` needs features named as lineages, or a taxonomy", key=("rank",))
    if longest[-1].rank:
        return InputError(
            f'nothing tells the higher ranks of "{";".join(map(str, longest))}"; they need '
            "prefixes, or a column `rank_lineage`, as taxpasta writes with --add-rank-lineage",
            key=("rank",),
        )
    return InputError(
        f'nothing tells the ranks of "{";".join(map(str, longest))}". List all {len(longest)} in '
        f"order under `ranks`, as in `ranks: [{', '.join(SEVEN_RANKS[: len(longest)])}"
        f"{', ...' if len(longest) > len(SEVEN_RANKS) else ''}]`",
        key=("rank",),
    )


def _chosen(rank: str, found: Sequence[str]) -> str:
    """Databases call the top rank by either name."""
    synonym = {"kingdom": "domain", "domain": "kingdom"}.get(rank)
    if rank not in found and synonym not in found:
        raise InputError(f"no {rank}; set `rank` to {listed(found, 12)}", key=("rank",))
    return rank if rank in found else str(synonym)


def _parents(lineages: Sequence[Lineage]) -> np.ndarray:
    """The position of the nearest row that each lineage continues, or -1."""
    position = {steps: i for i, steps in enumerate(lineages)}
    if len(position) < len(lineages):
        # Two rows of one lineage are two features, and neither is a clade's total.
        repeated = {steps for steps, count in Counter(lineages).items() if count > 1}
        position = {steps: i for steps, i in position.items() if steps not in repeated}
    nearest = (
        next((position[s[:n]] for n in range(len(s) - 1, 0, -1) if s[:n] in position), -1)
        for s in lineages
    )
    return np.fromiter(nearest, int, len(lineages))


def _clades(table: pd.DataFrame, parents: np.ndarray) -> tuple[pd.DataFrame, ...]:
    """For each row that has children, by sample: its value, their sum, and the slack allowed."""
    children = table.loc[:, parents >= 0].T.groupby(parents[parents >= 0])
    parts = children.sum()
    whole = table.iloc[:, parts.index].T.set_axis(parts.index)
    rounding = (children.size() + 1) * _last_digit(table) / 2
    return whole, parts, (whole.abs() * _TOLERANCE).add(rounding, axis=0)


def _last_digit(table: pd.DataFrame) -> float:
    """The step to which the values were rounded. Counts are exact."""
    values = np.nan_to_num(table.iloc[:20].to_numpy(dtype=float))
    places = next((n for n in range(6) if np.allclose(values, values.round(n), 0, 1e-9)), 5)
    return 10.0**-places if places else 0.0


def _are_cumulative(table: pd.DataFrame, parents: np.ndarray, need_a_sum: bool = False) -> bool:
    """Whether most clades hold at least as much as their children together."""
    if (parents < 0).all() or _adds_up_to_one(table):
        return False
    whole, parts, slack = _clades(table, parents)
    holds = ~(parts > whole + slack).any(axis=1)
    equals = ((whole - parts).abs() <= slack).all(axis=1) & (whole > 0).any(axis=1)
    if holds.mean() <= 0.5 or (need_a_sum and not equals.any()):
        return False
    if holds.mean() < 0.9 and not equals.any():
        raise InputError(
            f'some rows, such as "{table.columns[holds.idxmax()]}", could include the rows under '
            f'them, and others, such as "{table.columns[holds.idxmin()]}", cannot; say '
            "`cumulative: true` if they do, or `cumulative: false` if each read is in one row"
        )
    return True


def _adds_up_to_one(table: pd.DataFrame) -> bool:
    totals = table.sum(axis=1)
    return any(np.allclose(totals, whole, rtol=1e-3) for whole in (1, 100))


def _totals_fall(table: pd.DataFrame, lineages: Sequence[Lineage], found: Sequence[str]) -> bool:
    """For names with no lineage: whether each rank holds at least the reads of the next."""
    own = np.array([steps[0].rank for steps in lineages])
    leftovers = table.columns[own != found[-1]].str.contains("(?i)unclassified|unknown")
    if len(found) < 2 or leftovers.sum() * 2 > len(leftovers) or _adds_up_to_one(table):
        return False
    totals = [table.loc[:, own == rank].sum(axis=1) for rank in found]
    falls = [(lower <= upper * (1 + _TOLERANCE)).mean() > 0.9 for upper, lower in pairwise(totals)]
    alike = [np.isclose(upper, lower, rtol=0.05).mean() > 0.5 for upper, lower in pairwise(totals)]
    return all(falls) or any(alike)


def _require_within_clades(table: pd.DataFrame, parents: np.ndarray) -> None:
    whole, parts, slack = _clades(table, parents)
    if len(over := np.argwhere((parts > whole + slack).to_numpy())):
        clade, sample = over[0]
        raise InputError(
            f'in "{table.index[sample]}", the rows under "{table.columns[parts.index[clade]]}" add '
            f"up to {parts.iat[clade, sample]:g}, but it has {whole.iat[clade, sample]:g}, so some "
            "reads would count twice. Correct the file, or say `cumulative: true` to take one "
            "rank's rows as they are"
        )


def _account_for_rest(table: pd.DataFrame, kept: np.ndarray, tops: np.ndarray, rank: str) -> None:
    """The kept rows, and the reads that were named only to a higher rank, make up the top rows."""
    whole, taken = table.loc[:, tops].sum(axis=1), table.loc[:, kept].sum(axis=1)
    slack = whole * _TOLERANCE + kept.sum() * _last_digit(table) / 2
    if (over := taken > whole + slack).any():
        sample = over.idxmax()
        raise InputError(
            f'in "{sample}", the rows at the rank {rank} add up to {taken[sample]:g}, but the '
            f"file holds {whole[sample]:g}, so some reads would count twice"
        )
    if (rest := 1 - taken.sum() / (whole.sum() or 1)) > 0.001 and whole.any():
        # The account is published, and the share in a few samples is a statistic of a few people.
        share = f"{rest:.1%}" if len(table) >= _FEWEST_FOR_A_SHARE else "some"
        understood("reads left out, as named only to a higher rank", share)


def _first_at(
    rank: str, order: Sequence[str], lineages: Sequence[Lineage], parents: np.ndarray, deep: bool
) -> np.ndarray:
    """The rows that reach the rank, and are not part of another that does."""
    lower = set(order[order.index(rank) :]) if deep else {rank}
    reaches = np.array([any(step.rank in lower for step in steps) for steps in lineages])
    inside = reaches[parents] & (parents >= 0)
    return reaches & ~inside


def _cut(steps: Lineage, rank: str, order: Sequence[str]) -> Lineage:
    """The named steps down to the rank."""
    own = [step.rank for step in steps]
    if rank in own:
        return tuple(step for step in steps[: own.index(rank) + 1] if step.named) or steps[:1]
    lower = order[order.index(rank) + 1 :]
    end = next((i for i, found in enumerate(own) if found in lower), len(steps))
    cut = tuple(step for step in steps[:end] if step.named)
    if end < len(steps) and (not cut or not all(step.rank for step in cut)):
        raise InputError(
            f'nothing tells the {rank} of "{";".join(map(str, steps))}"; give a `taxonomy` whose '
            "lineages have a prefix or a column for each rank",
            key=("rank",),
        )
    return cut


def _names(lineages: Sequence[Lineage], rank: str) -> list[str]:
    """The last step of each lineage, or all of it where that would be ambiguous."""

    def short(steps: Lineage) -> str:
        last = steps[-1]
        if last.rank != rank:
            return f"{last}_unclassified"
        # Greengenes gives a species by its epithet alone.
        epithet = rank == "species" and re.fullmatch("[a-z]+", last.name)
        if epithet and steps[-2:][0].rank == "genus":
            return f"s__{steps[-2].name}_{last.name}"
        return str(last)

    names = {steps: short(steps) for steps in set(lineages)}
    counts = Counter(names.values())
    return [names[s] if counts[names[s]] == 1 else "|".join(map(str, s)) for s in lineages]
