"""Tests that are corrected together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reaudit.methods.stats.inference import q_values


@dataclass(frozen=True)
class TestFamily:
    """`tests` has a row per test, with `p` (NaN where none was run) and, as a rule, `effect`,
    `ci_low` and `ci_high`; it may have `p_equivalence`, and any other columns.

    `smallest_p` is the least that the design allows.
    """

    __test__ = False

    tests: pd.DataFrame
    alpha: float = 0.05
    smallest_p: float = 0.0

    @cached_property
    def table(self) -> pd.DataFrame:
        """With Benjamini and Hochberg's `q` and a `call` after `p`, and `q_equivalence`.

        A call is "up" or "down" ("differs" with no `effect`), "equivalent" or "undecided".
        """
        columns = {name: values.array for name, values in self.tests.items()}
        q = q_values(self.tests["p"].to_numpy())
        calls = np.full(len(q), None, object)
        calls[~np.isnan(q)] = "undecided"
        if "p_equivalence" in columns:
            columns["q_equivalence"] = q_values(columns.pop("p_equivalence"))
            calls[(columns["q_equivalence"] < self.alpha) & ~np.isnan(q)] = "equivalent"
        found = q < self.alpha
        if "effect" in columns:
            calls[found] = np.where(np.asarray(columns["effect"])[found] > 0, "up", "down")
        else:
            calls[found] = "differs"
        names = list(columns)
        names[names.index("p") + 1 : names.index("p") + 1] = ["q", "call"]
        columns |= {"q": q, "call": pd.array(calls, dtype="str")}
        return pd.DataFrame({name: columns[name] for name in names}, self.tests.index)

    @property
    def n_tests(self) -> int:
        return int(self.tests["p"].notna().sum())

    @property
    def counts(self) -> dict[str, int | None]:
        return counts(self.table)


def counts(table: pd.DataFrame) -> dict[str, int | None]:
    """Tests and discoveries in rows of a family's table. With no test they are missing, not zero."""
    calls = table["call"].value_counts()
    up, down, differs, equivalent = (
        int(calls.get(call, 0)) for call in ("up", "down", "differs", "equivalent")
    )
    found = {
        "n_significant": up + down + differs,
        "n_up": up,
        "n_down": down,
        "n_equivalent": equivalent,
    }
    tests = int(table["p"].notna().sum())
    return {"n_tests": tests, **(found if tests else dict.fromkeys(found))}
