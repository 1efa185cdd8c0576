"""`hullcast screen`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from hullcast.cli.output import (
    CsvFlag,
    JsonFlag,
    check_one_format,
    print_data,
    print_table,
)
from hullcast.discovery.screen import screen_system
from hullcast.io.requests import ScreenRequest, validated
from hullcast.plotting.phase_diagram import ImageFormat, draw_phase_diagram
from hullcast.prediction.results import Results
from hullcast.runtime import open_backend

_IMAGE_FORMATS: dict[str, ImageFormat] = {".svg": "svg", ".png": "png"}


def screen(
    system: Annotated[
        list[str], typer.Argument(metavar="SYSTEM", help="2 to 6 elements, as Mn-Ni-O.")
    ],
    max_subscript: Annotated[int | None, typer.Option(help="8, or the largest that fits.")] = None,
    max_atoms: Annotated[int | None, typer.Option(help="Most atoms in a reduced formula.")] = None,
    include_subsystems: Annotated[
        bool, typer.Option("--include-subsystems", help="Also try compounds of fewer elements.")
    ] = False,
    max_hull_distance: Annotated[float | None, typer.Option(help="In eV/atom.")] = None,
    min_probability: Annotated[float | None, typer.Option(help="Of being stable.")] = None,
    in_references: Annotated[
        bool | None, typer.Option("--in-references/--not-in-references", help="Keep only these.")
    ] = None,
    charge_neutral: Annotated[
        bool | None, typer.Option("--charge-neutral/--not-charge-neutral", help="Keep only these.")
    ] = None,
    limit: Annotated[int, typer.Option(help="Most candidates to show.")] = 50,
    diagram: Annotated[
        Path | None, typer.Option(help="Also draw the phase diagram, to a .svg or .png.")
    ] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Rank the compounds of a chemical system by their chance of being stable."""
    check_one_format(as_json, as_csv)
    if diagram and diagram.suffix.lower() not in _IMAGE_FORMATS:
        raise typer.BadParameter("The diagram's name must end in .svg or .png.")
    fields = {
        "system": " ".join(system),
        "max_subscript": max_subscript,
        "max_atoms": max_atoms,
        "include_subsystems": include_subsystems,
        "max_hull_distance": max_hull_distance,
        "min_probability": min_probability,
        "in_references": in_references,
        "charge_neutral": charge_neutral,
        "limit": limit,
    }
    request = validated(ScreenRequest, fields)
    with closing(open_backend()) as backend:
        references = backend.references.current()
        if diagram:
            image_format = _IMAGE_FORMATS[diagram.suffix.lower()]
            diagram.write_bytes(
                draw_phase_diagram(backend.models, references, request, image_format)
            )
        result = screen_system(backend.models, references, request)
    if as_json:
        print_data(result.model_dump_json())
    elif as_csv:
        print_data(Results(result.candidates).to_csv())
    else:
        shown = len(result.candidates)
        typer.echo(
            f"{result.system}: the best {shown} of {result.evaluated:,} compositions.", err=True
        )
        print_table(result.candidates)
