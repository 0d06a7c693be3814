"""`diff`."""

import json
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command
from reaudit.errors import InputError, note
from reaudit.report.diff.compare import compare
from reaudit.report.diff.outline import outline
from reaudit.report.markdown import few, render
from reaudit.results.rounding import RTOL
from reaudit.runner.revisions import read_revision
from reaudit.runner.session import open_session


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


@command("diff")
def diff_command(
    old: Annotated[str, typer.Argument(help="A git ref or a build folder.")] = "HEAD",
    new: Annotated[str, typer.Argument(help="A git ref or a build folder.")] = "build",
    form: Annotated[
        Format, typer.Option("--format", help="Markdown suits a pull request.")
    ] = Format.text,
    rtol: Annotated[
        float, typer.Option(min=0, help="A value that moves by less than this share has not moved.")
    ] = RTOL,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if anything changed.")
    ] = False,
    folder: Folder = HERE,
) -> None:
    """Say what changed between two builds, and why."""
    root = folder.resolve()
    if new == "build" and not (root / new).is_dir():
        raise InputError(f"there is no build/ in {root}; run `reaudit run` first")
    before, after = read_revision(root, old), read_revision(root, new)
    diff = compare(before, after, rtol=rtol)
    if form == Format.json:
        typer.echo(json.dumps({"format": 1, "old": old, "new": new, **asdict(diff)}, indent=1))
    else:
        template = "diff.md.jinja" if form == Format.markdown else "diff.txt.jinja"
        typer.echo(render(template, after, outline=outline(diff), old=old, new=new), nl=False)
    if new == "build":
        _note_what_is_not_run(root)
    if exit_code and diff:
        raise typer.Exit(1)


def _note_what_is_not_run(root: Path) -> None:
    """A diff reads only `build/`, so "No change" could otherwise hide a change."""
    with suppress(InputError):
        session = open_session(root)
        stored = session.stored.records()
        if waiting := [
            name
            for name, record in session.records.items()
            if record.problem and not (name in stored and stored[name].problem)
        ]:
            note(f"build/ is out of date for {few(waiting, 3)}; run `reaudit run`, and diff again")
