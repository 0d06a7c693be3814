"""`retract`."""

import datetime
from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command
from reaudit.project.retraction import retract
from reaudit.report.markdown import few


@command("retract")
def retract_command(
    name: Annotated[str, typer.Argument(metavar="FINDING/CLAIM")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the readers of the claim.")],
    date: Annotated[
        datetime.datetime | None, typer.Option(formats=["%Y-%m-%d"], help="By default, today.")
    ] = None,
    folder: Folder = HERE,
) -> None:
    """Write a retraction and the published words into the finding."""
    file, dependants = retract(
        folder.resolve(), name, reason, (date or datetime.datetime.now()).date()
    )
    typer.echo(f"Retracted {name} in {file}.")
    if dependants:
        typer.echo(f"It takes down {few(dependants)}.")
    typer.echo("Run `reaudit run` to bring build/ up to date.")
