"""Who stands behind the labels and the numbers of one dataset."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import Selector, select
from reaudit.errors import InputError
from reaudit.results.privacy import FEWEST_SUBJECTS
from reaudit.results.privacy.labels import is_number

# A label in a result, with the name of the table's index that it is in, if any.
Label = tuple[str, str]
_GROUPS = "\0groups"
_VALUES_COMPARED = 12


class People:
    """A dataset's subjects by the levels of its `columns`, and of the `groups` that an analysis made.

    `where` is the analysis's own selection, within which subjects are counted.
    """

    def __init__(
        self,
        data: Dataset,
        columns: Collection[str],
        groups: Mapping[str, str],
        where: Selector | None,
    ) -> None:
        self.data = data
        described = data.described(columns)
        levels = described.loc[:, described.columns.isin(list(columns))]
        self.levels = pd.DataFrame({name: _as_text(column) for name, column in levels.items()})
        self.levels = self.levels.reindex(data.table.index)
        self.subjects = pd.factorize(data.subjects)[0]
        self._groups = pd.Series(groups, dtype=str).reindex(data.table.index)
        self._chosen = np.ones(len(self.subjects), bool)
        if where:
            self._chosen = self._selected(where, keep_blank=True)

    @cached_property
    def ids(self) -> set[str]:
        return {*map(str, self.data.table.index.tolist()), *map(str, self.data.subjects.tolist())}

    @cached_property
    def holders(self) -> dict[str, pd.Series]:
        """By column, the number of subjects that hold each level."""
        subjects = pd.Series(self.subjects, self.levels.index)
        return {name: subjects.groupby(levels).nunique() for name, levels in self.levels.items()}

    def levels_held(self, *, by_few: bool) -> set[str]:
        return {
            level
            for counts in self.holders.values()
            for level in counts.index[(counts < FEWEST_SUBJECTS) == by_few].tolist()
        }

    def n_holding(self, column: str, level: str) -> int:
        """The subjects in the whole dataset that hold a level. A selector's 7 also selects "007"."""
        counts = self.holders.get(column, pd.Series())
        if level in counts.index or not is_number(level):
            return int(counts.get(level, 0))
        return int(counts[pd.to_numeric(counts.index, errors="coerce") == float(level)].sum())

    def n_selected(self, selector: Selector | None = None) -> int:
        rows = self._selected(selector, keep_blank=False) if selector else True
        return len(set(self.subjects[self._chosen & rows].tolist()))

    def knows(self, label: Label) -> bool:
        return bool(self._columns_with(*label))

    def n_with(self, labels: Sequence[Label]) -> int:
        """The subjects that hold all of the labels that are levels here."""
        rows = self._chosen.copy()
        for index, level in labels:
            if columns := self._columns_with(index, level):
                rows &= np.any([self._codes[c][0] == self._codes[c][1][level] for c in columns], 0)
        return len(set(self.subjects[rows].tolist()))

    @cached_property
    def sizes(self) -> set[int]:
        """How many rows a table has, if it has one for each sample or subject."""
        return {len(self.subjects), self.n_selected(), len(set(self.subjects.tolist()))}

    @cached_property
    def sizes_of_levels(self) -> set[int]:
        """The same, for the samples or subjects of one level, such as the cases."""
        counts = (*self.holders.values(), *(c.value_counts() for _, c in self.levels.items()))
        return {n for held in counts if len(held) <= FEWEST_SUBJECTS for n in held.tolist()}

    def are_measurements(self, numbers: Sequence[Any]) -> bool:
        """Whether these are cells of one column, or of one sample, as the dataset holds them."""
        # Short numbers, such as counts and ranks, are found anywhere by chance.
        telling = [x for x in dict.fromkeys(numbers) if x != float(f"{x:.2g}")][:_VALUES_COMPARED]
        if len(telling) < FEWEST_SUBJECTS:
            return False
        for cells in (self._cells, self._cells.T):
            for number in telling:
                slack = abs(number) * 1e-5
                cells = cells[((cells >= number - slack) & (cells <= number + slack)).any(axis=1)]
            if len(cells):
                return True
        return False

    @cached_property
    def _cells(self) -> np.ndarray:
        described = (pd.to_numeric(c, errors="coerce") for _, c in self.data.metadata.items())
        columns = [c.to_numpy(dtype=float) for c in described if c.notna().any()]
        return np.column_stack([self.data.table.select_dtypes("number").to_numpy(), *columns])

    @cached_property
    def _codes(self) -> dict[str, tuple[np.ndarray, dict[str, int]]]:
        columns = {**dict(self.levels.items()), _GROUPS: self._groups}
        coded = {name: pd.factorize(column) for name, column in columns.items()}
        return {
            name: (codes, {level: code for code, level in enumerate(levels.tolist())})
            for name, (codes, levels) in coded.items()
        }

    @cached_property
    def _columns_by_level(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, (_, levels) in self._codes.items():
            for level in levels:
                found[level].append(name)
        return found

    def _columns_with(self, index: str, level: str) -> list[str]:
        """A number is a level only in a table that is indexed by its column."""
        columns = self._columns_by_level.get(level, [])
        if index in columns:
            return [index]
        return [] if not columns or is_number(level) else columns

    def _selected(self, selector: Selector, *, keep_blank: bool) -> np.ndarray:
        # The selector may be meant for another of the analysis's datasets.
        with suppress(InputError):
            described = self.data.described(selector)
            return select(described, selector, keep_blank=keep_blank).to_numpy(dtype=bool)
        return np.ones(len(self.subjects), bool)


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        return column.map("{:.15g}".format, na_action="ignore")
    return column.astype(str).where(column.notna())
