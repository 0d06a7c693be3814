"""Chart specs and the script that draws them, each made once and kept in the local cache."""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from reaudit.disk import digest, write_if_changed
from reaudit.errors import MachineError, note
from reaudit.kinds import kind
from reaudit.results.records import Record
from reaudit.runner.cache import code_hash


def chart_spec(record: Record, cache: Path, part: Mapping[str, Any] | None = None) -> bytes | None:
    """A record's chart as Vega-Lite JSON, or None if it has none.

    `part` is the piece of prose that asks for it, and may name a figure, its choices and a title.
    """
    if record.key is None:
        return None
    asked = {key: value for key, value in (part or {}).items() if key != "chart"}

    def make() -> str:
        chart = _drawn(record, asked)
        spec = chart and chart.to_dict(validate=False)
        if spec and "title" in asked:
            _retitle(spec, asked["title"])
        if spec and record.lineage.simulated:
            title = spec.get("title", {"text": ""})
            title = title if isinstance(title, dict) else {"text": title}
            notes = ". ".join(filter(None, ["Simulated data", title.get("subtitle")]))
            spec["title"] = title | {"subtitle": notes} if title["text"] else notes
        return json.dumps(spec)

    name = digest([record.to_plain(), asked, code_hash(), metadata.version("altair")])[:24]
    spec = _kept(cache / f"{name}.json", make)
    return None if spec == b"null" else spec


def _drawn(record: Record, asked: Mapping[str, Any]) -> Any:
    drawer = kind(record.kind)
    if "figure" in asked:
        return drawer.figures[asked["figure"]].draw(record, **asked.get("chosen", {}))
    return drawer.chart(record)


def _retitle(spec: dict[str, Any], text: str) -> None:
    """Replace a lone panel's title, keeping its note; several panels get one title over theirs."""
    panel = spec["vconcat"][0] if len(spec.get("vconcat", ())) == 1 else spec
    own = panel.get("title")
    panel["title"] = (own if isinstance(own, dict) else {}) | {"text": text}


def vega_script(cache: Path) -> bytes:
    """Vega, Vega-Lite and Vega-Embed in one file, so that the site asks no other host.

    Where it cannot be made it is empty, and each chart points to its tables.
    """
    path = cache / f"vega-{metadata.version('vl-convert-python')}.js"
    try:
        return _kept(path, lambda: chart_engine().javascript_bundle())
    except MachineError as error:
        note(f"This site has no charts: {error} once, and later builds will have them.")
        return b""


def chart_engine() -> Any:
    """vl-convert. Its JavaScript engine aborts the process if it cannot reserve address space."""
    if sys.platform != "win32":
        import resource

        probe = [sys.executable, "-c", "import vl_convert; vl_convert.get_themes()"]
        is_limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
        if is_limited and subprocess.run(probe, capture_output=True).returncode:
            raise MachineError(
                "the chart engine reserves about 70 GB of address space, though it uses little "
                "memory, and `ulimit -v` forbids that. Run this without the limit"
            )
    import vl_convert

    return vl_convert


def _kept(path: Path, make: Callable[[], str]) -> bytes:
    if not path.is_file():
        write_if_changed(path, make().encode())
    return path.read_bytes()
