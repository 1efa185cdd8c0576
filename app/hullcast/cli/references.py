"""`hullcast references`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from hullcast.cli.output import printable
from hullcast.runtime import open_backend
from hullcast.storage.imports import (
    Imported,
    fetch_computed,
    fetch_references,
    import_references,
    remove_references,
)
from hullcast.thermo import computed_phases, public_phases

app = typer.Typer(help="Manage the known phases that form the convex hull.", no_args_is_help=True)


@app.command()
def fetch(
    url: Annotated[
        str, typer.Option(help="A mirror of the same file.", show_default=False)
    ] = public_phases.URL,
    computed_url: Annotated[
        str | None, typer.Option(help="A mirror of the list of computed phases.")
    ] = None,
    if_empty: Annotated[
        bool, typer.Option("--if-empty", help="Only if there are no sets.")
    ] = False,
) -> None:
    """Download the Materials Project's stable phases, and the list of all that it computed."""
    with closing(open_backend()) as backend:
        if if_empty and backend.references.sets():
            typer.echo("There are reference sets already.")
        else:
            _report(fetch_references(backend, url))
            if computed_url or url == public_phases.URL:
                _report(fetch_computed(backend, computed_url or computed_phases.URL))
            else:
                typer.echo("For the list of computed phases too, give --computed-url.", err=True)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="A table with formula and formation_energy_per_atom, or the computed phases."
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="By default the file's. Replaces a set so named.")
    ] = None,
    same_scale: Annotated[
        bool,
        typer.Option("--same-scale", help="Vouch for energies that differ from the known ones."),
    ] = False,
) -> None:
    """Add a table of DFT results as a named set. All of it is imported, or none."""
    with closing(open_backend()) as backend:
        _report(import_references(backend, file, name=name, same_scale=same_scale))


@app.command("list")
def list_() -> None:
    """Show the sets."""
    with closing(open_backend()) as backend:
        sets = [*backend.references.sets(), *filter(None, [backend.references.computed_list()])]
    rows = [[s.name, s.version, f"{s.phases:,}", printable(s.source)] for s in sets]
    table = tabulate(rows, ["name", "version", "phases", "source"], disable_numparse=True)
    typer.echo(table if rows else "There are no reference sets. Run `hullcast references fetch`.")


@app.command()
def remove(name: str) -> None:
    """Delete a set."""
    with closing(open_backend()) as backend:
        remove_references(backend, name)
    typer.echo(f"Removed {name}.")


def _report(imported: Imported) -> None:
    for notice in imported.notices:
        typer.echo(printable(notice), err=True)
    stored = imported.stored
    typer.echo(f"Imported {stored.phases:,} phases as {stored.name}, version {stored.version}.")
