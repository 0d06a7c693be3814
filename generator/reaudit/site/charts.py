"""Chart specs and the script that draws them, each made once and kept in the local cache."""

import json
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from reaudit.disk import digest, write_if_changed
from reaudit.kinds import kind
from reaudit.results.records import Record
from reaudit.runner.cache import code_hash


def chart_spec(record: Record, cache: Path) -> bytes | None:
    """A record's chart as Vega-Lite JSON, or None if it has none."""
    if record.key is None:
        return None

    def make() -> str:
        chart = kind(record.kind).chart(record)
        spec = chart and chart.to_dict(validate=False)
        if spec and record.lineage.simulated:
            title = spec.get("title", "")
            spec["title"] = (
                {"text": title, "subtitle": "Simulated data"} if title else "Simulated data"
            )
        return json.dumps(spec)

    name = digest([record.to_plain(), code_hash(), metadata.version("altair")])[:24]
    spec = _kept(cache / f"{name}.json", make)
    return None if spec == b"null" else spec


def vega_script(cache: Path) -> bytes:
    """Vega, Vega-Lite and Vega-Embed in one file, so that the site asks no other host."""

    def make() -> str:
        import vl_convert

        return vl_convert.javascript_bundle()  # type: ignore[call-arg]

    return _kept(cache / f"vega-{metadata.version('vl-convert-python')}.js", make)


def _kept(path: Path, make: Callable[[], str]) -> bytes:
    if not path.is_file():
        write_if_changed(path, make().encode())
    return path.read_bytes()
