"""Keep text as text, and strip from an author's Markdown whatever could run, call out or mislead.

Each piece of Markdown is rendered and cleaned alone, before it meets the page. So a tag or a
comment that it leaves open ends with it, and cannot swallow a status.
"""

import re
from functools import cache, lru_cache

import markdown
import nh3

_EXTENSIONS = (
    *("abbr", "admonition", "attr_list", "def_list", "footnotes", "md_in_html", "tables"),
    *("pymdownx.arithmatex", "pymdownx.details", "pymdownx.superfences"),
)
_ATTRIBUTES = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {
    "*": {"id", "class", "title", "style"},
    "details": {"open"},
}
_REMOTE = re.compile(r"[\0- ]*(?:[/\\]\s*[/\\]|[a-z][\w+.\s-]*:)", re.IGNORECASE)
# The theme's and this package's own names, with which prose could cover a status or forge one.
_OUR_CLASS = re.compile(r"ra-|md-|vega|headerlink", re.IGNORECASE)
_OUR_ID = re.compile(r"__|(?:claim|analysis|tension|direction|objection)-")


def literal(text: object) -> str:
    """Text that neither Markdown, an extension nor HTML can read as markup."""
    return re.sub(r"[^\w ,.;%'/-]|_", lambda m: f"&#{ord(m[0])};", re.sub(r"\s+", " ", str(text)))


@lru_cache(maxsize=4096)
def authored(text: str) -> str:
    """An author's Markdown as well-formed, harmless HTML."""
    return _cleaner().clean(_markdown().reset().convert(text))


@cache
def _markdown() -> markdown.Markdown:
    """Not the site's own extensions, which may read files or be project code."""
    return markdown.Markdown(
        extensions=_EXTENSIONS, extension_configs={"pymdownx.arithmatex": {"generic": True}}
    )


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS - {"area", "map", "article"},
        attributes=_ATTRIBUTES,
        attribute_filter=_attribute,
        filter_style_properties={"text-align"},
        link_rel=None,
    )


def _attribute(tag: str, name: str, value: str) -> str | None:
    if name == "class":
        value = " ".join(word for word in value.split() if not _OUR_CLASS.match(word))
    if (name == "src" and _REMOTE.match(value)) or (name == "id" and _OUR_ID.match(value)):
        return None
    # Later steps find tags by their brackets.
    return value.replace("<", "‹").replace(">", "›") or None  # noqa: RUF001
