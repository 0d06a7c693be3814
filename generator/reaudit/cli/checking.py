"""`check`."""

from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command, say
from reaudit.report.markdown import one_line
from reaudit.runner.check import failures, record_faults
from reaudit.runner.session import open_session


@command("check")
def check_command(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Also fail on what was unpublished since this ref."),
    ] = None,
    any_status: Annotated[
        bool, typer.Option("--any-status", help="Check only the record; let claims be unsupported.")
    ] = False,
    folder: Folder = HERE,
) -> None:
    """For CI: fail on a standing claim that does not hold, or on a stale build/."""
    session = open_session(folder.resolve())
    documents = session.audited()
    found = [] if any_status else list(failures(documents))
    found += record_faults(session, documents, base)
    for word, sentence in found:
        say(word, one_line(sentence))
    if found:
        raise typer.Exit(1)
    typer.echo(
        "build/ matches the findings."
        if any_status
        else "Every standing claim passes, and build/ is up to date."
    )
