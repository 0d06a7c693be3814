"""The site's source: pages and assets that any builder can take."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any

from reaudit.project.history import read_history
from reaudit.report.renames import stored_renames
from reaudit.report.wiki import Wiki, qualifiers
from reaudit.runner.cache import local_folder
from reaudit.site.addresses import (
    ASSETS,
    REGISTERS,
    ROOT,
    SEARCHED_REGISTERS,
    TOPICS,
    Addresses,
    finding_page,
    register_page,
)
from reaudit.site.blocks import Page, split
from reaudit.site.charts import vega_script
from reaudit.site.figures import Figures, refresh
from reaudit.site.lookup import Lookup, make_lookup
from reaudit.site.view import View

HOME = "index.md"
# Where a lab's own home page wants the overview. Without this, it goes at the end.
OVERVIEW = "<!-- reaudit: overview -->"
# Every page repeats the navigation, so a long one makes the build quadratic.
MOST_IN_NAVIGATION = 100
_PUBLIC = (
    *("status", "verdict", "text", "criterion", "let", "constants", "reasons", "flags", "evidence"),
    *(
        "depends_on",
        "refines",
        "supersedes",
        "superseded_by",
        "retracted",
        "mode",
        "expect",
        "about",
    ),
    *("source", "source_status", "simulated"),
)


@dataclass(frozen=True)
class Site:
    """`overview` goes into the home page. `linked` has each path that a finding links to, and its file."""

    pages: dict[str, Page]
    overview: Page
    assets: dict[str, bytes]
    sections: list[dict[str, Any]]
    linked: dict[str, str]

    def navigation(self, given: Sequence[Any] | None, own: Collection[str]) -> list[Any]:
        """MkDocs's `nav`: the home page, the generated sections, then the rest of the lab's."""
        nav = list(given or sorted(own, key=lambda path: (path not in (HOME, "README.md"), path)))
        first = (
            next(iter(nav[0].values()))
            if nav and isinstance(nav[0], dict)
            else nav[0]
            if nav
            else None
        )
        if first in (HOME, "README.md"):
            return [
                {"Home": first} if isinstance(nav[0], str) else nav[0],
                *self.sections,
                *nav[1:],
            ]
        return [{"Home": home_page(own)}, *self.sections, *nav]


@dataclass
class Kept:
    """What one build of a preview leaves for the next."""

    figures: dict[str, Figures] = field(default_factory=dict)
    lookup: Lookup | None = None


def home_page(own: Collection[str]) -> str:
    return "README.md" if "README.md" in own and HOME not in own else HOME


def with_overview(home: str, overview: str) -> str:
    before, _, after = home.partition(OVERVIEW)
    return f"{before.rstrip()}\n\n{overview}\n{after}"


def make_site(
    root: Path,
    wiki: Wiki,
    recorded: Collection[str],
    urls: Addresses,
    kept: Kept | None = None,
) -> Site:
    """`wiki` is all that will be shown. `recorded` names the analyses not recomputed here.

    `kept` carries work over from the last call that was given it.
    """
    kept = kept or Kept()
    refresh(figures := kept.figures, wiki)
    view = View(root, wiki, figures, read_history(root, wiki), set(recorded), urls)

    def page(path: str, template: str, title: str | None, **context: Any) -> Page:
        html = view.render(template, title=title, **context).replace(ROOT, urls.up(path))
        return Page(title, list(split(html)))

    pages = {TOPICS: replace(page(TOPICS, "topics", "All findings"), register=True, searched=False)}
    for finding in sorted(wiki.documents):
        path = finding_page(finding)
        pages[path] = page(path, "finding", view.registers.title(finding), id=finding)
    for finding, moves in _moves(wiki).items():
        path = finding_page(finding)
        if path in pages:
            pages[path].blocks.extend(page(path, "moved", None, moves=moves).blocks)
        else:
            pages[path] = replace(page(path, "moved", "Moved", moves=moves), searched=False)
    kept.lookup = lookup = make_lookup(view, kept.lookup)
    for name, title in REGISTERS.items():
        path = register_page(name)
        made = page(path, f"registers/{name}", title, lookup=lookup)
        pages[path] = replace(made, register=True, searched=name in SEARCHED_REGISTERS)
    overview = page(HOME, "overview", None)
    assets = (
        view.assets
        | lookup.assets
        | {
            "claims.json": _claims_json(view),
            f"{ASSETS}/vega.js": vega_script(local_folder(root) / "charts"),
        }
    )
    for name, _ in wiki.entries("analyses"):
        for table, content in figures[name].downloads.items():
            assets[f"{ASSETS}/tables/{name}.{table}.tsv"] = content
    for file in (Path(__file__).parent / "assets").iterdir():
        assets[f"{ASSETS}/{file.name}"] = file.read_bytes()
    return Site(pages, overview, assets, _sections(view), view.linked)


def _moves(wiki: Wiki) -> dict[str, list[tuple[str | None, str, str]]]:
    """By the finding that an old link leads to: the section, old name and new name of what moved."""
    moves = defaultdict(list)
    # On a file system that ignores case, a page under the old name would overwrite the new one.
    taken = {finding.lower() for finding in wiki.documents}
    for section, renames in stored_renames(wiki.documents.values()).items():
        for old, new in renames.items():
            if (finding := old.partition("/")[0]) in wiki.documents or finding.lower() not in taken:
                moves[finding].append((None if section == "findings" else section, old, new))
    return moves


def _sections(view: View) -> list[dict[str, Any]]:
    findings: list[Any] = [TOPICS]
    if len(view.wiki.documents) <= MOST_IN_NAVIGATION:
        for topic, names in view.registers.topics.items():
            pages = [finding_page(name) for name in names]
            findings += [{escape(topic, quote=False): pages}] if topic else pages
    return [{"Findings": findings}, {"Registers": [register_page(name) for name in REGISTERS]}]


def _claims_json(view: View) -> bytes:
    claims = [
        {
            "id": name,
            "url": view.urls.of("claims", name).removeprefix(ROOT),
            "finding": view.registers.title(name),
            **{key: claim[key] for key in _PUBLIC},
            "labels": qualifiers(claim),
            "error_rate_measured": claim.get("error_rate_measured", False),
            "variants": [
                {key: tried[key] for key in ("analysis", "n_holds", "n_variants")}
                for tried in claim.get("variants", ())
            ],
            "history": [
                {
                    "commit": r.commit or None,
                    "date": r.date or None,
                    "status": item.statuses[-1],
                    "flipped_by_edit": item.flipped,
                }
                for r, item in view.events.get(name, ())
                if item.lines
            ],
        }
        for name, claim in view.registers.claims.items()
    ]
    return json.dumps({"format": 1, "claims": claims}, ensure_ascii=False).encode()
