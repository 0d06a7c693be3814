"""Distances between genomes: square tables, lists of pairs, and PHYLIP triangles."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.data.trees import MOST_GENOMES
from reaudit.errors import InputError, listed
from reaudit.readers.account import understood
from reaudit.readers.delimited import MISSING, Sheet, read_sheet
from reaudit.readers.genomes.lines import BINARY, filled_lines
from reaudit.readers.opening import format_of
from reaudit.readers.tables import read_table

# ANI tools give no estimate under about 70%, and some write 0 instead.
_LOWEST_ANI = 0.7
_MOST_APART = 100 * (1 - _LOWEST_ANI)
_SEQUENCE_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:fa|fna|fas|fasta|fsa|fq|fastq)(?:\.gz)?", re.I)


def read_distances(path: Path, name: str, similarity: bool | None = None) -> pd.DataFrame:
    """A symmetric table of distances, with NaN for a pair that the file lacks.

    `similarity` says that the file holds similarities, as shares or percentages. FastANI's and
    skani's lists are known to. An id that names a sequence file loses its folder and suffix.
    """
    binary = format_of(path, name) in BINARY
    head = [] if binary else [line for _, line in islice(filled_lines(path, name), 3)]
    first = head[0].split("\t") if head else [""]
    skani = first[:3] == ["Ref_file", "Query_file", "ANI"]
    headless = len(first) in (3, 5) and _is_number(first[2]) and not _is_number(first[1])
    if first[0].strip().isdecimal() and not any(first[1:]):
        matrix = _triangle(path, name, int(first[0]))
    elif [len(line.rstrip(",").split(",")) for line in head] == [1, 2, 3]:
        matrix = _triangle(path, name, None)
    elif skani or headless:
        matrix = _from_pairs(_tool_pairs(path, name, skip=skani), name)
        # Mash has five columns too, but its last is a fraction such as 456/1000.
        if similarity is None and (skani or (len(first) == 5 and first[4].strip().isdecimal())):
            similarity = True
    elif all(len(re.split("[\t,;]", line)) < 20 for line in head[:2]) and (
        (pairs := _listed_pairs(read_sheet(path, name))) is not None
    ):
        matrix = _from_pairs(pairs, name)
    else:
        matrix = read_table(path, name, samples="rows", cumulative=False)[0]
    try:
        return as_distances(matrix.rename(index=_genome, columns=_genome), similarity)
    except InputError as error:
        error.where = name
        raise


def as_distances(matrix: pd.DataFrame, similarity: bool | None = None) -> pd.DataFrame:
    """Check a square table, sort it by id, and average its two triangles."""
    if len(matrix) > MOST_GENOMES:
        raise InputError(f"distances may cover {MOST_GENOMES:,} genomes, not {len(matrix):,}")
    for ids in (matrix.index, matrix.columns):
        if ids.has_duplicates:
            raise InputError(f"these ids appear twice: {listed(ids[ids.duplicated()].unique())}")
    ids = matrix.index.sort_values()
    rows, columns = matrix.index.get_indexer(ids), matrix.columns.get_indexer(ids)
    if (columns < 0).any() or matrix.shape[1] != len(ids):
        raise InputError(
            "distances need the same ids on rows and columns. "
            f"Only rows: {listed(ids.difference(matrix.columns), 5) or 'none'}. "
            f"Only columns: {listed(matrix.columns.difference(ids), 5) or 'none'}"
        )
    values = matrix.to_numpy(dtype=float)
    if not (matrix.index.equals(ids) and matrix.columns.equals(ids)):
        values = values[np.ix_(rows, columns)]
    if np.fmin.reduce(values, axis=None) < 0 or np.fmax.reduce(values, axis=None) == np.inf:
        i, j = np.argwhere((values < 0) | np.isinf(values))[0]
        raise InputError(f'the value for "{ids[i]}" and "{ids[j]}" is {values[i, j]:g}')
    if similarity:
        values = _from_similarities(values, ids)
    else:
        _require_distances(values, ids, declared=similarity is not None)
    if values.diagonal().any() or not np.array_equal(values, values.T):
        values = (np.fmin(values, values.T) + np.fmax(values, values.T)) / 2
        np.fill_diagonal(values, 0)
    return pd.DataFrame(values, ids, ids, copy=False)


def _require_distances(values: np.ndarray, ids: pd.Index, declared: bool) -> None:
    own = values.diagonal()
    if own.any() and (wrong := own > 1e-6 * np.fmax.reduce(values, axis=None)).any():
        raise InputError(
            f'this is a similarity, not a distance: "{ids[wrong.argmax()]}" has '
            f"{own[wrong.argmax()]:g} against itself, not 0. Say `similarity: true`"
        )
    if not declared and np.isnan(own).all() and (positive := values[values > 0]).size:
        low, high = positive.min(), positive.max()
        if any(low >= _LOWEST_ANI * full and high <= full for full in (1, 100)):
            raise InputError(
                f"values from {low:g} to {high:g} may be a similarity such as ANI; "
                "say `similarity: true` or `similarity: false`"
            )


def _from_similarities(values: np.ndarray, ids: pd.Index) -> np.ndarray:
    high = np.fmax.reduce(values, axis=None)
    if (zero := values.diagonal() == 0).any():
        raise InputError(
            f'this is a distance, not a similarity: "{ids[zero.argmax()]}" has 0 against itself. '
            "Remove `similarity: true`"
        )
    if high > 100.001:
        raise InputError(f"a similarity is at most 1 or 100, but this reaches {high:g}")
    shares = values / (100 if high > 1.001 else 1)
    if (
        shares.min(where=shares > 0, initial=1) >= _LOWEST_ANI
        and ((shares > 0) & (shares < 1)).any()
    ):
        shares[shares == 0] = np.nan
    return np.maximum(1 - shares, 0)


def _genome(written: str) -> str:
    return match[1] if (match := _SEQUENCE_FILE.fullmatch(written)) else written


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*[\d.]+(?:[eE][-+]?\d+)?\s*", text))


def _tool_pairs(path: Path, name: str, skip: int) -> pd.DataFrame:
    """The first three columns, indexed by line."""
    try:
        cells = pd.read_csv(
            path,
            sep="\t",
            header=None,
            skiprows=int(skip),
            usecols=range(3),
            dtype={0: "category", 1: "category"},
            keep_default_na=False,
            na_values={2: MISSING},
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"cannot be read as pairs: {error}", where=name) from None
    cells.index += 1 + skip
    return cells[cells[0] != ""]


def _listed_pairs(sheet: Sheet) -> pd.DataFrame | None:
    """The first three columns, unless the header names the rows as a square table's does."""
    cells = sheet.cells
    if cells.shape[1] < 3 or cells.columns[1:].isin(cells.iloc[:, 0].str.strip()).any():
        return None
    if cells.shape[1] > 3 and cells.iloc[:, 1].map(_is_number, na_action="ignore").any():
        return None
    pairs = cells.iloc[:, :3]
    if (blank := (pairs.iloc[:, :2].fillna("") == "").any(axis=1)).any():
        raise sheet.error("this row lacks an id", blank.idxmax())
    if sheet.separator == ";":
        pairs.isetitem(2, pairs.iloc[:, 2].str.replace(",", "."))
    return pairs


def _from_pairs(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    written = cells.iloc[:, 2]
    values = pd.to_numeric(written, errors="coerce")
    if (wrong := values.isna() & written.notna() & ~written.isin(MISSING)).any():
        line = wrong.idxmax()
        raise InputError(f'"{written[line]}" is not a number', where=f"{name}:{line}")
    (first, firsts), (second, seconds) = (pd.factorize(cells.iloc[:, i]) for i in (0, 1))
    firsts, seconds = (pd.Index(list(names), dtype=str).str.strip() for names in (firsts, seconds))
    ids = firsts.union(seconds).unique()
    if len(ids) > MOST_GENOMES:
        raise InputError(f"distances may cover {MOST_GENOMES:,} genomes", where=name)
    rows, columns = ids.get_indexer(firsts)[first], ids.get_indexer(seconds)[second]
    matrix = np.full((len(ids), len(ids)), np.nan)
    matrix[rows, columns] = values
    if (clash := values.notna() & (values != matrix[rows, columns])).any():
        pair = listed(cells.loc[clash.idxmax()].iloc[:2])
        raise InputError(
            f"the pair {pair} has another value further down", where=f"{name}:{clash.idxmax()}"
        )
    return pd.DataFrame(matrix, ids, ids, copy=False)


def _triangle(path: Path, name: str, count: int | None) -> pd.DataFrame:
    """A row per genome: its id, and its values against the earlier ones or all.

    PHYLIP's first line is the `count` of genomes. FAMSA writes none, and has commas between cells.
    """
    separator = "," if count is None else "\t"
    numbered = islice(filled_lines(path, name), count is not None, None)
    count = sum(1 for _ in filled_lines(path, name)) if count is None else count
    if count > MOST_GENOMES:
        raise InputError(f"distances may cover {MOST_GENOMES:,} genomes", where=f"{name}:1")
    matrix = np.full((count, count), np.nan)
    ids: list[str] = []
    for number, line in numbered:
        genome, *cells = line.strip(" \t,").split(separator if separator in line else None)
        where, row = f"{name}:{number}", len(ids)
        if row == count or len(cells) not in (row, row + 1, count):
            raise InputError(f"this row does not fit a matrix of {count} genomes", where=where)
        try:
            matrix[row, : len(cells)] = ["nan" if cell in MISSING else cell for cell in cells]
        except ValueError as error:
            raise InputError(str(error), where=where) from None
        ids.append(genome)
    if len(ids) < count:
        raise InputError(f"{count} genomes are announced, but {len(ids)} follow", where=f"{name}:1")
    # skani writes an ANI of 0, and so a distance of 100, for a pair that it cannot estimate.
    others = matrix[matrix < 100]
    if np.nanmax(matrix, initial=0) == 100 and (others % 1).any() and others.max() < _MOST_APART:
        understood("pairs at a distance of 100", "no estimate")
        matrix[matrix == 100] = np.nan
    return pd.DataFrame(matrix, ids, ids, copy=False)
