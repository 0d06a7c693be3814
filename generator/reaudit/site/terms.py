"""Link each abbreviation in a text to its meaning."""

import re
from functools import cache
from html import escape

from reaudit.report.glossary import terms
from reaudit.site.addresses import Addresses
from reaudit.site.blocks import TAG

# Inside these, a link would nest in another, or mark what is data or code.
_LEFT_ALONE = ("a", "abbr", "code", "figure", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "summary")


def term_link(name: str, meaning: str, urls: Addresses) -> str:
    return f'<a class="ra-term" href="{urls.term(name)}" title="{escape(meaning)}">{name}</a>'


def with_terms(html: str, urls: Addresses) -> str:
    """Well-formed HTML, with the first use of each abbreviation linked to the glossary."""
    if not _abbreviation().search(html):
        return html
    unseen = dict(terms("abbreviations"))

    def linked(match: re.Match[str]) -> str:
        return term_link(match[0], unseen.pop(match[0]), urls) if match[0] in unseen else match[0]

    pieces, done, depth = [], 0, 0
    for tag in TAG.finditer(html):
        text = html[done : tag.start()]
        pieces += [text if depth else _abbreviation().sub(linked, text), tag[0]]
        if tag[2] in _LEFT_ALONE:
            depth += -1 if tag[1] else 1
        done = tag.end()
    return "".join(pieces) + _abbreviation().sub(linked, html[done:])


@cache
def _abbreviation() -> re.Pattern[str]:
    # A backslash or a brace before it marks maths.
    return re.compile(rf"(?<![\w\\{{])(?:{'|'.join(terms('abbreviations'))})\b")
