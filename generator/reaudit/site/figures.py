"""What the site makes from each record, kept from one rebuild to the next while the record stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from reaudit.report.wiki import Grid, Wiki
from reaudit.results.records import Record
from reaudit.results.text import to_tsv
from reaudit.site.charts import chart_spec


@dataclass
class Figures:
    """One record's charts, downloads, and the parts of its tables that pages show."""

    record: Record
    cache: Path
    grids: dict[tuple[object, ...], Grid] = field(default_factory=dict)
    charts: dict[str, bytes | None] = field(default_factory=dict)

    def chart(self, part: Mapping[str, Any]) -> bytes | None:
        if (key := repr(part)) not in self.charts:
            self.charts[key] = chart_spec(self.record, self.cache, part)
        return self.charts[key]

    @cached_property
    def downloads(self) -> dict[str, bytes]:
        return {table: to_tsv(self.record, table).encode() for table in self.record.tables}


def refresh(kept: dict[str, Figures], wiki: Wiki, cache: Path) -> None:
    """Give `kept` the figures of every analysis in the wiki."""
    for name, _ in wiki.entries("analyses"):
        if name not in kept or kept[name].record != wiki.record(name):
            kept[name] = Figures(wiki.record(name), cache)
