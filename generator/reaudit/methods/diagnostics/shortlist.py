"""A shortlist of features from named filters, counting only independent evidence."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from reaudit.errors import InputError, listed
from reaudit.readers.names import match_features

_COLUMNS = ("shortlisted", "score", "n_passed", "n_independent", "failed")


@dataclass(frozen=True)
class Filter:
    """`passes` is true or false by feature; a feature that it lacks fails.

    Filters with the same `line` are one line of evidence. One that is not `required` only scores.
    """

    passes: pd.Series
    line: str
    weight: float = 1
    required: bool = True


@dataclass(frozen=True)
class Candidates:
    """The result of `candidates`.

    Attributes:
        features: Each feature that passes any filter: a column per filter, whether it is
            `shortlisted`, its weighted `score`, `n_passed`, `n_independent`, and what it `failed`.
        funnel: Per filter, in order: its line, the features that pass, and those that remain.
    """

    features: pd.DataFrame
    funnel: pd.DataFrame

    @property
    def shortlist(self) -> list[str]:
        """The features that pass every required filter, best score first."""
        kept = self.features[self.features["shortlisted"]]
        return list(kept.sort_values("score", ascending=False, kind="stable").index)


def candidates(
    filters: Mapping[str, Filter], aliases: Mapping[str, str] | None = None
) -> Candidates:
    """Apply filters in order. Features are named as in the first, and matched to it by name.

    Example:
        >>> up = pd.Series({"a": True, "b": True, "c": False})
        >>> stable = pd.Series({"a": True, "b": False, "c": True})
        >>> found = candidates({"up": Filter(up, "cohort 1"), "stable": Filter(stable, "cohort 1")})
        >>> found.shortlist, int(found.features.loc["a", "n_independent"])
        (['a'], 1)
    """
    if not filters or not filters.keys().isdisjoint(_COLUMNS):
        raise InputError(
            f"give at least one filter, and name none {listed(_COLUMNS)}", key=("filters",)
        )
    first = next(iter(filters.values())).passes.index
    columns = {
        name: one.passes.rename(match_features(one.passes.index, first, aliases))
        for name, one in filters.items()
    }
    passes = pd.DataFrame(columns).eq(True).sort_index().rename_axis("feature")
    lines = passes.T.groupby([one.line for one in filters.values()]).all().T
    remaining, funnel = passes.any(axis=1), []
    for step, (name, one) in enumerate(filters.items(), start=1):
        remaining &= passes[name] | (not one.required)
        funnel.append((step, one.line, one.required, passes[name].sum(), remaining.sum()))
    features = passes.assign(
        shortlisted=remaining,
        score=passes @ pd.Series({name: float(one.weight) for name, one in filters.items()}),
        n_passed=passes.sum(axis=1),
        n_independent=lines.sum(axis=1),
        failed=[", ".join(passes.columns[~row]) or None for row in passes.to_numpy()],
    )
    steps = pd.DataFrame(
        funnel,
        pd.Index(filters, name="filter"),
        ["step", "line", "required", "n_pass", "n_remaining"],
    )
    return Candidates(features[passes.any(axis=1)], steps)
