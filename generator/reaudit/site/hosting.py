"""Where `mkdocs gh-deploy` puts a site. Its 404 page finds its styles only by that address."""

import re
from pathlib import Path

from reaudit.runner.revisions import git

_REPOSITORY = re.compile(r"[@/]github\.com[:/](?P<owner>[\w-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?$")


def pages_address(docs: Path, remote: str) -> str | None:
    """From the domain in `docs/CNAME`, or else from a remote on GitHub."""
    if (docs / "CNAME").is_file():
        return f"https://{(docs / 'CNAME').read_text('utf-8').strip()}/"
    found = _REPOSITORY.search((git(docs, "config", f"remote.{remote}.url") or "").strip())
    if found is None:
        return None
    host = f"{found['owner'].lower()}.github.io"
    return f"https://{host}/" + ("" if found["name"].lower() == host else f"{found['name']}/")
