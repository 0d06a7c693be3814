"""Follow every link in a built site."""

import html
import re
from urllib.parse import unquote, urlsplit


def dead_links(site):
    """Each relative link to a file or an anchor that is not there."""
    pages = {
        path: path.read_text("utf-8") for path in site.rglob("*.html") if path.name != "404.html"
    }
    assert pages
    dead = []
    for path, text in pages.items():
        for link in re.findall(r'<[a-z]+ (?:[^>]*? )?(?:href|src)="([^"]*)"', text):
            url = urlsplit(html.unescape(link))
            if url.scheme:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            target = target / "index.html" if target.is_dir() else target
            if not target.is_file() or (
                url.fragment and f'id="{url.fragment}"' not in pages[target]
            ):
                dead.append(f"{path.relative_to(site)}: {link}")
    return dead


def text_of(site):
    """Every name and every text file in a site, but for the theme's and Vega's scripts."""
    files = (path for path in site.rglob("*") if path.is_file() and ".git" not in path.parts)
    kept = (
        path for path in files if path.suffix in (".html", ".json", ".md", ".tsv", ".xml", ".yml")
    )
    return "\n".join(f"{path.relative_to(site)}\n{path.read_text('utf-8')}" for path in kept)
