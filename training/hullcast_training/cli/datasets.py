"""`download` and `import`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hullcast_training.cli.options import data_folder
from hullcast_training.data import references_file

NewData = Annotated[Path, typer.Option(help="A new folder for the training tables.")]


def download(
    data: NewData,
    endpoint: Annotated[str | None, typer.Option(help="A mirror of the service.")] = None,
) -> None:
    """Build training tables from the Materials Project, with the key in MP_API_KEY."""
    from hullcast_training.datasets import materials_project

    contents = materials_project.download(data, key=os.environ.get("MP_API_KEY"), endpoint=endpoint)
    typer.echo(f"Wrote {contents} to {data}.")


def import_(
    table: Annotated[
        Path,
        typer.Argument(
            help="A CSV with cif and formation_energy_per_atom.", exists=True, dir_okay=False
        ),
    ],
    data: NewData,
    cifs: Annotated[
        Path | None,
        typer.Option(
            help="The folder of CIFs. By default, the table's.", exists=True, file_okay=False
        ),
    ] = None,
    base: Annotated[
        Path | None, typer.Option(help="Training tables to join yours to.", callback=data_folder)
    ] = None,
    references: Annotated[
        Path | None,
        typer.Option(
            help="A CSV of known phases. By default, the base's.", exists=True, dir_okay=False
        ),
    ] = None,
    same_scale: Annotated[
        bool,
        typer.Option("--same-scale", help="Vouch for energies that differ from the known ones."),
    ] = False,
) -> None:
    """Build training tables from your own DFT results."""
    from hullcast_training.datasets.own_results import import_results

    if references is None and base is not None:
        references = references_file(base)
    if references is None:
        raise typer.BadParameter(
            "Give --base or --references. Without known phases, every result would seem stable."
        )
    contents = import_results(
        table, cifs, data, references=references, base=base, same_scale=same_scale
    )
    typer.echo(f"Wrote {contents} to {data}.")


def magpie_table(
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("magpie.csv"),
) -> None:
    """Build the table of Magpie element properties from matminer."""
    from hullcast_training import magpie_table

    out.write_text(magpie_table.magpie_table(), encoding="utf-8", newline="\n")
    typer.echo(f"Wrote {out}.")
