"""Taxonomic lineages: where their ranks come from, and how they are written."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from reaudit.errors import InputError, unknown
from reaudit.readers.known import LINEAGE_COLUMN, RANK_COLUMN, SEVEN_RANKS, STRATUM

CODES = {
    "realm": "r",
    "domain": "d",
    "kingdom": "k",
    "phylum": "p",
    "class": "c",
    "order": "o",
    "family": "f",
    "genus": "g",
    "species": "s",
    "strain": "t",
}
_RANK_OF = {code: rank for rank, code in CODES.items()} | {"sk": "domain", "superkingdom": "domain"}
# R turns the bars and semicolons in a column's name into dots.
_BETWEEN = re.compile(r"\s*[|;]\s*|\.+(?=[a-z]{0,2}__)")
_STEP = re.compile(r"(?:([a-z][a-z0-9]*)?__)?(.*)", re.S)
_UNNAMED = re.compile(r"|NA|uncultured.*|unidentified|unclassified|.*metagenome", re.I)
_BOOTSTRAP = re.compile(r"\([\d.]+\)(?=[;,]|$)")
_SINTAX = re.compile(r"(?:^|,)([dkpcofgs]):")
_SILVA = re.compile(r"D_(\d+)__")


class Step(NamedTuple):
    """`rank` is empty where nothing tells it."""

    rank: str
    name: str

    def __str__(self) -> str:
        return f"{CODES.get(self.rank, self.rank)}__{self.name}" if self.rank else self.name

    @property
    def named(self) -> bool:
        return not _UNNAMED.fullmatch(self.name)


Lineage = tuple[Step, ...]


def parse(texts: Iterable[str], ranks: Sequence[str] = ()) -> list[Lineage]:
    """The steps of each lineage. One with no prefixes takes `ranks` by position."""
    parsed: dict[str, Lineage] = {}
    texts = list(texts)
    for text in set(texts):
        bare = _with_prefixes(text).strip(";| ")
        parts = [bare] if STRATUM.fullmatch(bare) and not ranks else _BETWEEN.split(bare)
        steps = tuple(_step(part, alone=len(parts) == 1, ranks=ranks) for part in parts)
        if ranks and not any(step.rank for step in steps):
            if any(step.named for step in steps[len(ranks) :]):
                raise InputError(
                    f'`ranks` lists {len(ranks)} ranks, but "{text}" has {len(steps)}',
                    key=("ranks",),
                )
            steps = tuple(Step(rank, step.name) for rank, step in zip(ranks, steps, strict=False))
        parsed[text] = steps
    return [parsed[text] for text in texts]


def _with_prefixes(text: str) -> str:
    """Rewrite the ranks of SINTAX and of SILVA 132, and drop the bootstrap values of a classifier."""
    if _SINTAX.match(text):
        return _SINTAX.sub(r";\1__", _BOOTSTRAP.sub("", text))
    if text.startswith("D_0__"):
        return _SILVA.sub(lambda m: str(Step(SEVEN_RANKS[min(int(m[1]), 6)], "")), text)
    return _BOOTSTRAP.sub("", text) if ";" in text else text


def _step(text: str, *, alone: bool, ranks: Sequence[str]) -> Step:
    match = _STEP.fullmatch(text)
    assert match
    prefix = match[1] or ""
    if alone and prefix not in _RANK_OF and prefix not in ranks:
        return Step("", text)
    return Step(_RANK_OF.get(prefix, prefix), match[2])


def rank_named(word: str) -> str:
    """The rank that a column's name or a cell stands for, as `Genus` or `G` do; else the word."""
    return _RANK_OF.get(word := word.strip().lower(), word)


def describes_taxa(column: str) -> bool:
    named = LINEAGE_COLUMN.fullmatch(column) or RANK_COLUMN.fullmatch(column)
    return bool(named) or column.lower() in (*CODES, "name")


def rank_column(features: pd.DataFrame) -> pd.Series | None:
    """Each feature's own rank, where a column gives it."""
    for column in filter(RANK_COLUMN.fullmatch, map(str, features)):
        ranks = features[column].fillna("").map(rank_named)
        if ranks.isin(list(CODES)).any():
            return ranks.str.replace(r"\W", "", regex=True)
    return None


def lineages_in(
    features: pd.DataFrame, column: str | None = None, ranks: Sequence[str] = ()
) -> pd.Series | None:
    """Each feature's lineage, with the ranks that the table or its format (`ranks`) tells.

    It comes from `column`, a column that is named as a taxonomy, one column for each rank, or
    a column of ranks beside the features' names.
    """
    if column and column not in features:
        raise InputError(unknown("column", column, features), key=("taxonomy_column",))
    by_rank = {rank_named(str(name)): name for name in features if len(str(name)) > 2}
    own_ranks = rank_column(features)
    found = column or next((c for c in features if LINEAGE_COLUMN.fullmatch(str(c))), None)
    if own_ranks is not None and found and not features[found].str.contains("[;|]").any():
        found = column
    if found is not None and rank_named(found) not in CODES:
        texts = features[found].fillna("")
        if "rank_lineage" in features:
            pairs = zip(texts, features["rank_lineage"].fillna(""), strict=True)
            return pd.Series([_paired(*pair) for pair in pairs], features.index, dtype=str)
        if own_ranks is not None:
            return _ending_in(texts, own_ranks)
        return _by_position(texts, ranks)
    if named := [rank for rank in CODES if rank in by_rank and column in (None, by_rank[rank])]:
        first, *rest = (
            f"{CODES[rank]}__"
            + features[by_rank[rank]].fillna("").str.replace(r"^\w__", "", regex=True)
            for rank in named
        )
        return first.str.cat(rest, sep=";") if rest else first
    if own_ranks is not None:
        names = features.get("name", features.index.to_series()).fillna("")
        return _ending_in(names, own_ranks)
    return None


def _written(steps: Iterable[Step]) -> str:
    return ";".join(map(str, steps))


def _paired(names: str, ranks: str) -> str:
    words = (re.sub(r"\W", "", rank_named(rank)) for rank in ranks.split(";"))
    return _written(map(Step, words, names.split(";")))


def _ending_in(texts: pd.Series, ranks: pd.Series) -> pd.Series:
    ended = (
        _written([*steps[:-1], Step(steps[-1].rank or rank, steps[-1].name)])
        for steps, rank in zip(parse(texts), ranks, strict=True)
    )
    return pd.Series(list(ended), texts.index, dtype=str)


def _by_position(texts: pd.Series, ranks: Sequence[str]) -> pd.Series:
    """Only mothur puts a bootstrap value on each step. A deeper lineage is from another database."""
    ranks = ranks or (SEVEN_RANKS if texts.str.contains(r"\(\d+\);").any() else ())
    if not ranks or max(map(len, parse(texts))) > len(ranks):
        return texts
    return pd.Series(list(map(_written, parse(texts, ranks))), texts.index, dtype=str)
