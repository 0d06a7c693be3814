"""Feature names: taxonomic ranks, and matching across datasets that spell them differently."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from reaudit.errors import InputError, listed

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
_PREFIX = re.compile(r"^(?:.*[|;]\s*)?[kdpcofgst]__")


def at_rank(table: pd.DataFrame, rank: str | None) -> pd.DataFrame:
    """Keep one rank (species by default) of a table whose features are `|`-joined lineages."""
    if not table.columns.str.contains(r"\|[pcofgst]__").any():
        if rank:
            raise InputError("`rank` needs features named as lineages", key=("rank",))
        return table
    leaves = table.columns.str.rpartition("|").get_level_values(2)
    wanted = leaves.str.match(f"[{RANKS[rank or 'species']}]__")
    if not wanted.any():
        found = [name for name, codes in RANKS.items() if leaves.str.match(f"[{codes}]__").any()]
        raise InputError(f"no {rank or 'species'}; set `rank` to {listed(found)}", key=("rank",))
    ambiguous = leaves.duplicated(keep=False)
    return table.set_axis(leaves.where(~ambiguous, table.columns), axis=1).loc[:, wanted]


def plain_name(name: str) -> str:
    """A name without its rank prefix, and with spaces, underscores and case evened out."""
    return re.sub(r"[\s_]+", " ", _PREFIX.sub("", name)).strip().casefold()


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
