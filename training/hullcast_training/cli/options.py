"""Options that several commands share."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from hullcast_training.data import PHASES_FILE, STRUCTURES_FILE, references_file


def data_folder(folder: Path | None) -> Path | None:
    if folder is not None:
        for file in (folder / PHASES_FILE, folder / STRUCTURES_FILE, references_file(folder)):
            if not file.is_file():
                raise typer.BadParameter(
                    f"{folder} has no {file.name}. `download` and `import` make such folders."
                )
    return folder


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    if unknown := set(names) - set(known):
        raise typer.BadParameter(f"No model {min(unknown)!r}. Choose from {', '.join(known)}.")


Data = Annotated[Path, typer.Option(help="The folder of training tables.", callback=data_folder)]
Checkpoints = Annotated[Path, typer.Option(help="Run again to resume from here.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
CHECKPOINTS = Path("checkpoints")
