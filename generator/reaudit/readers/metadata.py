"""Metadata files, and which of their columns holds the samples' ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from reaudit.readers.account import understood
from reaudit.readers.delimited import Sheet
from reaudit.readers.layout import NUMBER, names_ids
from reaudit.readers.samples import respelled
from reaudit.readers.tables import as_metadata


@dataclass(frozen=True)
class MetadataFiles:
    """`id_columns` are those that the user named, if any."""

    sheets: Sequence[Sheet]
    id_columns: Sequence[str]

    def frames(self, names: pd.Index | None = None) -> dict[str, pd.DataFrame]:
        """Each file's rows by id. `names` are those in the table, once it has been seen."""
        return {
            sheet.name: as_metadata(sheet, self.id_columns or _id_column(sheet, names))
            for sheet in self.sheets
        }

    def of_type(self, wanted: str) -> frozenset[str]:
        return frozenset(c for s in self.sheets for c, kind in s.types.items() if kind == wanted)


def _id_column(sheet: Sheet, names: pd.Index | None) -> list[str]:
    """A later column that holds the ids, or nothing if the first does."""
    cells, first = sheet.cells, sheet.cells.columns[0]
    if names_ids(first) and (names is None or names.isin(cells[first]).any()):
        return []
    unique = {
        column: ids
        for column in cells
        if (ids := pd.Index(cells[column].fillna("").str.strip())).is_unique and "" not in ids
    }
    later = sorted(unique.keys() - {first}, key=lambda c: (not names_ids(c), c))
    # A column of ids with a mistake in it is still the column of ids.
    labels_first = cells[first].nunique() < 0.8 * len(cells)
    if names is None:
        return later[:1] if labels_first or (first not in unique and _named(later, first)) else []

    def shared(column: str) -> int:
        return int(respelled(names, unique[column]).isin(unique[column]).sum())

    if first in unique and shared(first):
        rivals = [c for c in _named(later, first) if not unique[c].equals(unique[first])]
        if rivals and shared(rivals[0]) >= shared(first):
            raise sheet.error(
                f'both "{first}" and "{rivals[0]}" match the table\'s ids; name the right one, '
                f"as with `metadata: {{table: {sheet.name}, id: {rivals[0]}}}`"
            )
        return []
    # Measurements can match numeric ids by chance, so a column of numbers must be named as an id.
    possible = [c for c in later if names_ids(c) or not all(map(NUMBER.fullmatch, unique[c]))]
    best = max(possible, key=shared, default=None)
    if best is None or not shared(best):
        return []
    understood("the metadata's ids", f'in the column "{best}"')
    return [best]


def _named(later: Sequence[str], first: str) -> list[str]:
    return [] if names_ids(first) else [column for column in later if names_ids(column)]
