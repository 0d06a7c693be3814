"""Start a project from the files in `starter/`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reaudit.errors import InputError, listed
from reaudit.findings.json_schema import schema_files

_STARTER = Path(__file__).parent / "starter"


def starter_files() -> dict[str, str]:
    """By path. A leading "dot-" stands for ".", which packaging would treat as hidden."""
    paths = sorted(path for path in _STARTER.rglob("*") if path.is_file())
    return schema_files() | {
        p.relative_to(_STARTER).as_posix().replace("dot-", "."): p.read_text("utf-8") for p in paths
    }


def rendered(name: str, context: Mapping[str, Any]) -> str:
    """A file from `templates/`. Its marks are << >>, since a finding has {{ }} of its own."""
    environment = Environment(
        loader=PackageLoader("reaudit.project"),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(f"{name}.jinja").render(context)


def create(root: Path, files: Mapping[str, str]) -> None:
    """Write the files, or none of them if that would overwrite one. Hidden files that exist are kept."""
    if taken := [name for name in files if (root / name).exists() and not name.startswith(".")]:
        raise InputError(f"{root} already has {listed(taken)}; choose another folder")
    for name, text in files.items():
        if not (path := root / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
