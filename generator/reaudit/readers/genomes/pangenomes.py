"""Roary's and Panaroo's gene tables, read at one byte per genome and gene."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.delimited import MISSING
from reaudit.readers.genomes.lines import filled_lines, lines
from reaudit.readers.opening import format_of, opened

_ABOUT_GENES = {
    *("Gene", "Non-unique Gene name", "Annotation", "No. isolates", "No. sequences"),
    *("Avg sequences per isolate", "Genome Fragment", "Order within Fragment"),
    *("Accessory Fragment", "Accessory Order with Fragment", "QC"),
    *("Min group size nuc", "Max group size nuc", "Avg group size nuc"),
}
_ABSENT = frozenset((*MISSING, " ", "0"))
_SECOND_COLUMN = "Non-unique Gene name"
# A row's line, its gene, and a cell per column of the header after the first.
_Row = tuple[int, str, np.ndarray]


def is_pangenome(path: Path, name: str) -> bool:
    suffix = format_of(path, name)
    return suffix == ".rtab" or (suffix in (".csv", ".tsv", ".txt") and _has_locus_tags(path, name))


def _has_locus_tags(path: Path, name: str) -> bool:
    with opened(path, name) as file:
        return _SECOND_COLUMN.encode() in file.read(2000)


def read_pangenome(path: Path, name: str, drop: Sequence[str] = ()) -> pd.DataFrame:
    """Genomes × genes, as 0 and 1, from `gene_presence_absence.csv` or `.Rtab`."""
    header, rows = (_locus_tags if _has_locus_tags(path, name) else _digits)(path, name)
    columns = pd.Index([column.strip() for column in header[1:]], dtype=str)
    genomes = ~columns.isin([*_ABOUT_GENES, *drop, ""])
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
    genes = pd.Index(list(first_seen), dtype=str)
    table = pd.DataFrame(np.array(cells, np.uint8).T, columns[genomes], genes, copy=False)
    return table.drop(columns=list(drop), errors="ignore")


def _locus_tags(path: Path, name: str) -> tuple[list[str], Iterator[_Row]]:
    """A cell lists the genome's copies of the gene, and is blank, "-" or NA where it has none."""
    heading = next(line for line in lines(path, name) if _SECOND_COLUMN in line)
    separator = heading.partition(_SECOND_COLUMN)[0].rstrip('" ')[-1:] or ","
    reader = csv.reader(lines(path, name), delimiter=separator, skipinitialspace=True)
    header = next(row for row in reader if _SECOND_COLUMN in "".join(row))

    if header[0].strip() != "Gene":
        raise InputError('the first column must be "Gene"', where=f"{name}:{reader.line_num}")

    def rows() -> Iterator[_Row]:
        try:
            for row in reader:
                if any(row):
                    present = ~np.frombuffer(bytes(map(_ABSENT.__contains__, row)), bool)
                    yield reader.line_num, row[0].strip(), present[1:]
        except csv.Error as error:
            raise InputError(str(error), where=f"{name}:{reader.line_num}") from None

    return header, rows()


def _digits(path: Path, name: str) -> tuple[list[str], Iterator[_Row]]:
    """A cell is 0 or 1; a larger count of copies is read as 1."""
    numbered = filled_lines(path, name)
    header = [column.strip('"') for column in next(numbered, (1, ""))[1].split("\t")]

    def rows() -> Iterator[_Row]:
        for number, line in numbered:
            gene, _, rest = line.partition("\t")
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
