"""Write a first finding on a lab's table and metadata, so that no YAML is typed."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reaudit.errors import InputError, under
from reaudit.project.scaffold import starter_files

_MIN_PREVALENCE = 0.05


@dataclass(frozen=True)
class Study:
    """`case` and `control` are levels of `outcome`, or each "COLUMN=LEVEL"."""

    table: Path
    metadata: Path
    case: str
    control: str
    outcome: str | None
    subject: list[str]
    study: list[str]
    where: list[str]
    k: int

    def selector(self, arm: str) -> dict[str, str]:
        given = getattr(self, arm)
        if self.outcome:
            return {self.outcome: given}
        column, equals, level = given.partition("=")
        if not equals:
            raise InputError(f"name the column: `--outcome COLUMN`, or `--{arm} COLUMN={given}`")
        return {column: level}

    def selection(self) -> dict[str, list[str]]:
        """The `where` of the dataset, from conditions written "COLUMN=LEVEL"."""
        levels: dict[str, list[str]] = {}
        for column, equals, level in (condition.partition("=") for condition in self.where):
            if not equals:
                raise InputError(f"write `--where COLUMN=LEVEL`, not `--where {column}`")
            levels.setdefault(column, []).append(level)
        return levels


def first_audit_files(root: Path, study: Study) -> dict[str, str]:
    """The starter project, with this study in place of the example. Nothing is written."""
    arms = {arm: study.selector(arm) for arm in ("case", "control")}
    context = {
        **arms,
        "study": study,
        "table": Path(os.path.relpath(study.table, root)).as_posix(),
        "metadata": Path(os.path.relpath(study.metadata, root)).as_posix(),
        "min_prevalence": _MIN_PREVALENCE,
        "top": min(30, _checked_features(study, arms) // 6),
    }
    environment = Environment(
        loader=PackageLoader("reaudit.project"),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    files = {
        name: text
        for name, text in starter_files().items()
        if not name.startswith("findings/") or name.endswith(".json")
    }
    names = ("datasets.yml", "first-audit.md")
    return files | {
        f"findings/{n}": environment.get_template(f"{n}.jinja").render(context) for n in names
    }


def _checked_features(study: Study, arms: dict[str, Any]) -> int:
    """Read the files as a run will, so that a mistake leaves no folder behind. Counts the features."""
    from reaudit.methods.design.alignment import align, with_abundances
    from reaudit.methods.design.outcome import outcome_of
    from reaudit.readers.tables import read_metadata, read_table

    try:
        with under("metadata"):
            metadata = read_metadata(study.metadata, str(study.metadata))
        with under("table"):
            table = read_table(study.table, str(study.table), known_ids=metadata.index)[0]
        data = with_abundances(align(table, metadata, study.subject, study.study))
        data = data.where(study.selection() or None)
        outcome_of(data, **arms)
    except InputError as error:
        options = [
            step
            for step in error.key
            if step in ("table", "metadata", "subject", "study", "where", *arms)
        ]
        error.where = error.where or (f"--{options[0]}" if options else None)
        raise
    return data.prevalent(_MIN_PREVALENCE).table.shape[1]
