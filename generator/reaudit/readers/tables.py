"""Turn files into tables of samples: ids, numbers and joins."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed, unknown
from reaudit.readers import limits, matrices, profiles
from reaudit.readers.delimited import MISSING, Sheet, read_sheet
from reaudit.readers.layout import NUMBER
from reaudit.readers.names import with_lineages
from reaudit.readers.opening import format_of
from reaudit.readers.samples import matched, orientation

# A measurement, however it was typed, or what stands for one that failed.
_MEASUREMENT = re.compile(
    r"[-+−<>≤≥~(]?[.,'\s]*+\d[\d.,'\s]*+([eE][-+]?\d+)?\s?[%)]?"
    r"|(?i:n\.?d\.?|<? ?(bdl|lo[dq]))|#[A-Z/0]+[!?]"
)


def read_metadata(
    path: Path, name: str, id_columns: Sequence[str] = (), sheet: str | None = None
) -> pd.DataFrame:
    """Text columns indexed by id. The id is the first column unless named, and stays a column."""
    return read_typed_metadata(path, name, id_columns, sheet)[0]


def read_typed_metadata(
    path: Path, name: str, id_columns: Sequence[str] = (), sheet: str | None = None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The metadata, and the type of each column for which the file declares one."""
    if reader := matrices.READERS.get(format_of(path, name)):
        cells = reader(path, name, sheet).samples.astype(str)
        cells.insert(0, "" if "id" in cells else "id", cells.index)
        found = Sheet(name, cells.set_axis(pd.RangeIndex(len(cells)) + 2), 1, "\t")
    else:
        found = read_sheet(path, name, sheet=sheet)
        found = found if id_columns else profiles.with_ids_first(found, None)
    metadata = _text(found.cells).set_axis(ids := _ids(found, id_columns))
    if found.separator == ";":
        for column, words in metadata.items():
            if words.dropna().str.fullmatch(r"[-+]?\d+(,\d+)?").all():
                metadata[column] = words.str.replace(",", ".")
    if len(id_columns) < 2:
        metadata[(id_columns or metadata.columns)[0]] = ids  # where "NA" is no blank
    return metadata, found.types


def read_lineages(path: Path, name: str) -> pd.Series:
    """Each feature's lineage, from a taxonomy file of QIIME 2, mothur or DADA2."""
    lineages = profiles.lineages_in(features := read_metadata(path, name))
    if lineages is None:
        raise InputError(unknown("column", "Taxon", features), where=f"{name}:1")
    return lineages


def read_table(
    path: Path,
    name: str,
    *,
    id_columns: Sequence[str] = (),
    samples: str | None = None,
    known_ids: pd.Index | None = None,
    drop: Sequence[str] = (),
    sheet: str | None = None,
    by_lineage: bool = False,
    lineages: pd.Series | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a table as samples × numeric features, and the text columns that describe samples.

    `samples` is "rows" or "columns". Without it, `known_ids` (the metadata's) or the format settle
    which. `sheet` names an Excel sheet, an AnnData layer or a mothur label. `by_lineage` names the
    features by `lineages`, or by the file's own taxonomy, ready for `at_rank`.
    """
    if reader := matrices.READERS.get(format_of(path, name)):
        matrix = reader(path, name, sheet)
        table, text, features = matrix.values, _text(matrix.samples), _text(matrix.features)
    else:
        found = read_sheet(path, name, lambda header: [*_id_side(header, id_columns), *drop], sheet)
        table, text, features = _oriented(found, id_columns, samples, known_ids, drop, sheet)
    table = profiles.measured_features(table.drop(columns=list(drop), errors="ignore"), name)
    if (
        by_lineage
        and (own := profiles.lineages_in(features) if lineages is None else lineages) is not None
    ):
        table = with_lineages(table, own)
    ids = matched(table.index, known_ids, name)
    return table.set_axis(ids), text.reindex(table.index).set_axis(ids)


def stack(parts: dict[str, pd.DataFrame], absent: float = np.nan) -> pd.DataFrame:
    """Join tables of different samples. A column that one lacks is `absent` there."""
    frames = list(parts.values())
    columns = pd.Index(sorted(set().union(*(frame.columns.tolist() for frame in frames))))
    limits.require_shape(sum(map(len, frames)), len(columns), None)
    stacked = pd.concat([frame.reindex(columns=columns, fill_value=absent) for frame in frames])
    if len(twice := stacked.index[stacked.index.duplicated()]):
        holders = [name for name, frame in parts.items() if twice[0] in frame.index]
        raise InputError(f"samples {listed(twice)} appear in more than one of {listed(holders)}")
    return stacked.sort_index()


def _id_side(header: list[str], id_columns: Sequence[str]) -> Sequence[str]:
    two = profiles.mothur_header(header) or profiles.row_numbers_header(header)
    return [*id_columns, *header[: 2 if two else 0 if id_columns else 1]]


def _oriented(
    sheet: Sheet,
    id_columns: Sequence[str],
    samples: str | None,
    known_ids: pd.Index | None,
    drop: Sequence[str],
    label: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Samples × features, the text about samples, and the text about features."""
    sheet = profiles.with_ids_first(sheet, label)
    header, ids = sheet.cells.columns, _ids(sheet, id_columns)
    if "clade_name" in header[0] and "relative_abundance" in header:
        raise sheet.error("this is one sample's profile; join them with merge_metaphlan_tables.py")
    cells = sheet.cells.drop(columns=[*(id_columns or header[:1]), *drop], errors="ignore")
    numbers, text = (part.set_axis(ids) for part in _split_numbers(sheet, cells))
    if not id_columns:
        _require_ids_first(sheet, text, known_ids)
    numbers = profiles.without_totals(numbers, sheet.name)
    samples = samples or orientation(
        sheet, numbers, text, None if id_columns else header[0], known_ids
    )
    if samples == "rows":
        return numbers, text, pd.DataFrame()
    for column in text.columns.intersection([] if known_ids is None else known_ids):
        words = text[column].set_axis(cells.index)
        line = (words.notna() & pd.to_numeric(words, errors="coerce").isna()).idxmax()
        raise sheet.error(f'"{words[line]}" in column "{column}" is not a number', line)
    if "" in numbers:
        raise sheet.error("a column of numbers has no name")
    numbers = numbers.drop(columns=profiles.annotation_columns(numbers.columns))
    # A heading or a note among the features would leave every sample incomplete.
    if (empty := np.isnan(numbers.to_numpy()).all(axis=1)).any():
        numbers = numbers[~empty]
    return numbers.T, pd.DataFrame(index=numbers.columns), text


def _require_ids_first(sheet: Sheet, text: pd.DataFrame, known_ids: pd.Index | None) -> None:
    """Refuse a first column that is a sample's or a feature's values, while another names the rows."""
    first = sheet.cells.iloc[:, 0]
    names = [column for column, words in text.items() if words.is_unique and words.notna().all()]
    if names and first.str.fullmatch(NUMBER.pattern).all():
        a_sample = known_ids is not None and first.name in known_ids
        listed_ids = known_ids is not None and first.isin(known_ids).any()
        if a_sample or (first.str.contains(".", regex=False).any() and not listed_ids):
            raise sheet.error(
                f'the first column, "{first.name}", holds numbers; say which holds the ids, '
                f"as with `id: {names[0]}`"
            )


def _ids(sheet: Sheet, columns: Sequence[str]) -> pd.Index:
    for column in columns:
        if column not in sheet.cells:
            raise InputError(unknown("column", column, sheet.cells, sheet.name), key=("id",))
    first, *rest = (
        sheet.cells[c].fillna("").str.strip() for c in columns or sheet.cells.columns[:1]
    )
    ids = first.str.cat(rest, sep=" / ") if rest else first
    if (blank := first == "").any():
        raise sheet.error("this row has no id", blank.idxmax())
    if (twice := ids.duplicated()).any():
        repeated = ids[twice.idxmax()]
        advice = (
            ""
            if columns
            else f'. If the ids are not in "{first.name}", name their column with `id`'
        )
        raise sheet.error(
            f'the id "{repeated}" is also on line {(ids == repeated).idxmax()}{advice}',
            twice.idxmax(),
        )
    return pd.Index(ids.array, dtype=str)


def _text(cells: pd.DataFrame) -> pd.DataFrame:
    stripped = pd.DataFrame({c: cells[c].astype(str).str.strip() for c in cells}, cells.index)
    return stripped.mask(stripped.isin(MISSING))


def _split_numbers(sheet: Sheet, cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column that is mostly numbers must be all numbers; any other column is text."""
    numeric = np.array([dtype.kind in "fiu" for dtype in cells.dtypes], dtype=bool)
    text, converted = _text(cells.loc[:, ~numeric]), {}
    # Spreadsheets write decimal commas only where semicolons separate the cells.
    commas = sheet.separator == ";" and any(
        words.str.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?").any() for _, words in text.items()
    )
    for column, words in text.items():
        values = _numbers(words.str.replace(",", ".") if commas else words)
        wrong = values.isna() & words.notna()
        if commas and (points := values.notna() & words.str.contains(".", regex=False)).any():
            raise _mixed_decimals(sheet, column, points.idxmax())
        if not wrong.any():
            converted[column] = values
        elif sum(bool(_MEASUREMENT.fullmatch(w)) for w in words.dropna()) * 2 >= words.count():
            line = wrong.idxmax()
            raise sheet.error(
                f'"{words[line]}" in column "{column}" is not a number. Write it as 1234.5, '
                "leave it blank, or list the column under `drop`",
                line,
            )
    numbers = cells.loc[:, numeric]
    if commas and len(points := np.argwhere(numbers.to_numpy(dtype=float) % 1 > 0)):
        raise _mixed_decimals(sheet, numbers.columns[points[0][1]], cells.index[points[0][0]])
    if converted:
        numbers = pd.concat([numbers, pd.DataFrame(converted, cells.index)], axis=1)
    matrix = numbers.to_numpy(dtype=float)
    if (infinite := np.isinf(matrix)).any():
        row, position = np.argwhere(infinite)[0]
        raise sheet.error(f'column "{numbers.columns[position]}" is infinite', cells.index[row])
    table = pd.DataFrame(matrix, cells.index, numbers.columns, copy=False)
    return table, text.drop(columns=list(converted))


def _numbers(words: pd.Series) -> pd.Series:
    """NaN where a cell is no number. Unlike `to_numeric`, a cast rounds correctly."""
    return words.where(pd.to_numeric(words, errors="coerce").notna()).astype(float)


def _mixed_decimals(sheet: Sheet, column: object, line: int) -> InputError:
    return sheet.error(
        f'column "{column}" has a point in a number, but other cells have decimal commas; '
        "save the file with one decimal mark, and no thousands separators",
        line,
    )
