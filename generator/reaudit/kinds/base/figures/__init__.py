"""Figures that a finding picks by name, as in `chart(across, "volcano")`.

A figure is drawn from a stored record alone. Each module here holds a family of figures: the
aggregates that a kind stores for them under `Result.figures`, and the functions that draw those.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reaudit.errors import InputError, unknown
from reaudit.results.records import Record


@dataclass(frozen=True)
class Choice:
    """Something that a finding chooses about a figure, such as the feature to show.

    `among` gives the values that a record can be drawn for. `advice` says how to get another.
    """

    among: Callable[[Record], Sequence[str]]
    advice: str = ""


@dataclass(frozen=True)
class Figure:
    """`draw(record, **chosen)` gives a chart, or None where the record holds nothing to draw.

    `shows` describes it in the reference. `draw` has a default for each of its `choices`.
    """

    draw: Callable[..., Any]
    shows: str
    choices: Mapping[str, Choice] = field(default_factory=dict)

    def require_choices(self, record: Record, chosen: Mapping[str, str]) -> None:
        """Refuse what cannot be drawn. A record that is out of date is given the benefit of doubt."""
        for name, value in chosen.items():
            if name not in self.choices:
                raise InputError(unknown("setting", name, ["title", *self.choices], "this figure"))
            among, advice = self.choices[name].among(record), self.choices[name].advice
            if among and value not in among and not record.problem:
                message = unknown(name, value, among, "this figure")
                raise InputError(f"{message.rstrip('.')} ({advice})" if advice else message)
