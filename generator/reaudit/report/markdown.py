"""The plain-text reports: `report.md`, `index.md`, and what `explain` prints."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reaudit.findings.prose import Part
from reaudit.kinds.base.phrases import in_series
from reaudit.report.decisions import decisions
from reaudit.report.usage import units
from reaudit.report.wiki import Grid, Wiki, settings, standing, written

_SPECIAL = re.compile(r"[\\`*\[\]|$]|(?<!\w)_|_(?!\w)")
_MARKUP = re.compile(r"<(?=[\w/!?])|&(?=#?\w+;)")
# Code and closed comments, which stay; and the start of any tag that could hide what follows it.
_OPENER = re.compile(
    r"(?s)(`+|~{3,}).+?\1|<!--.*?-->|(?P<tag><)(?=[a-zA-Z/!?])(?!/?(?:b|br|em|i|sub|sup)>|https?://)"
)


def escape(text: object) -> str:
    """Text that stays text in Markdown, on one line, and still reads well in a terminal."""
    escaped = _SPECIAL.sub(r"\\\g<0>", one_line(text))
    return _MARKUP.sub(lambda match: "&lt;" if match[0] == "<" else "&amp;", escaped)


def one_line(text: object) -> str:
    """Text without line breaks or the control characters that a terminal would obey."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text)).strip()


def sentence(text: str) -> str:
    """Escape a message, but for the parameter names that it sets in backticks."""
    pieces = re.split(r"""(`[\w :="{},.()+*/-]+`)""", one_line(text))
    return "".join(
        p if i % 2 else re.sub(r"\S.*\S|\S", lambda m: escape(m[0]), p)
        for i, p in enumerate(pieces)
    )


def few(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and a count of the rest."""
    return ", ".join(names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def table(grid: Grid) -> str:
    """A Markdown table whose columns line up."""
    rows = [[escape(cell) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(widths, grid.numeric, strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in columns])
    lines = [
        "| "
        + " | ".join(
            c.rjust(w) if right else c.ljust(w) for c, (w, right) in zip(row, columns, strict=True)
        )
        + " |"
        for row in rows
    ]
    cut = [f"\n{len(grid.rows)} of {grid.total:,} rows."] * (len(grid.rows) < grid.total)
    return "\n".join(lines + cut)


def render(template: str, wiki: Wiki, **context: Any) -> str:
    def words(parts: Sequence[Part]) -> str:
        return "".join(
            _contained(part) if isinstance(part, str) else _part(wiki, part) for part in parts
        )

    text = _environment().get_template(template).render(wiki=wiki, words=words, **context)
    return text.strip() + "\n"


def typed_out(parts: Sequence[Part]) -> str:
    """The Markdown that reads as some words do, with their values in place and no links."""
    return "".join(
        p if isinstance(p, str) else escape(p.get("value", p.get("label"))) for p in parts
    ).strip()


def _contained(text: str) -> str:
    return _OPENER.sub(lambda match: "&lt;" if match["tag"] else match[0], text)


def _part(wiki: Wiki, part: dict[str, Any]) -> str:
    if "value" in part:
        return escape(part["value"])
    if "link" in part:
        owner, _, own = part["link"].partition("/")
        return f"[{escape(part['label'])}](../{owner}/report.md{'#' * bool(own)}{own.lower()})"
    if "chart" in part:
        which = f"the figure “{part['figure']}”" if "figure" in part else "a chart"
        title = f": {escape(part['title'])}" if "title" in part else ""
        return f"(The site has {which} of {part['chart']}{title}.)"
    grid = wiki.grid(part["analysis"], part["table"], part["rows"], part["top"])
    label = "Simulated data:\n\n" if wiki.record(part["analysis"]).lineage.simulated else ""
    return f"\n{label}{table(grid)}\n"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reaudit.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "md": escape,
        "sentence": sentence,
        "one_line": one_line,
        "table": table,
        "typed_out": lambda parts: one_line(_contained(typed_out(parts))),
        "written": written,
        "in_series": in_series,
    }
    environment.globals |= {
        "standing": standing,
        "settings": settings,
        "decisions": decisions,
        "units": units,
    }
    return environment
