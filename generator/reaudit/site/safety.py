"""Keep text as text, and strip from a page whatever could run or call another host."""

import re

import nh3

_ATTRIBUTES = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {
    "*": {"id", "class", "title", "style", "data-chart"},
    "a": {"href", "download"},
    "details": {"open"},
}
_REMOTE = re.compile(r"\s*(?:[/\\]\s*[/\\]|(?!data:image/)[a-z][\w+.\s-]*:)", re.IGNORECASE)


def literal(text: object) -> str:
    """Text that neither Markdown, an extension nor HTML can read as markup."""
    return re.sub(
        r"[^\w ,.;%'/-]|_|^[-\d]", lambda m: f"&#{ord(m[0])};", " ".join(str(text).split())
    )


def sanitise(html: str) -> str:
    return nh3.clean(
        html,
        attributes=_ATTRIBUTES,
        attribute_filter=lambda _, name, value: (
            None if name == "src" and _REMOTE.match(value) else value
        ),
        filter_style_properties={"text-align"},
        link_rel=None,
    )
