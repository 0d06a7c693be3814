"""Gene tables from Roary, Panaroo and PIRATE, read at one byte per genome and gene."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.account import set_aside, understood
from reaudit.readers.delimited import MISSING
from reaudit.readers.genomes.lines import filled_lines, lines
from reaudit.readers.known import PLAIN, Format, recognised
from reaudit.readers.layout import NUMBER
from reaudit.readers.opening import format_of, opened
from reaudit.readers.profiles import picked_samples

_ABSENT = frozenset((*MISSING, " ", "0"))
_ROWS_EXAMINED = 200
# A row's line, its gene, and a cell per column of the header after the first.
_Row = tuple[int, str, np.ndarray]


def is_pangenome(path: Path, name: str) -> bool:
    suffix = format_of(path, name)
    return suffix == ".rtab" or (suffix in (".csv", ".tsv", ".txt") and bool(_heading(path, name)))


def _heading(path: Path, name: str) -> tuple[Format, str, int] | None:
    """The format, the separator and the header's line, if this is a table of locus tags."""
    with opened(path, name) as file:
        start = file.read(2000).decode("utf-8-sig", "replace")
    for number, line in enumerate(start.splitlines(), start=1):
        for separator in (mark for mark in "\t,;" if mark in line):
            known = recognised([cell.strip('" ') for cell in line.split(separator)])
            if known.locus_tags:
                return known, separator, number
    return None


def read_pangenome(
    path: Path,
    name: str,
    drop: Sequence[str] = (),
    sample_columns: Sequence[str] = (),
    sample_names: str | Mapping[str, str] = "*",
) -> pd.DataFrame:
    """Genomes × genes, as 0 and 1, from a table of locus tags or an `.Rtab`."""
    heading = _heading(path, name)
    known, measures = heading[0] if heading else PLAIN, list[str]()
    if heading:
        header, rows, measures = _locus_tags(path, name, *heading)
    else:
        header, rows = _digits(path, name)
    columns = pd.Index([column.strip() for column in header[1:]], dtype=str)
    about = [column for column in columns if known.describes_features(column)]
    rest = columns[~columns.isin([*about, *drop, ""])].tolist()
    picked = picked_samples(rest, known, sample_columns, sample_names) or {c: c for c in rest}
    if stray := [column for column in measures if column in picked and not sample_columns]:
        raise InputError(
            f"the columns {listed(stray)} hold no locus tags, as the genomes' do; list them under "
            "`drop`, or pick the genomes with `sample_columns`",
            where=f"{name}:1",
        )
    understood("format", known.name or "Rtab")
    set_aside(about, "column", "about the genes")
    unpicked = [column for column in columns if column and column not in {*picked, *about}]
    set_aside(unpicked, "column", "not picked as a genome", may_be_ids=True)
    genomes = columns.isin(list(picked))
    if len(twice := columns[columns.duplicated() & genomes]):
        raise InputError(f"the header repeats {listed(twice)}", where=f"{name}:1")
    first_seen: dict[str, int] = {}
    cells = []
    for number, gene, present in rows:
        where = f"{name}:{number}"
        if len(present) != len(columns):
            raise InputError(
                f"this row has {len(present) + 1} cells, but the header has {len(header)}",
                where=where,
            )
        if (first := first_seen.setdefault(gene, number)) != number:
            raise InputError(f'the gene "{gene}" is also on line {first}', where=where)
        cells.append(present[genomes])
    if not cells or not genomes.any():
        raise InputError("this table has no genes, or no genomes", where=f"{name}:1")
    genes, ids = pd.Index(list(first_seen), dtype=str), columns[genomes].map(picked)
    table = pd.DataFrame(np.array(cells, np.uint8).T, ids, genes, copy=False)
    set_aside(genes.intersection(drop), "gene", "listed in `drop`")
    return table.drop(columns=list(drop), errors="ignore")


def _locus_tags(
    path: Path, name: str, known: Format, separator: str, header_line: int
) -> tuple[list[str], Iterator[_Row], list[str]]:
    """A cell lists the genome's copies of the gene, and is blank, "-" or NA where it has none.

    Returns the header, the rows, and the columns that do not look like a genome's.
    """
    reader = csv.reader(lines(path, name), delimiter=separator, skipinitialspace=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        try:
            for row in reader:
                if any(row) and reader.line_num >= header_line:
                    yield reader.line_num, row
        except csv.Error as error:
            raise InputError(str(error), where=f"{name}:{reader.line_num}") from None

    (_, header), *top = islice(rest := numbered(), _ROWS_EXAMINED)
    if header[0].strip().casefold() != known.gene.casefold():
        raise InputError(f'the first column must be "{known.gene}"', where=f"{name}:{header_line}")
    rows = (
        (line, row[0].strip(), ~np.frombuffer(bytes(map(_ABSENT.__contains__, row)), bool)[1:])
        for line, row in chain(top, rest)
    )
    tagged = {
        column.strip(): _are_locus_tags(filled)
        for column, *cells in zip(header, *(row for _, row in top), strict=False)
        if (filled := [cell for cell in cells if cell not in _ABSENT])
        and not known.describes_features(column.strip())
    }
    mostly_tags = sum(tagged.values()) * 2 > len(tagged)
    return header, rows, [column for column in tagged if mostly_tags and not tagged[column]]


def _are_locus_tags(cells: Sequence[str]) -> bool:
    """A genome's tags are words that do not repeat."""
    return len(set(cells)) * 2 > len(cells) and not all(map(NUMBER.fullmatch, cells))


def _digits(path: Path, name: str) -> tuple[list[str], Iterator[_Row]]:
    """A cell is 0 or 1; a larger count of copies is read as 1."""
    numbered = filled_lines(path, name)
    header = [column.strip('"') for column in next(numbered, (1, ""))[1].rstrip().split("\t")]

    def rows() -> Iterator[_Row]:
        for number, line in numbered:
            gene, _, rest = line.partition("\t")
            if rest.endswith("\t") and rest.count("\t") >= len(header) - 1:
                rest = rest.rstrip("\t")
            raw = np.frombuffer(rest.encode(), np.uint8)
            present = raw[::2] - ord("0")
            if len(raw) % 2 == 0 or (raw[1::2] != ord("\t")).any() or present.max() > 1:
                counts = [cell.strip() for cell in rest.split("\t")]
                for genome, count in zip(header[1:], counts, strict=False):
                    if not count.isdecimal():
                        raise InputError(
                            f'"{count}" in column "{genome}" is not 0 or 1',
                            where=f"{name}:{number}",
                        )
                present = np.array([bool(count.strip("0")) for count in counts], np.uint8)
            yield number, gene.strip('" '), present

    return header, rows()
