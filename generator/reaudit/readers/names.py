"""Feature names: taxonomic ranks, and matching across datasets that spell them differently."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations, compress

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.spelling import plain_name

RANKS = {
    "kingdom": "kd",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
    "strain": "t",
}
_STEP = re.compile(r"\s*[|;]\s*")
_RANK_OF = {f"{code}__": rank for rank, codes in RANKS.items() for code in codes}
_UNNAMED = re.compile(r"|NA|uncultured.*|unidentified|unclassified|.*metagenome", re.I)
Lineage = tuple[str, ...]


def at_rank(table: pd.DataFrame, rank: str | None) -> pd.DataFrame:
    """One rank of a table whose features are lineages: by default species, if it has them.

    Where a clade's row includes its children's, as in MetaPhlAn, the rank's own rows are kept.
    Otherwise, as in QIIME 2, the features are summed up to the rank.
    """
    lineages = [_lineage(name) for name in table.columns.tolist()]
    if max(map(len, lineages), default=0) < 2 and sum(map(bool, lineages)) * 2 <= len(lineages):
        if rank:
            raise InputError(
                "`rank` needs features named as lineages, or a taxonomy", key=("rank",)
            )
        return table
    present = {_RANK_OF[step[:3]] for steps in lineages for step in steps}
    found = [name for name in RANKS if name in present]
    nested = _nested(table, lineages)
    if not nested and not rank and max(map(len, lineages)) == 1:
        return table
    rank = rank or ("species" if nested or "species" in found else found[-1])
    if rank not in found:
        raise InputError(f"no {rank}; set `rank` to {listed(found)}", key=("rank",))
    above = list(RANKS)[: list(RANKS).index(rank) + 1]
    if nested and any(steps and _RANK_OF[steps[-1][:3]] == rank for steps in lineages):
        wanted = [bool(steps) and _RANK_OF[steps[-1][:3]] == rank for steps in lineages]
        return table.loc[:, wanted].set_axis(_names(list(compress(lineages, wanted)), rank), axis=1)
    if nested:
        # Only lower ranks have rows, such as species and strains: sum the highest of them.
        parents = set(lineages)
        tops = [bool(steps) and steps[:-1] not in parents for steps in lineages]
        table, lineages = table.loc[:, tops], list(compress(lineages, tops))
    cut = [tuple(s for s in steps if _RANK_OF[s[:3]] in above) for steps in lineages]
    table = table.loc[:, [bool(steps) for steps in cut]]
    table = table.set_axis(_names([steps for steps in cut if steps], rank), axis=1)
    return table.T.groupby(level=0).sum(skipna=False).T if table.columns.has_duplicates else table


def with_lineages(table: pd.DataFrame, lineages: pd.Series) -> pd.DataFrame:
    """Name each feature by its lineage, with a rank prefix on every step, padded as QIIME 2 does."""
    if len(absent := table.columns.difference(lineages.index)):
        raise InputError(f"the taxonomy lacks {len(absent):,} features: {listed(absent, 3)}")

    def prefixed(lineage: str) -> str:
        # mothur appends bootstrap values, and SILVA 132 numbers its ranks.
        steps = _STEP.split(re.sub(r"\([\d.]+\)(?=;|$)|D_\d+__", "", lineage).strip("; "))
        if steps[0][:3] in _RANK_OF or steps[0].lower() in ("unassigned", "unknown"):
            return ";".join(steps)
        return ";".join(f"{code}__{step}" for code, step in zip("kpcofgs", steps, strict=False))

    return table.set_axis(
        lineages[table.columns].fillna("").map(prefixed).astype(str) + ";__", axis=1
    ).rename_axis(columns=None)


def _lineage(name: str) -> Lineage:
    """The named steps of a lineage; none if this is not one."""
    if name[:3] not in _RANK_OF:
        return ()
    steps = _STEP.split(name)
    if len(steps) == 1:
        return (name,)
    return tuple(s for s in steps if s[:3] in _RANK_OF and not _UNNAMED.fullmatch(s[3:]))


def _nested(table: pd.DataFrame, lineages: list[Lineage]) -> bool:
    """Whether the same reads are counted at several ranks."""
    values = table.to_numpy()
    if max(map(len, lineages)) == 1:
        ranks = np.array([steps[0][0] if steps else "" for steps in lineages])
        totals = [np.nansum(values[:, ranks == code], axis=1) for code in set(ranks) - {""}]
        return any(np.isclose(a, b, rtol=0.05).mean() > 0.5 for a, b in combinations(totals, 2))
    # A lineage padded with empty ranks holds only the reads that could be named no further.
    position = {
        steps: i
        for i, (steps, name) in enumerate(zip(lineages, table.columns, strict=True))
        if steps and name.endswith(steps[-1])
    }
    if table.columns.has_duplicates:
        return False
    pairs = [(position[s[:-1]], i) for i, s in enumerate(lineages) if s[:-1] in position]
    exceeds = [
        (values[:, child] > values[:, parent] * 1.01 + 1e-4).any() for parent, child in pairs[:500]
    ]
    return bool(pairs) and np.mean(exceeds) < 0.05


def _names(lineages: list[Lineage], rank: str) -> list[str]:
    """The last step of each lineage, or all of it where that would be ambiguous."""

    def short(steps: Lineage) -> str:
        if _RANK_OF[steps[-1][:3]] != rank:
            return f"{steps[-1]}_unclassified"
        # Greengenes gives a species by its epithet alone.
        epithet = re.fullmatch(r"s__[a-z]+", steps[-1]) and steps[-2:][0].startswith("g__")
        return f"s__{steps[-2][3:]}_{steps[-1][3:]}" if epithet else steps[-1]

    names = {steps: short(steps) for steps in lineages}
    counts = Counter(names.values())
    return [names[steps] if counts[names[steps]] == 1 else "|".join(steps) for steps in lineages]


def match_features(
    names: Iterable[str], targets: Iterable[str], aliases: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Map each name to the one target that is the same feature. Ambiguous names stay unmatched."""
    same = {plain_name(a): plain_name(b) for a, b in (aliases or {}).items()}

    def by_plain_name(features: list[str]) -> dict[str, str]:
        keys = pd.Index([same.get(plain := plain_name(name), plain) for name in features])
        unique = ~keys.duplicated(keep=False)
        return {k: name for k, name, ok in zip(keys, features, unique, strict=True) if ok}

    names, targets = list(names), list(targets)
    ours, theirs = by_plain_name(names), by_plain_name(targets)
    exact = set(names) & set(targets)
    loose = {ours[k]: theirs[k] for k in ours if k in theirs and theirs[k] not in exact}
    return {
        name: name if name in exact else loose[name]
        for name in names
        if name in exact or name in loose
    }
