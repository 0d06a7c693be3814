"""An author's words as HTML, with values, links and figures put in after the cleaning."""

import posixpath
import re
from collections.abc import Callable, Sequence
from html import escape, unescape
from typing import Any
from urllib.parse import quote, unquote

from reaudit.findings.prose import Part
from reaudit.site.blocks import TAG
from reaudit.site.safety import authored

# Stands for a part while the Markdown around it is rendered. It reads as one word.
_MARK = re.compile(r"zqpart(\d+)qz")
_ALONE = re.compile(r"<p>(zqpart(\d+)qz)</p>")
_ADDRESS = re.compile(r' (href|src)="([^"]*)"')
_ABSOLUTE = re.compile(r"[a-z][\w+.-]*:|[/#?]", re.IGNORECASE)
Mapped = dict[str, Any]


def words_html(
    parts: Sequence[Part], render: Callable[[Mapped], str], locate: Callable[[str], str]
) -> str:
    """`render` gives a part's HTML, and `locate` the address of a path that the author links to."""
    mapped = {i: part for i, part in enumerate(parts) if not isinstance(part, str)}
    html = authored("".join(f"zqpart{i}qz" if i in mapped else str(p) for i, p in enumerate(parts)))
    html = _ALONE.sub(lambda m: m[1] if _is_figure(mapped.get(int(m[2]), {})) else m[0], html)

    def filled(text: str, form: Callable[[Mapped], str]) -> str:
        return _MARK.sub(lambda m: form(mapped[int(m[1])]) if int(m[1]) in mapped else m[0], text)

    def plain(part: Mapped) -> str:
        return escape(_text(part))

    def address(match: re.Match[str]) -> str:
        # A value is quoted whole, so that data cannot supply a scheme or a host.
        url = filled(unescape(match[2]), lambda part: quote(_text(part), safe=""))
        if not _ABSOLUTE.match(url):
            path, *rest = re.split(r"(?=[#?])", url, maxsplit=1)
            url = locate(posixpath.normpath(unquote(path))) + "".join(rest)
        return f' {match[1]}="{escape(url)}"'

    pieces, done, in_link = [], 0, False
    for tag in TAG.finditer(html):
        pieces.append(filled(html[done : tag.start()], plain if in_link else render))
        # In a class or an id, a value could spell a name that the cleaning would have refused.
        opened = re.sub(r' (?:class|id)="[^"]*zqpart[^"]*"', "", tag[0])
        pieces.append(filled(_ADDRESS.sub(address, opened), plain))
        done, in_link = tag.end(), not tag[1] if tag[2] == "a" else in_link
    return "".join(pieces) + filled(html[done:], render)


def _is_figure(part: Mapped) -> bool:
    return "chart" in part or "table" in part


def _text(part: Mapped) -> str:
    return str(part.get("value", part.get("label", "")))
