"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command
from reaudit.runner.scaffold import create, starter_files


@command("init")
def init_command(
    target: Annotated[Path, typer.Argument(metavar="DIR")], folder: Folder = HERE
) -> None:
    """Start a working project to edit."""
    create(folder / target, starter_files())
    typer.echo(
        f"Started a project in {folder / target}. There, run `reaudit run` or `mkdocs serve`."
    )
