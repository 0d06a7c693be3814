"""Find the discoveries among an analysis's values, whatever program made them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.errors import AnalysisError, InputError, listed, unknown
from reaudit.methods.design.outcome import Outcome, outcome_of
from reaudit.methods.diagnostics.calibration.rates import Score, score
from reaudit.readers.significance import Sort, significance
from reaudit.readers.spelling import plain_name

# In place of a column: every row of the table is a discovery.
EVERY_ROW = "all"
_LISTS_HITS = re.compile(r"(?<![a-z])(sig|significant|hits|discoveries)(?![a-z])", re.IGNORECASE)
_MAIN_TABLES = ("features", "all_results")
_TERM_COLUMNS = ("term", "metadata", "variable", "contrast", "comparison", "predictor")
_MOST_STRANGERS = 0.2
_SORTS: tuple[Sort, ...] = ("verdict", "adjusted", "raw")


@dataclass(frozen=True)
class Calls:
    """Where an analysis states its discoveries. `locate` finds out from its real result.

    `table` is None for a single test among the values. `terms` picks rows by the labels in
    `term_column`. Unless `by_feature`, the tests are of whole profiles, as PERMANOVA's is.
    `words` are the outcome's columns and levels, and `sorts` the columns to look for, in order.
    """

    features: pd.Index
    alpha: float
    words: tuple[Sequence[str], Sequence[str]]
    table: str | None = None
    column: str | None = None
    term_column: str | None = None
    terms: Collection[str] = ()
    by_feature: bool = True
    sorts: tuple[Sort, ...] = _SORTS

    def locate(self, values: Mapping[str, Any], term: str | None = None) -> Self:
        """Fill in what is not given. Raises `InputError` where that would be a guess."""
        tables = _tables(values)
        name = self.table or self._main_table(tables, values)
        if name is not None and name not in tables:
            raise InputError(unknown("table", name, tables), key=("table",))
        rows = _single_row(values) if name is None else tables[name]
        found = replace(self, table=name, column=self._column(rows, name))
        if name is None:
            return replace(found, by_feature=False)
        if not len(rows) or self._positions(rows).max() >= 0:
            found = found._with_terms(rows, [c for c in _TERM_COLUMNS if c in rows], term)
        elif self._about_outcome(rows.iloc[:, 0].unique()) or term:
            found = replace(found._with_terms(rows, list(rows.columns[:1]), term), by_feature=False)
        found._called(found.tests(values)[0])
        return found

    def score(self, values: Mapping[str, Any], effect: pd.Series) -> Score:
        rows, positions = self.tests(values)
        called = self._called(rows)
        planted = effect.reindex(self.features, fill_value=0).to_numpy() != 0
        if not self.by_feature:
            power = float(called.any()) if planted.any() else np.nan
            return score(called, np.full(len(called), planted.any()), power)
        true = planted[positions] & (positions >= 0)
        power = len(set(positions[called & true])) / planted.sum() if planted.any() else np.nan
        return score(called, true, power)

    def numbers(self, values: Mapping[str, Any]) -> np.ndarray:
        """Every number beside the tests."""
        rows = _single_row(values) if self.table is None else _tables(values).get(self.table)
        return (
            np.empty(0)
            if rows is None
            else rows.select_dtypes("number").sort_index(axis=1).to_numpy(float)
        )

    def tests(self, values: Mapping[str, Any]) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that test the outcome, and each one's feature's position, or −1 if it has none."""
        rows = _single_row(values) if self.table is None else _tables(values).get(self.table)
        if rows is None:
            raise AnalysisError(
                f'it gave no table "{self.table}"; with no discovery, give an empty one'
            )
        if not len(rows):
            return rows, np.zeros(0, int)
        for column in {self.column, self.term_column} - {None, EVERY_ROW, *rows}:
            raise AnalysisError(f'it gave no "{column}"')
        if self.term_column:
            rows = rows[rows[self.term_column].astype(str).isin(self.terms)]
        positions = self._positions(rows)
        if self.by_feature and (strangers := (positions < 0).sum()) > max(
            _MOST_STRANGERS * len(rows), len(rows) > 1
        ):
            raise AnalysisError(
                f'{strangers} of the {len(rows)} rows of its table "{self.table}" name no feature that it '
                "was given, so true discoveries cannot be told from false ones. Keep the features' names, "
                "and give it a dataset at the rank that it tests",
                details=f"Its rows: {listed(rows.iloc[:, 0][positions < 0], 3)}. "
                f"The features: {listed(self.features, 3)}.",
            )
        return rows, positions

    def _called(self, rows: pd.DataFrame) -> np.ndarray:
        if self.column == EVERY_ROW or not len(rows):
            return np.ones(len(rows), bool)
        cells = rows[self.column]
        if (found := _as_verdicts(cells)) is not None:
            return found
        if (numbers := pd.to_numeric(cells, errors="coerce")).count() < cells.count():
            raise AnalysisError(f'"{self.column}" holds neither p-values nor true and false')
        return (numbers < self.alpha).to_numpy(dtype=bool, na_value=False)

    def _main_table(
        self, tables: Mapping[str, pd.DataFrame], values: Mapping[str, Any]
    ) -> str | None:
        tests = [n for n, rows in tables.items() if _test_columns(rows) or _LISTS_HITS.search(n)]
        named = [n for n in tests if not len(tables[n]) or self._positions(tables[n]).max() >= 0]
        if not named and "p" in values:
            return None
        choices = [n for n in _MAIN_TABLES if n in tests][:1] or named or tests
        choices = [n for n in choices if _test_columns(tables[n])] or choices
        if len(choices) > 1:
            raise InputError(f"say which `table` holds the discoveries: {listed(choices)}")
        if not choices and self.column not in values and not _test_columns(_single_row(values)):
            if len(tables) == 1:
                return next(iter(tables))
            raise InputError(
                "it gives no p-value, so say which `table` and `column` hold its discoveries"
            )
        return choices[0] if choices else None

    def _column(self, rows: pd.DataFrame, table: str | None) -> str:
        if self.column is not None:
            if self.column not in (EVERY_ROW, *rows) and len(rows):
                raise InputError(unknown("column", self.column, rows, table or ""), key=("column",))
            return self.column
        choices = _test_columns(rows, self.sorts)
        if not choices and _LISTS_HITS.search(table or ""):
            return EVERY_ROW
        plain = [name for name in choices if name in ("p", "q")]
        joint = [name for name in choices if name.endswith("_joint")]
        choices = plain or joint or self._about_outcome(choices) or choices
        if len(choices) != 1:
            raise InputError(
                f"say which `column` marks its discoveries: {listed(choices or rows.columns)}. "
                f"If every row is one, write `column: {EVERY_ROW}`"
            )
        return choices[0]

    def _with_terms(self, rows: pd.DataFrame, columns: Sequence[str], term: str | None) -> Self:
        """A covariate's real effects are no false discoveries, so only the outcome's rows count."""
        if not columns or not len(rows):
            if term and len(rows):
                raise InputError(
                    f"the table has no column such as {listed(_TERM_COLUMNS)}", key=("term",)
                )
            return self
        labels = rows[columns[0]].astype(str).unique().tolist()
        if term is not None and term not in labels:
            raise InputError(unknown("term", term, labels), key=("term",))
        terms = [term] if term else labels if len(labels) == 1 else self._about_outcome(labels)
        if not terms:
            raise InputError(f"say which `term` is the outcome's: {listed(labels)}")
        return replace(self, term_column=columns[0], terms=terms)

    def _about_outcome(self, labels: Collection[Any]) -> list[str]:
        """Those that name one of the outcome's columns, and among them those that name a level."""
        columns, levels = self.words
        texts = list(map(str, labels))
        named = [text for text in texts if any(column in text for column in columns)]
        ends = tuple(levels)
        return [text for text in named or texts if ends and text.endswith(ends)] or named

    def _positions(self, rows: pd.DataFrame) -> np.ndarray:
        """By the column in which most cells name a feature."""
        best = np.full(len(rows), -1)
        for _, cells in rows.items():
            if cells.dtype.kind not in "fb" and (best < 0).any():
                found = np.array([self._position(str(cell)) for cell in cells.tolist()], int)
                best = found if (found >= 0).sum() > (best >= 0).sum() else best
        return best

    def _position(self, name: str) -> int:
        exact, loose = self._spellings
        return exact[name] if name in exact else loose.get(_letters(name), -1)

    @cached_property
    def _spellings(self) -> tuple[dict[str, int], dict[str, int]]:
        """R's `make.names` turns punctuation into dots, and puts an X before a digit."""
        exact = {str(name): position for position, name in enumerate(self.features)}
        loose: dict[str, int] = {}
        for name, position in exact.items():
            for key in {_letters(name), _letters(f"X{name}"), _letters(plain_name(name))}:
                loose[key] = -1 if key in loose else position
        return exact, loose


def outcome_in(data: Dataset, contrast: Mapping[str, Any]) -> Outcome:
    return outcome_of(data, *map(contrast.get, ("case", "control", "outcome", "reference")))


def outcome_words(data: Dataset, contrast: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The columns and levels by which an analysis's output may name the outcome."""
    outcome = outcome_in(data, contrast)
    if not contrast.get("case"):
        return list(outcome.columns), list(outcome.levels)
    compared = data.described(outcome.columns)[~np.isnan(outcome.values)]
    levels = {str(level) for name in outcome.columns for level in compared[name].dropna().unique()}
    return list(outcome.columns), sorted(levels)


def p_by_feature(
    values: Mapping[str, Any], features: pd.Index, words: tuple[Sequence[str], Sequence[str]]
) -> pd.Series | None:
    """An analysis's p-values for the outcome, raw where it gives them; None if it is unclear which."""
    try:
        calls = Calls(features, 1, words, sorts=("raw", "adjusted")).locate(values)
        rows, positions = calls.tests(values)
    except (InputError, AnalysisError):
        return None
    if not calls.by_feature or calls.column not in rows or not (positions >= 0).any():
        return None
    p = pd.to_numeric(rows[calls.column], errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return pd.Series(p[positions >= 0], features[positions[positions >= 0]])


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _tables(values: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Each table with its ids as columns. A list of names counts as a table."""
    tables = {}
    for name, value in values.items():
        if isinstance(value, pd.DataFrame):
            ids = value.index.to_frame(index=False).astype(str)
            cells = value.reset_index(drop=True).rename(columns=str)
            rows = pd.concat([ids.rename(columns=str), cells], axis=1)
            tables[name] = _with_term(rows.loc[:, ~rows.columns.duplicated(keep="last")])
        elif _LISTS_HITS.search(name) and isinstance(value, list | str):
            tables[name] = pd.DataFrame(
                {"feature": [value] if isinstance(value, str) else value}, dtype=str
            )
    return tables


def _with_term(rows: pd.DataFrame) -> pd.DataFrame:
    """MaAsLin's table gets a level of terms only when it holds several, which varies between runs."""
    if "term" in rows or not {"metadata", "value"} <= set(rows):
        return rows
    variable, level = rows["metadata"].astype(str), rows["value"].astype(str)
    return rows.assign(term=variable + level.where(level != variable, ""))


def _single_row(values: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame([{k: v for k, v in values.items() if v is None or np.isscalar(v)}])


def _test_columns(rows: pd.DataFrame, sorts: Sequence[Sort] = _SORTS) -> list[str]:
    """The analysis's own verdicts if it gives any, or else its adjusted p-values, or else raw ones."""
    for sort in sorts:
        names = [name for name in rows if significance(name) == sort]
        if names := [n for n in names if sort != "verdict" or _as_verdicts(rows[n]) is not None]:
            return names
    return []


def _as_verdicts(cells: pd.Series) -> np.ndarray | None:
    """True and false as a mask. Zeros and ones count only under a verdict's name: p can be 0 or 1."""
    words = cells.dropna().astype(str).str.lower()
    truths = {"true", "yes"} | (
        {"1", "1.0"} if significance(str(cells.name)) == "verdict" else set()
    )
    falsehoods = {"false", "no"} | ({"0", "0.0"} if "1" in truths else set())
    if not set(words) <= truths | falsehoods:
        return None
    return cells.astype(str).str.lower().isin(truths).to_numpy()
