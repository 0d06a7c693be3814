"""Read the results that another program wrote: its tables, and a JSON file of values."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.errors import InputError, listed, unknown
from reaudit.readers.delimited import MISSING, Sheet, read_sheet
from reaudit.readers.significance import significance

_TEXT_FILES = (".tsv", ".csv", ".txt")
_FEATURE_COLUMNS = {"feature", "taxon", "taxa", "species"}
_ADONIS_COLUMNS = ["Df", "SumOfSqs", "R2", "F", "Pr(>F)"]
# Early releases of MaAsLin 3 named its two models by their form.
_MAASLIN_MODELS = {"LM": "abundance", "linear": "abundance", "logistic": "prevalence"}
# The first ANCOM-BC gives a table for each statistic, whose columns are named only by their terms.
_ANCOMBC_FILES = ("p_val", "q_val")
_MAASLIN_SHARED = {"metadata", "value", "name", "pval_joint", "qval_joint", "N"}


def read_values(path: Path, name: str) -> dict[str, Any]:
    """The named values of a JSON object."""
    try:
        values = json.loads(path.read_bytes())
    except ValueError as error:
        where = f"{name}:{getattr(error, 'lineno', 1)}"
        raise InputError(f"invalid JSON: {getattr(error, 'msg', error)}", where=where) from None
    if not isinstance(values, dict):
        raise InputError('this must be an object, as in {"auc": 0.8}', where=f"{name}:1")
    # R's jsonlite writes a single value as a list of one.
    return {key: v[0] if isinstance(v, list) and len(v) == 1 else v for key, v in values.items()}


def read_results(path: Path, name: str, id_columns: Sequence[str] = ()) -> pd.DataFrame:
    """A table of results, typed and indexed by what tells its rows apart. It may have no rows.

    Without `id_columns`, the id is the first column, with as many more columns of text as it takes.
    """
    sheet = _sheet(path, name)
    cells = sheet.cells.astype(str).apply(lambda column: column.str.strip())
    for column in id_columns:
        if column not in cells:
            raise InputError(unknown("column", column, cells, name), key=("id",))
    if cells.columns.empty:
        return pd.DataFrame(index=pd.Index([], name="id"))
    ids = list(id_columns)
    if not ids:
        cells = _without_row_numbers(cells)
        cells, ids = _tool(cells)(cells)
    _require_distinct(sheet, cells[ids])
    table = cells.set_index(ids).rename_axis([column or "id" for column in ids])
    if (holds := path.stem) in _ANCOMBC_FILES and not id_columns:
        table = table.rename(columns=lambda term: term if significance(term) else f"{holds}.{term}")
    table = table.mask(table.isin(MISSING))
    return pd.DataFrame({column: _typed(words) for column, words in table.items()}, table.index)


def _sheet(path: Path, name: str) -> Sheet:
    if path.suffix.lower() in _TEXT_FILES:
        lines = path.read_text("utf-8-sig", "replace").strip("\r\n").splitlines() or [""]
        if len(lines) == 1:
            # A list of discoveries is only a header when there are none.
            header = [cell.strip('" ') for cell in re.split(r"[\t,;]", lines[0])]
            cells = pd.DataFrame(columns=list(dict.fromkeys(header)) if any(header) else [])
            return Sheet(name, cells, 1, "\t")
        if lines[0].startswith("Permutation test for adonis"):
            return _printed_adonis(lines, name)
    sheet = read_sheet(path, name)
    if sheet.separator != ";":
        return sheet
    # R's write.csv2 writes decimal commas.
    cells = sheet.cells.replace(r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$", r"\1.\2", regex=True)
    return Sheet(name, cells, sheet.header_line, ";")


def _printed_adonis(lines: list[str], name: str) -> Sheet:
    """The table in what vegan's `adonis2` prints, as `capture.output` or `sink` saves it."""
    start = next((n for n, line in enumerate(lines, 1) if line.split() == _ADONIS_COLUMNS), None)
    if start is None:
        raise InputError("there is no table of adonis2 here; use write.csv", where=f"{name}:1")
    rows = {}
    for number, line in enumerate(lines[start:], start + 1):
        words = line.rstrip("*. ").replace("< ", "").split()
        size = 3 if words[:1] in (["Residual"], ["Total"]) else 5
        rows[number] = [" ".join(words[:-size]), *words[-size:], *[""] * (5 - size)]
        if words[:1] == ["Total"]:
            break
    cells = pd.DataFrame.from_dict(rows, orient="index", columns=["", *_ADONIS_COLUMNS])
    return Sheet(name, cells, start, " ")


def _without_row_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """R and pandas write row numbers as a first column with no name."""
    if cells.columns[0] not in ("", "Unnamed: 0") or len(cells.columns) < 2:
        return cells
    rest, first = cells.iloc[:, 1:], cells.iloc[:, 0]
    named = any(column.lower() in _FEATURE_COLUMNS for column in rest)
    counts = set(first) <= set(map(str, range(len(first) + 1))) and _text_columns(rest)
    return rest if first.str.fullmatch(r"\d+").all() and (named or counts) else cells


def _tool(cells: pd.DataFrame) -> Callable[[pd.DataFrame], tuple[pd.DataFrame, list[str]]]:
    """What finds the ids in this table."""
    if {"feature", "metadata", "value", "coef"} <= set(cells):
        return _maaslin3 if {"model", "qval_joint"} <= set(cells) else _maaslin2
    return _leading_text


def _maaslin2(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A row per feature; with several terms, per term, named as R names it, and feature."""
    if len(cells[["metadata", "value"]].drop_duplicates()) < 2:
        return cells, ["feature"]
    level = cells["value"].where(cells["value"] != cells["metadata"], "")
    return cells.assign(term=cells["metadata"] + level), ["term", "feature"]


def _maaslin3(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Join the rows of the two models, so that the joint test of a feature counts once."""
    cells, ids = _maaslin2(cells)
    models = cells.pop("model").replace(_MAASLIN_MODELS)
    if cells.assign(model=models).duplicated([*ids, "model"]).any():
        return cells.assign(model=models), [*ids, "model"]
    shared = [c for c in cells if c in ids or c in _MAASLIN_SHARED or c.startswith(("N.", "N_"))]
    joined = cells[shared].drop_duplicates(ids)
    for model in ("abundance", "prevalence"):
        own = cells[models == model].set_index(ids).drop(columns=shared, errors="ignore")
        joined = joined.join(own.add_suffix(f"_{model}"), on=ids)
    return joined, ids


def _leading_text(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    first = cells.columns[0]
    named = [column for column in cells if column.lower() in _FEATURE_COLUMNS]
    if named and _typed(cells[first].mask(cells[first].isin(MISSING))).dtype.kind == "f":
        first = named[0]
    ids = [first]
    if cells[first].is_unique:
        return cells, ids
    words = _text_columns(cells)
    for column in (c for c in cells if c in words or cells[c].str.fullmatch(r"\d+").all()):
        if cells.duplicated([*ids, column]).sum() < cells.duplicated(ids).sum():
            ids.append(column)
    return cells, ids


def _text_columns(cells: pd.DataFrame) -> list[str]:
    """The columns that hold a word in every row."""
    return [
        column
        for column, words in cells.items()
        if not words.isin(MISSING).any() and _typed(words).dtype.kind not in "fiub"
    ]


def _require_distinct(sheet: Sheet, ids: pd.DataFrame) -> None:
    if (blank := ids.iloc[:, 0].fillna("") == "").any():
        raise sheet.error("this row has no id", blank.idxmax())
    if (twice := ids.duplicated()).any():
        repeated = ids.loc[twice.idxmax()]
        first = (ids == repeated).all(axis=1).idxmax()
        raise sheet.error(
            f"the id {listed(repeated)} is also on line {first}; each row needs an id of its own",
            twice.idxmax(),
        )


def _typed(words: pd.Series) -> pd.Series:
    """A column of text as numbers or as true and false, where every cell is one."""
    if (numbers := pd.to_numeric(words, errors="coerce")).count() == words.count():
        return numbers
    truths = words.str.lower().map({"true": True, "false": False})
    return truths if truths.count() == words.count() else words
