"""A page as a run of blocks: its headings as Markdown, for the builder's contents, and HTML between."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape
from typing import Literal

from reaudit.site.safety import literal

TAG = re.compile(r"<(/?)([a-z][a-z0-9]*)([^>]*)>")
_VOID = ("br", "col", "hr", "img", "wbr")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_IN_HEADINGS = ("code", "em", "i", "strong", "sub", "sup")


@dataclass(frozen=True)
class Block:
    """An "unsearched" block is HTML that the search index leaves out."""

    sort: Literal["heading", "html", "unsearched"]
    text: str

    def markdown(self) -> str:
        if self.sort == "heading":
            return self.text
        # Every line starts with a tag, so no extension finds a fence or a directive in the text.
        inert = re.sub(r"\n(?!<)|[\r{]", lambda match: f"&#{ord(match[0])};", self.text)
        return f"<div>\n{inert}\n</div>"


@dataclass(frozen=True)
class Page:
    """A page without a `title` is an addition to one of the lab's own."""

    title: str | None
    blocks: list[Block]
    register: bool = False
    searched: bool = True

    def front_matter(self) -> str:
        if self.title is None:
            return ""
        # Themes print a title unescaped, and some builders run templates over it.
        title = escape(self.title, quote=False).replace('"', "&quot;").replace("{", "&#123;")
        more = "hide: [toc]\n" if self.register else ""
        more += "" if self.searched else "search: {exclude: true}\n"
        return f"---\ntitle: {json.dumps(title, ensure_ascii=False)}\n{more}---\n"

    def markdown(self) -> str:
        return self.front_matter() + "\n\n".join(block.markdown() for block in self.blocks) + "\n"


def split(html: str) -> Iterator[Block]:
    """Cut well-formed HTML at the headings and unsearched elements of its top level."""
    depth = done = 0
    opening = None
    for tag in TAG.finditer(html):
        if tag[2] in _VOID:
            continue
        if not tag[1]:
            if depth == 0 and (tag[2] in _HEADINGS or "data-search-exclude" in tag[3]):
                opening = tag
            depth += 1
        elif (depth := depth - 1) == 0 and opening:
            if between := html[done : opening.start()].strip():
                yield Block("html", between)
            if opening[2] in _HEADINGS:
                yield Block("heading", _heading(opening, html[opening.end() : tag.start()]))
            else:
                yield Block("unsearched", html[opening.start() : tag.end()])
            done, opening = tag.end(), None
    if rest := html[done:].strip():
        yield Block("html", rest)


def _heading(opening: re.Match[str], inner: str) -> str:
    text, done = "", 0
    for tag in TAG.finditer(inner):
        text += literal(unescape(inner[done : tag.start()]))
        text += f"<{tag[1]}{tag[2]}>" if tag[2] in _IN_HEADINGS else ""
        done = tag.end()
    text += literal(unescape(inner[done:]))
    named = re.search(r' id="([\w-]+)"', opening[3])
    return f"{'#' * int(opening[2][1])} {text.strip()}" + (f" {{ #{named[1]} }}" if named else "")
