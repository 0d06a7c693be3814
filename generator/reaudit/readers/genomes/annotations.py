"""Genes' functional categories, from eggNOG-mapper or from any table of genes."""

import csv
from contextlib import suppress
from pathlib import Path

import pandas as pd

from reaudit.errors import InputError, unknown
from reaudit.readers.account import understood
from reaudit.readers.delimited import MISSING, read_sheet
from reaudit.readers.genomes.lines import BINARY, filled_lines
from reaudit.readers.opening import format_of

_COG_COLUMNS = (
    *("COG_category", "COG Functional Category", "COG Functional cat.", "COG cat"),
    *("best_og_cat", "narr_og_cat"),
)
# Early releases of eggNOG-mapper 2 write these last columns, but leave them out of the header.
_UNHEADED = (
    "taxonomic scope",
    "eggNOG OGs",
    "best eggNOG OG",
    "COG Functional cat.",
    "description",
)
_COG_ID = r"(?:ar)?[CK]OG\d+"


def read_annotation(
    path: Path,
    name: str,
    *,
    id_column: str | None = None,
    column: str | None = None,
    split: str | None = None,
) -> pd.Series:
    """Categories indexed by gene, with a row for each that a gene has.

    `column` is by default eggNOG-mapper's COG column, whose letters are then split.
    """
    cells = None if format_of(path, name) in BINARY else _emapper(path, name)
    if cells is None:
        cells = read_sheet(path, name).cells.rename(columns=lambda header: header.lstrip("#"))
    found = column or next((c for c in _COG_COLUMNS if c in cells), None)
    if found is None and cells.shape[1] == 2:
        found = cells.columns[1]
    for key, wanted in (
        ("id", id_column or cells.columns[0]),
        ("column", found or _COG_COLUMNS[0]),
    ):
        if wanted not in cells:
            raise InputError(unknown("column", wanted, cells, name), key=(key,))
    understood("categories", f'in the column "{found}"')
    genes = cells[id_column or cells.columns[0]].str.strip().to_numpy()
    split = split or ("letters" if found in _COG_COLUMNS else None)
    return split_categories(cells[found].set_axis(genes), split)


def split_categories(cells: pd.Series, split: str | None = None) -> pd.Series:
    """One row per gene and category. `split` is "letters", or the text between categories.

    A blank, "-" and "0" mean that the gene has none.
    """
    text = cells.dropna().astype(str).str.strip()
    text = text[~text.isin([*MISSING, "0"])]
    if split == "letters":
        if (wrong := text[~text.str.fullmatch(rf"(?:{_COG_ID}|[A-Za-z,; ])+")]).size:
            raise InputError(
                f'the gene "{wrong.index[0]}" has "{wrong.iloc[0]}", which is not a run of letters',
                key=("split",),
            )
        text = text.str.findall(f"{_COG_ID}|[A-Za-z]").explode()
    elif split:
        text = text.str.split(split, regex=False).explode().str.strip()
    pairs = pd.DataFrame({"gene": text.index, "category": text.to_numpy()}).dropna()
    pairs = pairs[pairs["category"] != ""].drop_duplicates()
    return pairs.set_index("gene")["category"].astype(str)


def _cells(line: str) -> list[str]:
    """A spreadsheet quotes cells, but eggNOG-mapper writes a description's own quotes bare."""
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter="\t", strict=True))
    return line.split("\t")


def _emapper(path: Path, name: str) -> pd.DataFrame | None:
    """The rows of a `.emapper.annotations` file, whose header and notes all start with #."""
    header: list[str] = []
    rows = []
    for number, line in filled_lines(path, name):
        if line.startswith(("#query\t", "#query_name\t")):
            header = [column.strip() for column in line[1:].split("\t")]
        elif line.startswith("#") or not line.strip():
            continue
        elif not header:
            return None
        elif len(row := _cells(line)) == len(header):
            rows.append(row)
        elif (
            header[-1] == "BiGG_Reaction" and not rows and len(row) == len(header) + len(_UNHEADED)
        ):
            header.extend(_UNHEADED)
            rows.append(row)
        else:
            raise InputError(
                f"this row has {len(row)} cells, but the header has {len(header)}",
                where=f"{name}:{number}",
            )
    return pd.DataFrame(rows, columns=header, dtype=str) if header else None
