"""Write a first finding on a lab's own script, which measures that script's error rate."""

from pathlib import Path
from typing import Any

from reaudit.errors import InputError
from reaudit.findings.lookups import spelled
from reaudit.findings.source import read_text
from reaudit.kinds.base.programs import find_program
from reaudit.project.first_audit import PAGE, first_audit_files
from reaudit.project.scaffold import rendered
from reaudit.project.study import Study
from reaudit.readers.significance import significance
from reaudit.results.records import Record

_FILES = ["{table}", "{metadata}", "{out}"]
_INTERPRETERS = {
    ".r": "Rscript",
    ".py": "python",
    ".sh": "bash",
    ".jl": "julia",
    ".ipynb": "papermill",
}


def script_audit_files(root: Path, study: Study, script: Path) -> dict[str, str]:
    """The project of a first audit, with a copy of the script unless it is there already."""
    if not (study.case and study.control) or study.before or study.covariates:
        raise InputError(
            "a script is audited for --case against --control, with no change or covariates",
            where="--script",
        )
    if not script.is_file():
        raise InputError(f"there is no file {script}", where="--script")
    program = _command(root, script)[0]
    if not find_program(program, root):
        raise InputError(f"{program} is not installed, or is not on PATH", where="--script")
    copy = {} if script.is_relative_to(root) else {script.name: read_text(script, str(script))}
    return first_audit_files(root, study) | copy | {PAGE: script_page(root, study, script)}


def script_page(root: Path, study: Study, script: Path, measured: Record | None = None) -> str:
    """The finding. It has a claim once the calibration has found the script's discoveries."""
    context = {
        "name": script.name,
        "run": _command(root, script),
        **{arm: study.selector(arm) for arm in ("case", "control")},
        "count": _count(measured.values["scored"]) if measured and measured.values else None,
    }
    return rendered("script-audit.md", context)


def _command(root: Path, script: Path) -> list[str]:
    program = _INTERPRETERS.get(script.suffix.lower())
    if program is None:
        raise InputError(f"its name must end in {', '.join(_INTERPRETERS)}", where="--script")
    path = script.relative_to(root).as_posix() if script.is_relative_to(root) else script.name
    if program != "papermill":
        return [program, path, *_FILES]
    parameters = (word for file in _FILES for word in ("-p", file.strip("{}"), file))
    return [program, path, "{out}/run.ipynb", *parameters]


def _count(scored: dict[str, Any]) -> str:
    """An expression for the number of discoveries, from where the calibration found them."""
    rows, column = [step for step in (scored["table"], scored["term"]) if step], scored["column"]
    if column == "all":
        return f"len({spelled('script', rows)})"
    cells = spelled("script", [*rows, column])
    return f"count({cells})" if significance(column) == "verdict" else f"count({cells} < 0.05)"
