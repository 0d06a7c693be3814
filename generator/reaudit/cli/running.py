"""`run` and `fetch`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from reaudit.audit.status import STATUSES
from reaudit.cli.shell import HERE, Folder, command, progress_bars, say
from reaudit.errors import InputError
from reaudit.findings.project import read_project
from reaudit.loading import pins
from reaudit.report.wiki import Wiki
from reaudit.runner.run import Outcome, run


@command("run")
def run_command(
    findings: Annotated[list[str] | None, typer.Argument(metavar="[FINDING]...")] = None,
    force: Annotated[bool, typer.Option("--force", help="Recompute even what is cached.")] = False,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=-1, help="Processes; -1 for all cores.")
    ] = 1,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run refits, permutations and species on Dask."),
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Let go of a deleted claim, analysis or data file."),
    ] = None,
    folder: Folder = HERE,
) -> None:
    """Run what is out of date, audit every claim, and write build/."""
    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for all cores")
    if scheduler and jobs != 1:
        raise InputError("give --jobs or --scheduler: the cluster's workers take the place of jobs")
    with progress_bars() as progress:
        outcome = run(
            folder.resolve(),
            findings or (),
            force=force,
            jobs=jobs,
            forget=forget or (),
            progress=progress,
            scheduler=scheduler,
        )
    report(outcome)


def report(outcome: Outcome) -> None:
    """Print what a run did, and exit 1 if an analysis failed."""
    for name, state in outcome.states.items():
        if state != "cached" or name in outcome.details:
            say(state, name + (f": {outcome.details[name]}" if name in outcome.details else ""))
    for name in outcome.removed:
        say("removed", f"build/{name}")
    counts = Counter(
        claim["status"] for _, claim in Wiki(outcome.build.documents).entries("claims")
    )
    tally = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    written = (
        f"{len(outcome.changed)} files changed in build/"
        if outcome.changed
        else "build/ is up to date"
    )
    typer.echo(f"Claims: {tally or 'none'}. {written}.")
    if "failed" in outcome.states.values():
        raise typer.Exit(1)


@command("fetch")
def fetch_command(
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Take the files from this folder.")
    ] = None,
    folder: Folder = HERE,
) -> None:
    """Get the pinned data, and check its hashes."""
    outcomes = []
    for pin, outcome in pins.fetch(read_project(folder.resolve()), source):
        typer.echo(f"{pin.url}: {outcome}")
        outcomes.append(outcome)
    if not outcomes:
        typer.echo("findings/datasets.yml pins no file.")
    if any(outcome.startswith("failed") for outcome in outcomes):
        raise typer.Exit(1)
