"""Labels that differ only in how they were typed."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from reaudit.errors import InputError, listed

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")


def spelling_key(label: str) -> str:
    """A label without its case, spacing, padding zeros and stray punctuation.

    Signs stay, as in CD4+ and CD4-, and so does a gap between digits, as in 1-11 and 11-1.
    """
    label = unicodedata.normalize("NFKC", label)
    if _NUMBER.fullmatch(label):
        return label.lstrip("0").removesuffix(".0") or "0"
    text = label.casefold().strip(' .,;:_"`')
    text = re.sub(r"(?<=[^\W\d_])[\s_.-]+(?=[^\W_])|(?<=\d)[\s_.-]+(?=[^\W\d_])", "", text)
    return re.sub(r"(?<=[^\W\d_])0+(?=\d)", "", re.sub(r"[\s_]+", " ", text))


def require_one_spelling(
    metadata: pd.DataFrame, columns: Iterable[str], numbers: bool = True
) -> None:
    """Refuse a column in which one study, subject or level would count as two.

    Without `numbers`, a column of them passes, since 7 and 7.0 will be read as one value.
    """
    for column in metadata.columns.intersection(list(columns)):
        counts = metadata[column].dropna().astype(str).value_counts()
        keys = counts.index.map(spelling_key)
        if keys.has_duplicates and (numbers or not all(map(_NUMBER.fullmatch, counts.index))):
            alike = counts[keys == keys[keys.duplicated()][0]]
            rarest = metadata.index[metadata[column].astype(str) == alike.index[-1]]
            raise InputError(
                f'column "{column}" holds {listed(alike.index)}, which differ only in spelling '
                f'("{alike.index[-1]}" is in {listed(rarest, 3)}). Correct the metadata or, if they '
                f"are not the same, give the dataset `distinct: [{column}]`"
            )
