"""The site's source, as Markdown and assets that any builder can take."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reaudit.findings.project import singular
from reaudit.findings.prose import Part
from reaudit.report.wiki import Wiki, settings
from reaudit.results.text import to_tsv
from reaudit.runner.build import Build
from reaudit.runner.disk import digest
from reaudit.site.charts import chart_spec, vega_script
from reaudit.site.safety import literal

ASSETS = "assets/reaudit"
STYLES, SCRIPT = f"{ASSETS}/reaudit.css", f"{ASSETS}/reaudit.js"
EXTENSIONS = ("admonition", "attr_list", "md_in_html", "tables")


def site_files(
    build: Build, recorded: Collection[str], cache: Path, *, drafts: bool
) -> dict[str, bytes]:
    """Every generated file, by its path. `recorded` names analyses not recomputed here."""
    wiki = Wiki({k: d for k, d in build.documents.items() if drafts or not d["finding"]["draft"]})
    pages = _Pages(wiki, cache)
    for finding in wiki.documents:
        provenance = build.provenance[finding]["analyses"]
        pages.add(
            f"findings/{finding}.md",
            "finding",
            id=finding,
            provenance=provenance,
            recorded=recorded,
        )
    pages.add("claims.md", "claims")
    for name, analysis in wiki.entries("analyses"):
        for table in analysis["tables"]:
            pages.files[f"{ASSETS}/tables/{name}.{table}.tsv"] = to_tsv(
                wiki.record(name), table
            ).encode()
    for path in (Path(__file__).parent / "assets").iterdir():
        pages.files[f"{ASSETS}/{path.name}"] = path.read_bytes()
    return pages.files | {f"{ASSETS}/vega.js": vega_script(cache)}


def navigation(build: Build, files: Collection[str]) -> list[dict[str, Any]]:
    """The findings by topic, in the form of MkDocs's `nav`."""
    topics: dict[str, list[str]] = {}
    for finding, document in sorted(build.documents.items()):
        if (page := f"findings/{finding}.md") in files:
            topics.setdefault(document["finding"]["topic"], []).append(page)
    loose = topics.pop("", [])
    sections = [
        {escape(topic.replace("-", " ").capitalize()): pages}
        for topic, pages in sorted(topics.items())
    ]
    return [
        {"All claims": "claims.md"},
        *([{"Findings": [*loose, *sections]}] if loose or sections else []),
    ]


@dataclass
class _Pages:
    wiki: Wiki
    cache: Path
    files: dict[str, bytes] = field(default_factory=dict)
    up: str = ""

    def add(self, path: str, template: str, **context: Any) -> None:
        self.up = "../" * path.count("/")
        self.files[path] = self._render(template, **context).encode()

    def url(self, section: str | None, name: str) -> str:
        finding, _, own = name.partition("/")
        return f"{self.up}findings/{finding}.md" + (
            f"#{singular(section)}-{own}" if section else ""
        )

    def words(self, parts: Sequence[Part]) -> str:
        return "".join(part if isinstance(part, str) else self._part(part) for part in parts)

    def chart(self, analysis: str) -> str | None:
        """The name of an analysis's chart among the assets."""
        if (spec := chart_spec(self.wiki.record(analysis), self.cache)) is None:
            return None
        name = digest(spec.decode())[:16]
        self.files[f"{ASSETS}/charts/{name}.json"] = spec
        return name

    def _part(self, part: Mapping[str, Any]) -> str:
        if "value" in part:
            return literal(part["value"])
        if "link" in part:
            return f"[{literal(part['label'])}]({self.url(part['section'], part['link'])})"
        return "\n\n" + self._render("figure", part=part) + "\n\n"

    def _render(self, template: str, **context: Any) -> str:
        return (
            _environment()
            .get_template(f"{template}.md.jinja")
            .render(wiki=self.wiki, page=self, **context)
        )


def _sentence(text: str) -> str:
    return re.sub(r"&#96;(.+?)&#96;", r"<code>\1</code>", literal(text))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reaudit.site"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Themes print a page's title unescaped.
    environment.filters |= {
        "text": literal,
        "sentence": _sentence,
        "meta": lambda t: json.dumps(escape(t, False), ensure_ascii=False),
    }
    environment.globals |= {"settings": settings, "assets": ASSETS}
    return environment
