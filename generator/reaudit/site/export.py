"""The site's source as a folder that MkDocs, Zensical or another builder takes with no plugin."""

import io
import os
import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec
from ruamel.yaml import YAML, YAMLError

from reaudit.errors import InputError
from reaudit.findings.source import read_text
from reaudit.report.wiki import Wiki
from reaudit.runner.session import open_session
from reaudit.site.addresses import SCRIPT, STYLES, Addresses, as_index
from reaudit.site.pages import home_page, make_site, with_overview

_MANIFEST = ".reaudit-export"
_LINK = re.compile(r"(\]\(<?|^\[[^\]\n]+\]:\s+)([^\s()#>]+\.md)\b", re.MULTILINE)


def site_source(root: Path) -> dict[str, bytes]:
    """Every file of the export, by path. It shows what is stored, and computes nothing."""
    session = open_session(root)
    session.require_claims_kept(())
    wiki = Wiki(session.audited(), session.stored.provenance).published()
    config = _read_config(root)
    urls = Addresses(config.get("use_directory_urls", True))
    site = make_site(
        root, wiki, [name for name, step in session.steps.items() if step.absent], urls
    )
    # Builders differ on whether a link in HTML starts from a page's source or from its address.
    # For an index page, the two are the same folder.
    moved = {path: as_index(path) if urls.folders else path for path in site.pages}
    docs = _own_docs(root, config)
    own = [path for path in docs if path.endswith(".md")]
    for path in docs.keys() & {*moved, *moved.values(), *site.assets}:
        raise InputError("reaudit generates this file; rename yours", where=f"docs/{path}:1")
    texts = {
        path: _relinked(docs[path].decode("utf-8-sig", "replace"), path, moved) for path in own
    }
    home = home_page(own)
    texts[home] = with_overview(texts.get(home, "# Home"), site.overview.markdown())
    texts |= {moved[path]: page.markdown() for path, page in site.pages.items()}
    docs |= site.assets | {path: text.encode() for path, text in texts.items()}
    config["nav"] = _renamed(site.navigation(config.get("nav"), own), moved)
    return {f"docs/{path}": content for path, content in docs.items()} | {
        "mkdocs.yml": _written(config, root)
    }


def write_export(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write into a new folder, or replace an earlier export. No other file is touched."""
    manifest = folder / _MANIFEST
    if not manifest.is_file() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is neither empty nor an earlier export; choose another folder")
    earlier = set(manifest.read_text("utf-8").splitlines() if manifest.is_file() else ())
    for name in (name for name in files if name not in earlier and (folder / name).exists()):
        raise InputError(f"{folder / name} is not from an earlier export; move it away")
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write_text("\n".join(sorted({*earlier, *files})), "utf-8")
    for name in earlier - files.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    manifest.write_text("\n".join(sorted(files)), "utf-8")


def _read_config(root: Path) -> dict[str, Any]:
    """As YAML only: MkDocs's own loader would import hooks and extensions."""
    for name in ("mkdocs.yml", "mkdocs.yaml"):
        if (root / name).is_file():
            try:
                config = YAML().load(read_text(root / name, name))
            except YAMLError as error:
                line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
                raise InputError(
                    f"invalid YAML: {getattr(error, 'problem', error)}", where=f"{name}:{line}"
                ) from None
            if not isinstance(config, dict):
                raise InputError("this must be a mapping of keys to values", where=f"{name}:1")
            return config
    return {"site_name": root.name}


def _own_docs(root: Path, config: Mapping[str, Any]) -> dict[str, bytes]:
    folder = root / config.get("docs_dir", "docs")
    patterns = [".*", *(config.get(key) or "" for key in ("exclude_docs", "draft_docs"))]
    hidden = GitIgnoreSpec.from_lines("\n".join(patterns).splitlines())
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not hidden.match_file(name)
    }


def _relinked(text: str, path: str, moved: Mapping[str, str]) -> str:
    folder = posixpath.dirname(path)

    def link(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, match[2]))
        return (
            match[1] + posixpath.relpath(moved[target], folder or ".")
            if target in moved
            else match[0]
        )

    return _LINK.sub(link, text)


def _renamed(nav: Any, moved: Mapping[str, str]) -> Any:
    if isinstance(nav, dict):
        return {title: _renamed(entry, moved) for title, entry in nav.items()}
    return (
        [_renamed(entry, moved) for entry in nav] if isinstance(nav, list) else moved.get(nav, nav)
    )


def _written(config: dict[str, Any], root: Path) -> bytes:
    """The lab's configuration, with what the plugin would have added in place of the plugin."""
    for key in ("docs_dir", "site_dir"):
        config.pop(key, None)
    plugins = config.get("plugins") or ["search"]
    config["plugins"] = (
        {name: options for name, options in plugins.items() if name != "reaudit"}
        if isinstance(plugins, dict)
        else [plugin for plugin in plugins if _name(plugin) != "reaudit"]
    )
    theme = config.get("theme") or "material"
    config["theme"] = theme = {"name": theme} if isinstance(theme, str) else theme
    theme.setdefault("font", False)
    extensions = config.setdefault("markdown_extensions", [])
    if isinstance(extensions, dict):
        extensions.setdefault("attr_list", {})
    elif "attr_list" not in map(_name, extensions):
        extensions.append("attr_list")
    config["extra_css"] = [*config.get("extra_css", []), STYLES]
    config["extra_javascript"] = [*config.get("extra_javascript", []), SCRIPT]
    config["not_in_nav"] = f"{config.get('not_in_nav', '')}\n/findings/".strip()
    # These stay in the project, where the builder can still find them.
    for mapping, key in ((theme, "custom_dir"), (config, "INHERIT")):
        if isinstance(mapping.get(key), str):
            mapping[key] = os.fspath(root / mapping[key])
    if "hooks" in config:
        config["hooks"] = [os.fspath(root / hook) for hook in config["hooks"]]
    YAML().dump(config, text := io.BytesIO())
    return text.getvalue()


def _name(entry: str | Collection[str]) -> str:
    return entry if isinstance(entry, str) else next(iter(entry))
