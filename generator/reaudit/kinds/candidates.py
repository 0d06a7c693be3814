"""The kind `candidates`."""

from __future__ import annotations

import math
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.kinds.base import Inputs, Kind, Upstream, charts
from reaudit.kinds.base.checks import inherited
from reaudit.kinds.base.parameters import AnalysisName, Selector, Strict
from reaudit.kinds.base.phrases import as_clause
from reaudit.kinds.base.selection import samples_seen
from reaudit.results.facts import Fact, covers
from reaudit.results.facts.reliability import SharedEvidence
from reaudit.results.records import Lineage, Record, Result

if TYPE_CHECKING:
    import pandas as pd

_FROM_FILTERS = [("features",), ("funnel",), ("n_candidates",), ("shortlist",)]
_COUNTED_SEPARATELY = [
    ("n_candidates",),
    ("shortlist",),
    *(("features", "*", c) for c in ("score", "n_passed", "shortlisted")),
]


def meets(condition: Any, cell: Any) -> bool:
    """Whether a cell is a condition's value, is in its list, or lies between its `min` and `max`."""
    if not isinstance(condition, dict):
        return cell in (condition if isinstance(condition, list) else [condition])
    limits = {"min": -math.inf, "max": math.inf} | condition
    return isinstance(cell, int | float) and limits["min"] <= cell <= limits["max"]


class FilterSpec(Strict):
    of: AnalysisName
    keep: Selector
    table: str = "features"
    group: str | None = None
    weight: float = Field(1, ge=0)
    required: bool = True

    def passes(self, record: Record) -> pd.Series:
        """By feature. In a table with groups and no `group` named, any group will do."""
        import pandas as pd

        from reaudit.data.selectors import column, numbers

        require_choice("table", self.table, record.tables)
        layout = record.tables[self.table]
        rows = pd.DataFrame(record.rows(self.table), columns=layout["index"] + layout["columns"])
        if self.group is not None:
            require_choice(
                "group",
                self.group,
                set(rows[layout["index"][0]]) if len(layout["index"]) > 1 else (),
            )
            rows = rows[rows[layout["index"][0]] == self.group]
        kept = pd.Series(True, rows.index)
        # Not a selector: that no row meets a condition is a result here, not a mistake.
        for name, condition in self.keep.items():
            with under("keep", name):
                require_choice("column", name, layout["columns"])
                if not isinstance(condition, dict):
                    wanted = condition if isinstance(condition, list) else [condition]
                    for value in wanted if name == "call" else ():
                        require_choice("call", value, ("up", "down", "equivalent"))
                elif (
                    condition
                    and condition.keys() <= {"min", "max"}
                    and all(type(v) in (int, float) for v in condition.values())
                ):
                    numbers(column(rows, name))  # Refuses a column of text.
                else:
                    raise InputError("a condition is a value, a list, or numbers in {min:, max:}")
                kept &= rows[name].map(partial(meets, condition)).astype(bool)
        return kept.groupby(rows[layout["index"][-1]]).any()

    def path(self) -> tuple[str, ...]:
        return (*self.table.split("."), *filter(None, [self.group]))


class Candidates(Kind):
    """Shortlist features by filters over other analyses, counting independent lines of evidence."""

    filters: dict[str, FilterSpec] = Field(
        min_length=1,
        description="By name, in order. Each has `of` (an analysis) and `keep` (conditions on its columns), "
        "and may have `table`, `group`, `weight` and `required: false`.",
    )

    results: ClassVar = {
        "n_candidates": "Features that pass every required filter; `shortlist` names them, best first.",
        "n_independent": "Lines of evidence. Analyses of shared subjects in the same groups are one line.",
        "features": "Per feature: a column per filter, `shortlisted`, `score`, `n_passed`, the "
        "`n_independent` lines that it passes whole, and what it `failed`.",
        "funnel": "Per filter: `step`, `line`, `required`, `n_pass` and `n_remaining`.",
    }

    def run(self, inputs: Inputs) -> Result:
        sources = {spec.of: inputs.analyses[spec.of] for spec in self.filters.values()}
        lines, filters = _lines(sources, inputs), {}
        facts: list[Fact] = []
        naive = False
        for name, spec in self.filters.items():
            record = sources[spec.of].record
            with under("filters", name):
                filters[name] = methods.Filter(
                    spec.passes(record), lines[spec.of], spec.weight, spec.required
                )
            if record.values.get("n_tests") == 0 and spec.table == "features":
                raise AnalysisError(
                    f"{spec.of} has no estimate to filter. {' '.join(record.notes)}"
                )
            facts += inherited(record, spec.path(), _FROM_FILTERS)
            naive |= covers(record.lineage.naive, spec.path())
        aliases = {a: b for data in inputs.datasets.values() for a, b in data.aliases.items()}
        found = methods.candidates(filters, aliases)
        for line in sorted(set(lines.values())):
            if len(members := sorted(name for name in lines if lines[name] == line)) > 1:
                facts.append(SharedEvidence(about=_COUNTED_SEPARATELY, analyses=members))
        upstream = [source.record.lineage for source in sources.values()]
        lineage = Lineage(
            datasets=sorted({name for one in upstream for name in one.datasets}),
            outcome=sorted({name for one in upstream for name in one.outcome}),
            simulated=any(one.simulated for one in upstream),
            facts=facts,
            naive=_FROM_FILTERS if naive else (),
            tags={"n_candidates": "discoveries"},
            filtered={
                "passes no filter": sorted(
                    {f for one in filters.values() for f in one.passes.index}
                    - set(found.features.index)
                )
            },
        )
        values = {
            "features": found.features,
            "funnel": found.funnel,
            "shortlist": found.shortlist,
            "n_candidates": len(found.shortlist),
            "n_independent": len(set(lines.values())),
        }
        summary = (
            f"{len(found.shortlist)} features pass every required filter. The {len(filters)} filters make "
            f"{values['n_independent']} independent line{'s' * (values['n_independent'] > 1)} of evidence."
        )
        known = all("samples" in source.private for source in sources.values())
        samples = sorted(
            {s for source in sources.values() for s in source.private.get("samples", ())}
        )
        return Result(values, lineage, summary, private={"samples": samples} if known else {})

    @staticmethod
    def procedure(record: Record) -> list[str]:
        sentences = []
        for row in sorted(record.rows("funnel"), key=lambda row: row["step"]):
            spec = record.params["filters"][row["filter"]]
            role = "kept" if spec["required"] else "added to the score of"
            where = f"the table {spec['table']} of {spec['of']}"
            where += f", in group {spec['group']}" if spec["group"] else ""
            sentences.append(
                f"Filter {row['step']} {role} the features whose {as_clause(spec['keep'])} in {where}."
            )
        return [
            *sentences,
            "Analyses of shared subjects in the same groups counted as one line of evidence.",
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        colours = {"Pass this filter": charts.NEUTRAL, "Remain": charts.SOUND}
        rows = [
            {
                "label": f"{row['step']}. {row['filter'].replace('_', ' ')} ({row['line']})",
                "series": series,
                "value": row[column],
            }
            for row in sorted(record.rows("funnel"), key=lambda row: row["step"])
            for series, column in zip(colours, ("n_pass", "n_remaining"), strict=True)
        ]
        return charts.bars(
            rows,
            "Features that survive each filter in turn",
            "Features",
            colours,
            caption="A feature remains if it passes every required filter so far. Filters on one line "
            "of evidence share their subjects.",
        )


def _lines(sources: dict[AnalysisName, Upstream], inputs: Inputs) -> dict[AnalysisName, str]:
    """Name each analysis's line of evidence. Where its subjects are unknown, they may be shared."""
    from reaudit.methods.diagnostics.overlap import find_overlap

    line = {name: position for position, name in enumerate(sources)}
    for (a, first), (b, second) in combinations(sources.items(), 2):
        if first.private.get("groups") == second.private.get("groups") and line[a] != line[b]:
            shared = [
                find_overlap(x, y).n_shared
                for x in samples_seen(first, inputs)
                for y in samples_seen(second, inputs)
            ]
            if any(shared) or not shared:
                line = {
                    name: line[a] if number == line[b] else number for name, number in line.items()
                }
    order = list(dict.fromkeys(line.values()))
    return {name: f"line {order.index(number) + 1}" for name, number in line.items()}


KIND = Candidates
