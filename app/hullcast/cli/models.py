"""`hullcast models`."""

from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from hullcast.cli.tables import printable
from hullcast.models import nequix_file
from hullcast.runtime import open_models
from hullcast.settings import read_settings

app = typer.Typer(
    help="List the models, and install the weights of nequix-oam.", no_args_is_help=True
)


@app.command()
def fetch(
    url: Annotated[
        str, typer.Option(help="A mirror of the same file.", show_default=False)
    ] = nequix_file.URL,
) -> None:
    """Download the weights of nequix-oam (2.9 MB), a second opinion that answers when named."""
    _report(nequix_file.fetch_into(read_settings().data_dir, url))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help=f"The published {nequix_file.NAME}.")],
) -> None:
    """Install the weights of nequix-oam from a file, with no internet."""
    _report(nequix_file.import_into(read_settings().data_dir, file))


@app.command("list")
def list_() -> None:
    """Show the models."""
    rows = [
        [
            model.card.name,
            model.card.version,
            model.card.requires,
            "yes" if model.is_installed else "no",
        ]
        for model in open_models(read_settings())
    ]
    typer.echo(tabulate(rows, ["name", "version", "needs", "installed"], disable_numparse=True))


def _report(path: Path) -> None:
    typer.echo(printable(f"Installed nequix-oam as {path}. Ask for it with --model nequix-oam."))
