"""What profilers and spreadsheets put in a table that is neither a sample nor a feature."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.errors import InputError, listed, unknown
from reaudit.readers.account import set_aside
from reaudit.readers.delimited import Sheet
from reaudit.readers.known import READ_DEPTH, STRATUM, Format, recognised
from reaudit.readers.layout import names_ids

_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.I)
# With fewer features, one may well be the sum of the others, as a score is.
_MANY_FEATURES = 10


def mothur_header(header: Sequence[str]) -> bool:
    return recognised(header).name == "mothur shared"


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
        set_aside([header[0], header[2]], "column", "that mothur adds")
        return replace(sheet, cells=cells.drop(columns=[header[0], header[2]]))
    if row_numbers_header(header) and cells[""].str.isdigit().all() and cells[header[1]].is_unique:
        set_aside([""], "column", "of row numbers")
        return replace(sheet, cells=cells.drop(columns=""))
    return sheet


def row_numbers_header(header: Sequence[str]) -> bool:
    return len(header) > 1 and header[0] == "" and names_ids(header[1])


def picked_samples(
    columns: Sequence[str], known: Format, patterns: Sequence[str], names: str | Mapping[str, str]
) -> dict[str, str] | None:
    """Each sample's id by its column, where the user's `patterns` or the format pick some.

    In a pattern, * stands for any text, which takes the place of the * in `names`.
    """
    expressions = [re.escape(pattern).replace(r"\*", "(.+)", 1) for pattern in patterns]
    picked: dict[str, str] = {}
    for i, expression in enumerate(expressions or known.sample_columns):
        matches = [m for c in columns if (m := re.fullmatch(expression.replace(r"\*", ".*"), c))]
        if patterns and not matches:
            raise InputError(
                f'"{patterns[i]}" matches none of {listed(columns)}', key=("sample_columns",)
            )
        picked |= {match[0]: match[match.re.groups] for match in matches}
        if picked and not patterns:
            break
    if not picked and names == "*":
        return None
    picked = picked or {column: column for column in columns}
    if isinstance(names, str):
        picked = {column: names.replace("*", stem) for column, stem in picked.items()}
    else:
        for old in names.keys() - {*picked, *picked.values()}:
            raise InputError(unknown("sample column", old, picked), key=("sample_names",))
        picked = {column: names.get(column, names.get(i, i)) for column, i in picked.items()}
    if len(twice := (ids := pd.Index(list(picked.values())))[ids.duplicated()]):
        clashing = [column for column, sample in picked.items() if sample == twice[0]]
        raise InputError(
            f'the columns {listed(clashing)} would all be the sample "{twice[0]}"',
            key=("sample_columns" if patterns else "sample_names",),
        )
    return picked


def without_totals(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a row or column that is called a total, and is the sum of the others."""
    for noun in ("column", "row"):
        for label in [label for label in table.columns.tolist() if _TOTAL.fullmatch(label)]:
            rest = table.drop(columns=label)
            summed = np.isclose(table[label], rest.sum(axis=1), rtol=1e-3) | table[label].isna()
            if summed.all():
                set_aside([label], noun, "as the sum of the others")
                table = rest
        table = table.T
    return table


def depth_columns(table: pd.DataFrame, kept: Collection[str] = ()) -> list[str]:
    """Columns that count a sample's reads: by their name, or as they stand beside a whole profile."""
    names = table.columns.tolist()
    named = [name for name in names if len(name) < 30 and READ_DEPTH.fullmatch(name)]
    if len(names) - len(named) > 2 and len(table) > 2:
        rest = table.drop(columns=named) if named else table
        values = rest.to_numpy()
        largest = np.nansum(values, axis=0).argmax()
        own, name = values[:, largest], rest.columns[largest]
        others = np.nansum(values, axis=1) - own
        many = rest.shape[1] > _MANY_FEATURES and "__" not in name
        beside_shares = any(
            np.allclose(others, whole, rtol=0.01) and (own > whole).all() for whole in (1, 100)
        )
        total = _TOTAL.fullmatch(name) or (many and re.search("depth|total|sum", name, re.I))
        covers = total and (own >= others * 0.999).all()
        if covers or beside_shares or (many and np.allclose(own, others, rtol=1e-3)):
            named.append(name)
    return [name for name in named if name not in kept] if len(named) < len(names) else []


def measured_features(table: pd.DataFrame, known: Format) -> pd.DataFrame:
    """Drop unassigned reads, and HUMAnN's rows by species where their total has a row."""
    features, pattern = table.columns.tolist(), known.unassigned_rows
    present = set(features)
    wholes = [m[1] if "|" in f and (m := STRATUM.fullmatch(f)) else f for f in features]
    unassigned = np.array([bool(pattern.fullmatch(whole)) for whole in wholes], dtype=bool)
    strata = np.array(
        [w != f and w in present for w, f in zip(wholes, features, strict=True)], bool
    )
    set_aside(table.columns[unassigned & ~strata], "feature", "of unassigned reads")
    set_aside(table.columns[strata], "row", "by species, whose community totals are kept")
    return table.loc[:, ~(unassigned | strata)] if (unassigned | strata).any() else table
