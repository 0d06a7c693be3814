"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from reaudit.cli.running import report
from reaudit.cli.shell import HERE, Folder, command, progress_bars
from reaudit.errors import InputError
from reaudit.project.first_audit import Study, first_audit_files
from reaudit.project.scaffold import create, starter_files
from reaudit.project.script_audit import FINDING, PAGE, script_audit_files, script_page
from reaudit.runner.run import run

Columns = list[str] | None


@command("init")
def init_command(
    target: Annotated[Path, typer.Argument(metavar="DIR")],
    table: Annotated[
        Path | None, typer.Option(help="Abundances, for a first audit of your data.")
    ] = None,
    metadata: Annotated[Path | None, typer.Option(help="One row per sample.")] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with the two levels.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="The cases' level, or COLUMN=LEVEL.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="The controls' level, or COLUMN=LEVEL.")
    ] = None,
    subject: Annotated[Columns, typer.Option(metavar="COLUMN", help="Who was sampled.")] = None,
    study: Annotated[
        Columns, typer.Option(metavar="COLUMN", help="Cohort or batch; may be repeated.")
    ] = None,
    where: Annotated[
        Columns, typer.Option(metavar="COLUMN=LEVEL", help="Keep only these samples.")
    ] = None,
    k: Annotated[int, typer.Option("--k", min=2, max=50, help="The number of ecotypes.")] = 3,
    script: Annotated[
        Path | None,
        typer.Option(
            help="Your own analysis, to audit. It is given a table, metadata and a folder."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, help="Processes.")] = 1,
    folder: Folder = HERE,
) -> None:
    """Start a working project to edit, or a first audit of your own two files, or of your script on them."""
    root = (folder / target).resolve()
    if not any((table, metadata, outcome, case, control, subject, study, where, script)):
        create(root, starter_files())
        typer.echo(
            f"Started a project in {folder / target}. There, run `reaudit run` or `mkdocs serve`."
        )
        return
    if not (table and metadata and case and control):
        raise InputError("a first audit needs --table, --metadata, --outcome, --case and --control")
    given = Study(
        (folder / table).resolve(),
        (folder / metadata).resolve(),
        case,
        control,
        outcome,
        subject or [],
        study or [],
        where or [],
        k,
    )
    script = script and (folder / script).resolve()
    create(
        root, script_audit_files(root, given, script) if script else first_audit_files(root, given)
    )
    with progress_bars() as progress:
        finished = run(root, jobs=jobs, progress=progress)
    if script and "failed" not in finished.states.values():
        measured = finished.build.records()[f"{FINDING}/errors"]
        (root / PAGE).write_text(script_page(root, given, script, measured), "utf-8")
        finished = run(root)
        typer.echo(measured.summary)
    typer.echo(f"Wrote a first audit in {folder / target}. There, run `mkdocs serve` to read it.")
    report(finished)
