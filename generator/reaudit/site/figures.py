"""What the site makes from each record, kept from one rebuild to the next while the record stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from reaudit.kinds.base.charts import Spec
from reaudit.report.wiki import Grid, Wiki
from reaudit.results.records import Record
from reaudit.results.text import to_tsv
from reaudit.site.charts import chart_spec
from reaudit.site.finishing import style


@dataclass
class Figures:
    """One record's charts, downloads, and the parts of its tables that pages show."""

    record: Record
    labels: Mapping[str, str]
    name: str
    grids: dict[tuple[object, ...], Grid] = field(default_factory=dict, compare=False)
    charts: dict[str, Spec | None] = field(default_factory=dict, compare=False)

    def chart(self, part: Mapping[str, Any]) -> Spec | None:
        if (key := repr(part)) not in self.charts:
            spec = chart_spec(self.record, part, self.labels, self.name)
            # Text takes the page's own colour, so it follows a change of scheme, and print.
            config = style("currentColor") | {"background": "transparent"}
            self.charts[key] = spec and spec | {"config": config}
        return self.charts[key]

    @cached_property
    def downloads(self) -> dict[str, bytes]:
        return {table: to_tsv(self.record, table).encode() for table in self.record.tables}


def refresh(kept: dict[str, Figures], wiki: Wiki) -> None:
    """Give `kept` the figures of every analysis in the wiki."""
    for name, _ in wiki.entries("analyses"):
        fresh = Figures(wiki.record(name), wiki.labels(name), wiki.name_among_like(name))
        if kept.get(name) != fresh:
            kept[name] = fresh
