"""`hullcast screen`, which can draw the system's phase diagram too."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.operations import call, run, with_parameters_of
from hullcast.cli.output import check_image_path, draw
from hullcast.operations import screens
from hullcast.operations.declaration import operation_of

_SCREEN, _DIAGRAM = operation_of(screens.screen), operation_of(screens.diagram)


@with_parameters_of(_SCREEN)
def screen(
    diagram: Annotated[
        Path | None,
        typer.Option(
            help="Also draw its phase diagram, to a .svg or .png.", callback=check_image_path
        ),
    ] = None,
    **typed: Any,
) -> None:
    if diagram:
        draw(_DIAGRAM, call(_DIAGRAM, typed), diagram)
    run(_SCREEN, typed)
