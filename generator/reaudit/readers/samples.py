"""Which axis of a table holds the samples, and which row of the metadata each one is."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import pandas as pd

from reaudit.errors import InputError, listed, note
from reaudit.readers.delimited import Sheet
from reaudit.readers.known import SAMPLE_SUFFIX, Format
from reaudit.readers.lineages import lineages_in

_FEATURE_WORD = re.compile(r"gene|species|genus|taxon|taxa|taxonomy|otu|asv|feature|pathway", re.I)
_FEATURE_NAME = re.compile(
    r"(?:^|[|;]\s*)(?:sk|[rkdpcofgs])__|^(?i:z?otu|asv)_?\d+$|^[0-9a-f]{32}$|PWY"
)
_CHOOSE = "say which are samples, with `samples: rows` or `samples: columns`"


class NoSampleMatches(InputError):
    """`names` are those of the table's rows and columns, which another metadata column may hold."""

    names: pd.Index


def orientation(
    sheet: Sheet,
    table: pd.DataFrame,
    text: pd.DataFrame,
    id_name: str | None,
    known: pd.Index | None,
    tool: Format,
) -> str:
    """Either "rows" or "columns". `id_name` heads the first column, unless the user named the ids."""
    rows, columns = table.index, table.columns
    by_tool = bool(id_name) and tool.samples == "columns"
    if known is None:
        if (
            id_name is None
            or tool.samples == "rows"
            or _named_as_features(columns)
            or rows.equals(columns)
        ):
            return "rows"
        described = len(text.columns) and lineages_in(text) is None
        if by_tool or (_named_as_features(rows) and not described):
            return "columns"
        if (
            _named_as_features(rows)
            or _FEATURE_WORD.fullmatch(id_name)
            or not (id_name or described)
        ):
            raise sheet.error(
                f"the rows are {listed(rows, 3)} and the columns are {listed(columns, 3)}; {_CHOOSE}"
            )
        return "rows"
    in_rows, in_columns = (respelled(ids, known).isin(known).any() for ids in (rows, columns))
    if in_rows and in_columns and not by_tool:
        raise sheet.error(
            f"both the row names and the column names match the metadata's ids; {_CHOOSE}"
        )
    if not in_rows and not in_columns:
        error = NoSampleMatches(
            f"no sample matches the metadata. Its ids are {listed(known, 3)}; here the rows "
            f"are {listed(rows, 3)} and the columns are {listed(columns, 3)}. If the columns' names "
            'only contain the ids, pick them with a pattern, as in `sample_columns: "*_reads"`',
            where=f"{sheet.name}:{sheet.header_line}",
        )
        error.names = rows.union(columns)
        raise error
    return "columns" if in_columns else "rows"


def matched(ids: pd.Index, known: pd.Index | None, name: str) -> pd.Index:
    """The ids as the metadata spells them, with a note if that changes any."""
    new = respelled(ids, known)
    if (changed := new != ids).any():
        first = changed.argmax()
        note(f'{name}: {changed.sum():,} ids are respelled, as "{ids[first]}" is to "{new[first]}"')
    return new


def respelled(ids: pd.Index, known: pd.Index | None) -> pd.Index:
    """Undo a profiler's suffix and R's `make.names`, where that pairs ids one to one."""
    own, theirs = ids.tolist(), set() if known is None else set(known.tolist())
    if theirs.issuperset(own):
        return ids
    bare = [i if i in theirs else SAMPLE_SUFFIX.sub("", i) for i in own]
    if len(set(bare)) < len(own) or (known is None and not set(bare).isdisjoint(own)):
        bare = own
    ours, free = [i for i in bare if i not in theirs], theirs.difference(bare)
    # One of a pair must be exactly what R makes of the other.
    pairs = {a: b for a, b in paired(ours, free, _r_name).items() if _r_name(a) in (a, b)}
    return pd.Index([pairs.get(i, i) for i in bare], dtype=str)


def paired(ours: Iterable[str], theirs: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Pair the ids that have the same key, which no other id on either side has."""

    def by_key(ids: Iterable[str]) -> dict[str, str]:
        keys = {i: key(i) for i in ids}
        counts = Counter(keys.values())
        return {k: i for i, k in keys.items() if counts[k] == 1}

    if not (right := by_key(theirs)):
        return {}
    return {i: right[k] for k, i in by_key(ours).items() if k in right}


def loose_id(sample: str) -> str:
    """An id without what spreadsheets and R change: case, punctuation, and how a number is written."""
    text = re.sub(r"^x(?=\d)", "", sample.casefold())
    if re.fullmatch(r"\d+(\.0+|(\.\d+)?e\+?\d{1,2})", text):
        text = f"{float(text):.0f}"
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]+", " ", text))


def _r_name(sample: str) -> str:
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", sample) else "X"
    return prefix + re.sub(r"[^\w.]", ".", sample) + "." * (sample == "NA")


def _named_as_features(names: pd.Index) -> bool:
    some = names[:: len(names) // 200 + 1]
    return sum(bool(_FEATURE_NAME.search(name)) for name in some) * 2 > len(some)
