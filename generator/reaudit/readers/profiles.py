"""What profilers and spreadsheets put in a table that is neither a sample nor a feature."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed, note, unknown
from reaudit.readers.delimited import Sheet
from reaudit.readers.layout import names_ids

_TAXON_ID = re.compile(r"(ncbi|clade)?[_ ]?tax(on|onomy)?[_ ]?id|confidence", re.I)
_LINEAGE = re.compile(r"taxonomy|taxon|(consensus ?)?lineage", re.I)
_UNASSIGNED = re.compile(
    r"UNKNOWN|UNINTEGRATED|UNGROUPED|UniRef\d+_unknown|(?i:(reads_)?unmapped|unclassified|unassigned)"
    r"(;\s*(__|Other))*"
)
_STRATUM = re.compile(r"(?![kdpcofgst]__)([^|]+)\|(?:unclassified|[gst]__[^|]*)")
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.I)


def mothur_header(header: list[str]) -> bool:
    return [column.lower() for column in header[:3]] in (
        ["label", "group", "numotus"],
        ["label", "group", "numasvs"],
    )


def with_ids_first(sheet: Sheet, label: str | None) -> Sheet:
    """Remove what stands before the ids: mothur's `label`, or row numbers from R or pandas."""
    cells, header = sheet.cells, list(sheet.cells.columns[:3])
    if mothur_header(header):
        labels = list(cells[header[0]].unique())
        if label is not None and label not in labels:
            raise InputError(unknown("label", label, labels, sheet.name), key=("sheet",))
        if label is None and len(labels) > 1:
            raise InputError(
                f"{sheet.name} has the labels {listed(labels)}; choose one with `sheet`"
            )
        cells = cells[cells[header[0]] == (label or labels[0])]
        return replace(sheet, cells=cells.drop(columns=[header[0], header[2]]))
    if row_numbers_header(header) and cells[""].str.isdigit().all() and cells[header[1]].is_unique:
        return replace(sheet, cells=cells.drop(columns=""))
    return sheet


def row_numbers_header(header: list[str]) -> bool:
    return len(header) > 1 and header[0] == "" and names_ids(header[1])


def annotation_columns(columns: pd.Index) -> list[str]:
    """Where samples are columns, the columns of numbers that describe features."""
    return [column for column in columns if _TAXON_ID.fullmatch(column)]


def lineages_in(features: pd.DataFrame) -> pd.Series | None:
    """Each feature's lineage, from a `taxonomy` column or from one column per rank."""
    for column in features:
        if _LINEAGE.fullmatch(str(column)):
            return features[column]
    by_name = {str(column).lower().replace("domain", "kingdom"): column for column in features}
    ranks = ["kingdom", "phylum", "class", "order", "family", "genus", "species"]
    if len(found := [rank for rank in ranks if rank in by_name]) < 2:
        return None
    first, *rest = (
        f"{rank[0]}__" + features[by_name[rank]].fillna("").str.replace(r"^\w__", "", regex=True)
        for rank in found
    )
    return first.str.cat(rest, sep=";")


def without_totals(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Drop a row or column that is called a total, and is the sum of the others."""
    for _ in ("columns", "rows"):
        for label in [label for label in table.columns.tolist() if _TOTAL.fullmatch(label)]:
            rest = table.drop(columns=label)
            summed = np.isclose(table[label], rest.sum(axis=1), rtol=1e-3) | table[label].isna()
            if summed.all():
                note(f'{name}: left out "{label}", which is the sum of the others')
                table = rest
        table = table.T
    return table


def measured_features(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Drop unassigned reads, and HUMAnN's rows by species where their total has a row."""
    features = table.columns.tolist()
    present = set(features)
    wholes = [m[1] if "|" in f and (m := _STRATUM.fullmatch(f)) else f for f in features]
    unassigned = np.array([bool(_UNASSIGNED.fullmatch(whole)) for whole in wholes], dtype=bool)
    strata = np.array(
        [w != f and w in present for w, f in zip(wholes, features, strict=True)], bool
    )
    if unassigned.any():
        dropped = dict.fromkeys(np.array(wholes, dtype=object)[unassigned])
        note(f"{name}: left out {listed(dropped)}, as reads that belong to no feature")
    if strata.any():
        note(f"{name}: kept the community totals, and left out {strata.sum():,} rows by species")
    return table.loc[:, ~(unassigned | strata)] if (unassigned | strata).any() else table
