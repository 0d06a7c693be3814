"""`status`, `explain`, `kinds` and `schema`, which compute nothing."""

import textwrap
from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command, say
from reaudit.disk import write_if_changed
from reaudit.errors import InputError, unknown
from reaudit.findings.json_schema import schema_files
from reaudit.findings.project import require_project
from reaudit.kinds import kind, kind_names
from reaudit.report.markdown import one_line, render
from reaudit.report.reference import parameters, purpose
from reaudit.report.wiki import QUESTIONS, Wiki, standing
from reaudit.runner.session import open_session


@command("status")
def status_command(folder: Folder = HERE) -> None:
    """Show every claim's status, and what is still open."""
    wiki = Wiki(open_session(folder.resolve()).audited())
    for name, claim in wiki.entries("claims"):
        notes = standing(claim).removeprefix(claim["status"])
        say(claim["status"], f"{name}{notes}: {one_line(claim['text'])}")
    for section in QUESTIONS:
        for name, entry in wiki.entries(section):
            say(entry["status"], f"{name} ({section[:-1]}): {one_line(entry['text'])}")


@command("explain")
def explain_command(
    name: Annotated[str, typer.Argument(metavar="FINDING/CLAIM")], folder: Folder = HERE
) -> None:
    """Say why a claim has its status, down to the data."""
    session = open_session(folder.resolve())
    wiki = Wiki(session.audited())
    if name not in (claims := dict(wiki.entries("claims"))):
        raise InputError(unknown("claim", name, claims))
    read = {evidence["analysis"] for evidence in claims[name]["evidence"]}
    used = read.union(*(session.steps[analysis].analyses for analysis in read))
    analyses = {
        analysis: session.origin(analysis).get("data", {})
        for analysis in reversed(session.steps)
        if analysis in used
    }
    typer.echo(render("explain.txt.jinja", wiki, name=name, analyses=analyses), nl=False)


@command("kinds")
def kinds_command(
    name: Annotated[str | None, typer.Argument(metavar="[KIND]")] = None, folder: Folder = HERE
) -> None:
    """List the analysis kinds, or one kind's parameters and results."""
    if name is None:
        _columns({name: purpose(kind(name)) for name in kind_names()})
        return
    typer.echo(f"{purpose(kind(name))}\n\nParameters")
    _columns({key: f"{meaning} ({default})" for key, default, meaning in parameters(kind(name))})
    typer.echo("\nResults")
    _columns(dict(kind(name).results))
    if figures := kind(name).figures:
        typer.echo('\nFigures, as in chart(ANALYSIS, "FIGURE")')
        _columns({figure: about.shows for figure, about in figures.items()})


@command("schema")
def schema_command(folder: Folder = HERE) -> None:
    """Write the JSON Schemas that give editors completion."""
    require_project(folder.resolve())
    for name, text in schema_files().items():
        write_if_changed(folder / name, text.encode())
        typer.echo(f"Wrote {name}.")


def _columns(rows: dict[str, str]) -> None:
    width = max(map(len, rows), default=0) + 4
    for name, text in rows.items():
        typer.echo(
            textwrap.fill(
                text, 100, initial_indent=f"  {name}".ljust(width), subsequent_indent=" " * width
            )
        )
