"""`hullcast references`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from hullcast.cli.tables import printable
from hullcast.runtime import open_backend
from hullcast.storage.imports import (
    Imported,
    fetch_computed,
    fetch_measured,
    fetch_references,
    import_references,
    remove_references,
)
from hullcast.thermo import computed_phases, measured, public_phases

app = typer.Typer(help="Manage the known phases that form the convex hull.", no_args_is_help=True)


@app.command()
def fetch(
    url: Annotated[
        str, typer.Option(help="A mirror of the same file.", show_default=False)
    ] = public_phases.URL,
    computed_url: Annotated[
        str | None, typer.Option(help="A mirror of the list of computed phases.")
    ] = None,
    measured_url: Annotated[
        str | None, typer.Option(help="A mirror of the table of measured Gibbs energies.")
    ] = None,
    if_empty: Annotated[
        bool, typer.Option("--if-empty", help="Only what a first fetch has not got.")
    ] = False,
) -> None:
    """Download the Materials Project's stable and computed phases, and measured Gibbs energies."""
    with closing(open_backend()) as backend:
        # Each file counts by itself, since a first run may have got only some of them.
        sets = [stored.name for stored in backend.references.sets()]
        if if_empty and sets:
            typer.echo("There are reference sets already.")
        else:
            _report(fetch_references(backend, url))
        if if_empty and sets and public_phases.NAME not in sets:
            return
        stored = [one.name for one in backend.references.lists()] if if_empty else []
        for public, mirror, fetch_list, what, flag in (
            (computed_phases, computed_url, fetch_computed, "list of computed phases", "computed"),
            (measured, measured_url, fetch_measured, "measured Gibbs energies", "measured"),
        ):
            if public.NAME in stored:
                continue
            if mirror or url == public_phases.URL:
                _report(fetch_list(backend, mirror or public.URL))
            else:
                typer.echo(f"For the {what} too, give --{flag}-url.", err=True)


@app.command("import")
def import_(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="A table with formula and formation_energy_per_atom; vasprun.xml files, folders "
            "of them or pymatgen's entries; the list of computed phases; or the measured table."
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
    """Add DFT results as a named set. All of it is imported, or none."""
    with closing(open_backend()) as backend:
        _report(import_references(backend, *files, name=name, same_scale=same_scale))


@app.command("list")
def list_() -> None:
    """Show the sets."""
    with closing(open_backend()) as backend:
        sets = [*backend.references.sets(), *backend.references.lists()]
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
