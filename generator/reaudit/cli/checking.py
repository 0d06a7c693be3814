"""`check`."""

from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command, say
from reaudit.report.markdown import one_line
from reaudit.runner.check import problems
from reaudit.runner.session import open_session


@command("check")
def check_command(
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also fail on a claim deleted since this ref.")
    ] = None,
    folder: Folder = HERE,
) -> None:
    """For CI: fail on a standing claim that does not hold, or on a stale build/."""
    found = list(problems(open_session(folder.resolve()), base))
    for word, sentence in found:
        say(word, one_line(sentence))
    if found:
        raise typer.Exit(1)
    typer.echo("Every standing claim passes, and build/ is up to date.")
