"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from hullcast.plotting.figures import ImageFormat

_IMAGE_FORMATS: dict[str, ImageFormat] = {".svg": "svg", ".png": "png"}


def _image_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _IMAGE_FORMATS:
        raise typer.BadParameter("The picture's name must end in .svg or .png.")
    return path


def write_image(path: Path | None, draw: Callable[[ImageFormat], bytes]) -> None:
    if path:
        path.write_bytes(draw(_IMAGE_FORMATS[path.suffix.lower()]))


Picture = Annotated[
    Path | None, typer.Option(help="Also draw it, to a .svg or .png.", callback=_image_path)
]
Out = Annotated[
    Path | None,
    typer.Option(
        file_okay=False, help="A folder for the table, and each structure's CIF and VASP inputs."
    ),
]
Url = Annotated[
    str | None, typer.Option(help="A server to do the work. Its key goes in HULLCAST_API_KEY.")
]
Cores = Annotated[int | None, typer.Option(min=1, help="For a long batch. By default, all.")]
SoftModes = Annotated[
    bool, typer.Option(help="Let a relaxed structure distort, where that lowers its energy.")
]
Model = Annotated[str | None, typer.Option(help="By default, the one that suits the input.")]
MaxSubscript = Annotated[int | None, typer.Option(help="8, or the largest that fits.")]
MaxAtoms = Annotated[int | None, typer.Option(help="Most atoms in a reduced formula.")]
IncludeSubsystems = Annotated[
    bool, typer.Option("--include-subsystems", help="Also try compounds of fewer elements.")
]
MaxHullDistance = Annotated[float | None, typer.Option(help="In eV/atom.")]
MinProbability = Annotated[float | None, typer.Option(help="Of being stable.")]
InReferences = Annotated[
    bool | None, typer.Option("--in-references/--not-in-references", help="Keep only these.")
]
Computed = Annotated[
    bool | None,
    typer.Option("--computed/--not-computed", help="By the Materials Project. Keep only these."),
]
ChargeNeutral = Annotated[
    bool | None, typer.Option("--charge-neutral/--not-charge-neutral", help="Keep only these.")
]
Structures = Annotated[
    int, typer.Option(help="How many of the best new candidates get a structure search.")
]
