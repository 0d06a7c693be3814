"""The kind `summary`."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.columns import (
    OnColumns,
    magnitude,
    on_scale,
    predicted,
    scale_decision,
    scaling,
)
from reaudit.kinds.base.designed import designed_lineage, samples_left_out
from reaudit.kinds.base.parameters import Selector, Several
from reaudit.methods.association.parameters import ColumnScale
from reaudit.results.facts import Fact
from reaudit.results.facts.design import SharedBlocks
from reaudit.results.records import Record, Result
from reaudit.results.text import show

_ENDS = ("ci_low", "ci_high")
_SIZES = ("median", *_ENDS, "lower_quartile", "upper_quartile", "mean", "sd")
_MOST_PANELS, _MOST_GROUPS = 6, 25


class Summary(OnColumns):
    """Counts, medians and shares of a table, with one mean for each subject."""

    value: Several[str] = Field([], description="Columns to describe; by default all numeric ones.")
    by: Several[str] = Field([], description="Columns that name groups.")
    shares: dict[str, Selector] = Field(
        {}, description="Named selectors, whose shares are counted."
    )
    scale: ColumnScale = None

    version: ClassVar = 2
    results: ClassVar = {
        "n_samples": "Rows; and `n_subjects`.",
        "columns": "Per column: `n`, `n_missing`, the `median` with `ci_low` and `ci_high`, "
        "`lower_quartile`, `upper_quartile`, `mean`, `sd`. With one column, these also stand at the top.",
        "groups": "With `by`: the same per group, and with several columns per group and column.",
        "shares": "Per selector: `count` of `n` that are not blank, and the `share` with its interval.",
        "left_out": "Dropped samples, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        if set(self.by) >= set(data.subject) and data.subject and not data.publish_samples:
            raise InputError("this would publish each subject's values", key=("by",))
        found = methods.summary(**self.arguments(data) | data.declared)
        design = found.study_design
        single = len(found.columns) == 1
        values: dict[str, Any] = {"columns": found.columns}
        if found.groups is not None:
            values["groups"] = found.groups.droplevel("column") if single else found.groups
        if found.shares is not None:
            values["shares"] = found.shares
        subjects: dict[tuple[str, ...], int] = {
            (name, *map(str, row if isinstance(row, tuple) else [row])): n
            for name, table in values.items()
            for row, n in table["n"].items()
        }
        if single:
            subjects[()] = found.columns["n"].iloc[0]
        values |= {
            **(found.columns.to_dict("records")[0] if single else {}),
            "n_samples": found.n_samples,
            "n_subjects": found.n_subjects,
            "left_out": samples_left_out(design, data),
        }
        groups = ("groups", "*") if single else ("groups", "*", "*")
        places = [(), ("columns", "*"), groups]
        sizes = [(*place, name) for place in places for name in _SIZES]
        facts: list[Fact] = [magnitude(sizes, data)]
        intervals = [(*place, end) for place in (*places, ("shares", "*")) for end in _ENDS]
        if data.block:
            n_blocks = len(design.units)
            facts.append(
                SharedBlocks(about=intervals, n_subjects=found.n_subjects, n_blocks=n_blocks)
            )
        if found.scale != "none":
            facts.append(scale_decision(found.scale))
        for name in found.columns.index:
            about = sizes if single else [("columns", name), ("groups", "*", name)]
            facts += predicted(about, data, [name])
        for name, selector in self.shares.items():
            facts += predicted([("shares", name)], data, selector)
        text = f"{len(found.columns):,} columns are described, over {found.n_subjects:,} subjects."
        if single and values["n"]:
            text = (
                f"{found.columns.index[0]} has {values['n']:,} values, with a median of "
                f"{show(values['median'])}; {values['n_missing']:,} are missing."
            )
        lineage = designed_lineage(design, data, about=intervals, facts=facts)
        return Result(values, lineage, text, subjects=subjects)

    @staticmethod
    def procedure(record: Record) -> list[str]:
        sentences = [*scaling(record), "Medians of subjects' means had order-statistic intervals."]
        return (
            [*sentences, "Shares had Wilson's intervals."] if record.params["shares"] else sentences
        )

    @staticmethod
    def chart(record: Record) -> Any:
        columns, by, panels = record.rows("columns"), " and ".join(record.params["by"]), []
        for whole in columns[:_MOST_PANELS]:
            name = whole["column"]
            groups = [row for row in record.rows("groups") if row.get("column", name) == name]
            rows = [whole | {"group": "All"}, *groups[:_MOST_GROUPS]]
            notes = (
                charts.selection(_MOST_PANELS, len(columns), "columns that come first"),
                charts.selection(_MOST_GROUPS, len(groups), "groups that come first"),
            )
            panels.append(
                charts.quartiles(
                    [(f"{row['group']} ({row['n'] or 'too few'})", row) for row in rows],
                    f"The spread of {name}{f', by {by}' if by else ''}",
                    on_scale(name, record),
                    ". ".join(filter(None, notes)),
                )
            )
        shares = charts.intervals(
            [
                charts.estimate(row["name"].replace("_", " "), "Share", row, "share")
                for row in record.rows("shares")
            ],
            "The share that meets each condition",
            "Share of subjects, from 0 to 1",
            {"Share": charts.SOUND},
            None,
            caption="Points are shares of the subjects that have a value, with 95% intervals.",
        )
        return charts.stacked(*panels, shares)


KIND = Summary
