"""The MkDocs plugin: run what is out of date, then hand the generated pages to MkDocs."""

from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from reaudit.errors import InputError
from reaudit.runner.cache import local_folder
from reaudit.runner.run import run
from reaudit.site.pages import EXTENSIONS, SCRIPT, STYLES, navigation, site_files
from reaudit.site.safety import sanitise

log = get_plugin_logger("reaudit")


class ReauditPlugin(BasePlugin):
    serving = False
    generated: dict[str, bytes]
    watched: set[Path]

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self.serving = command == "serve"

    def on_config(self, config: MkDocsConfig) -> None:
        config.markdown_extensions += [e for e in EXTENSIONS if e not in config.markdown_extensions]
        config.extra_css.append(STYLES)
        config.extra_javascript.append(SCRIPT)

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        root = Path(config.config_file_path).resolve().parent
        try:
            outcome = run(root)
        except InputError as error:
            raise PluginError(str(error)) from None
        for name, state in outcome.states.items():
            if state != "cached":
                (log.warning if state == "failed" else log.info)(
                    f"{name}: {outcome.details.get(name, state)}"
                )
        recorded = [name for name, state in outcome.states.items() if state == "recorded"]
        self.generated = site_files(
            outcome.build, recorded, local_folder(root) / "charts", drafts=self.serving
        )
        own = [file.src_uri for file in files.documentation_pages()]
        for path, content in self.generated.items():
            if files.get_file_from_path(path):
                raise PluginError(f"docs/{path}: reaudit generates this page; rename yours")
            files.append(File.generated(config, path, content=content))
        nav = config.nav or sorted(own, key=lambda path: (path != "index.md", path))
        config.nav = [*nav[:1], *navigation(outcome.build, self.generated), *nav[1:]]
        data = (
            f.path
            for step in outcome.session.steps.values()
            for found in step.files.values()
            for f in found
        )
        self.watched = {root / "findings", *(path for path in data if path)}

    def on_page_content(self, html: str, /, *, page: Page, **_: Any) -> str:
        return sanitise(html) if page.file.src_uri in self.generated else html

    def on_serve(self, server: LiveReloadServer, /, **_: Any) -> None:
        # Never build/: each run may write there, which would start another.
        for path in self.watched:
            server.watch(str(path))
