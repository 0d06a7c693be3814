"""What `python` and `imported` share: a lab's own values, checked and made auditable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from reaudit.errors import AnalysisError, under
from reaudit.kinds.base import Inputs, Kind, lineage_of
from reaudit.kinds.base.declared import ALL, Declared
from reaudit.results.facts import Fact
from reaudit.results.facts.design import UndeclaredLineage
from reaudit.results.records import Lineage, Record, Result, Tag
from reaudit.results.rounding import to_record

if TYPE_CHECKING:
    pass

_P_VALUE = re.compile(
    r"(adj[._]?)?[pq]([._-]?(val(ue)?|adj(ust(ed)?)?))?([._].*)?|fdr", re.IGNORECASE
)


class OwnWork(Kind):
    """A kind whose values a lab made itself."""

    lineage: Declared | None = Field(
        None,
        description="How the values were made. Without it, claims on them are provisional at best.",
    )

    def audited(self, values: Mapping[str, Any], summary: str, inputs: Inputs) -> Result:
        try:
            record = to_record(self.kind, "", {}, Result(values, Lineage(), summary))
        except (TypeError, ValueError) as error:
            raise AnalysisError(str(error)) from None
        _require_no_ids(record, inputs)
        names = {text for text in _texts(record.values) if _P_VALUE.fullmatch(text)}
        tags: dict[str, Tag] = dict.fromkeys(sorted(names), "p")
        declared, data = self.lineage, None
        facts: list[Fact] = [UndeclaredLineage(about=ALL, missing="lineage")]
        if declared:
            with under("lineage"):
                data, facts = declared.read(inputs)
            tags.update(dict.fromkeys(declared.p_values, "p"))
            tags.update(dict.fromkeys(declared.discoveries, "discoveries"))
        lineage = replace(
            lineage_of(data) if data else Lineage(),
            datasets=sorted(inputs.datasets),
            simulated=any(one.simulated for one in inputs.datasets.values()),
            outcome=sorted(
                {
                    *((declared and declared.case) or ["an outcome"]),
                    *((declared and declared.control) or ()),
                }
            ),
            facts=facts,
            tags=tags,
        )
        private: dict[str, Any] = {"samples": list(data.table.index)} if data else {}
        private["groups"] = (
            None if declared is None or declared.groups == "none" else str(declared.groups)
        )
        return Result(values, lineage, summary, private=private)

    @staticmethod
    def chart(record: Record) -> Any:
        """The largest values in the first table's first column of numbers; or else the numbers."""
        from reaudit.kinds.base import charts

        rows = [
            {"label": k, "value": v} for k, v in record.values.items() if type(v) in (int, float)
        ]
        title, axis = "Values", ""
        for name, layout in sorted(record.tables.items())[:1]:
            cells = record.rows(name)
            numeric = [
                c for c in layout["columns"] if any(type(row[c]) in (int, float) for row in cells)
            ]
            for axis in sorted(numeric, key=lambda c: record.lineage.tag([c]) == "p")[:1]:
                known = sorted(
                    (row for row in cells if type(row[axis]) in (int, float)),
                    key=lambda row: -abs(row[axis]),
                )
                rows = [
                    {
                        "label": charts.short(" ".join(row[i] for i in layout["index"])),
                        "value": row[axis],
                    }
                    for row in known[:16]
                ]
                title = f"The largest values in {name}"
        return charts.bars(
            [row | {"series": ""} for row in rows], title, axis, {"": charts.SOUND}, ".3~g"
        )


def _texts(value: Any) -> Iterator[str]:
    """Every key and every piece of text in plain data."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(item)


def _require_no_ids(record: Record, inputs: Inputs) -> None:
    texts = set(_texts(record.values))
    for name, data in inputs.datasets.items():
        ids = set() if data.publish_samples else {*data.table.index, *data.subjects}
        found = ids & texts
        # Small numbers also name clusters and folds.
        if any(not text.isdigit() for text in found) or len(found) > max(10, len(ids) / 4):
            raise AnalysisError(
                f"its values hold {len(found)} sample or subject ids of {name}, which would be published. "
                f"Summarise them, or give {name} `publish_samples: true`"
            )
