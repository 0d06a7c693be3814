"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from reaudit.cli.shell import HERE, Folder, command
from reaudit.errors import InputError


@command("export")
def export_command(
    target: Annotated[Path, typer.Argument(metavar="DIR")],
    paper: Annotated[
        str | None,
        typer.Option(
            metavar="FINDING", help="Write this finding's figures, tables and methods instead."
        ),
    ] = None,
    naive: Annotated[
        bool, typer.Option(help="With --paper, show what common practice would have given.")
    ] = True,
    folder: Folder = HERE,
) -> None:
    """Write the site's source as plain Markdown and assets, for any builder."""
    # The other commands start sooner without these.
    from reaudit.site.export import site_source, write_export
    from reaudit.site.paper import paper_files

    root, target = folder.resolve(), folder / target
    for own in ("findings", "docs", "build"):
        if target.resolve().is_relative_to(root / own):
            raise InputError(f"an export cannot go inside {own}/; choose another folder")
    if not naive and not paper:
        raise InputError("--no-naive is for a paper; give --paper FINDING too")
    files = paper_files(root, paper, naive=naive) if paper else site_source(root)
    write_export(target, files)
    advice = "Start with methods.md." if paper else "There, run `zensical build` or `mkdocs build`."
    typer.echo(f"Wrote {len(files):,} files to {target}. {advice}")
