"""`hullcast screen` and `hullcast structures`."""

from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from hullcast.cli import options
from hullcast.cli.output import (
    CsvFlag,
    JsonFlag,
    check_one_format,
    print_answer,
    print_notices,
    save_bundle,
)
from hullcast.discovery.screen import screen_system
from hullcast.discovery.structures import predict_structures
from hullcast.io.requests import Effort, ScreenRequest, StructuresRequest, validated
from hullcast.plotting.diagram_data import diagram_of
from hullcast.plotting.phase_diagram import draw_phase_diagram
from hullcast.runtime import open_backend


def screen(
    system: Annotated[
        list[str], typer.Argument(metavar="SYSTEM", help="2 to 6 elements, as Mn-Ni-O.")
    ],
    max_subscript: options.MaxSubscript = None,
    max_atoms: options.MaxAtoms = None,
    include_subsystems: options.IncludeSubsystems = False,
    max_hull_distance: options.MaxHullDistance = None,
    min_probability: options.MinProbability = None,
    in_references: options.InReferences = None,
    computed: options.Computed = None,
    charge_neutral: options.ChargeNeutral = None,
    limit: Annotated[int, typer.Option(help="Most candidates to show.")] = 50,
    structures: options.Structures = 10,
    diagram: options.Picture = None,
    out: options.Out = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Rank the compounds of a chemical system by their chance of being stable."""
    fields = {name: value for name, value in locals().items() if name in ScreenRequest.model_fields}
    check_one_format(as_json, as_csv)
    request = validated(ScreenRequest, fields | {"system": " ".join(system)})
    with closing(open_backend()) as backend:
        references = backend.hull_references()
        if diagram:
            shown = diagram_of(backend.models, references, request)
            options.write_image(diagram, partial(draw_phase_diagram, shown))
        found = screen_system(backend.models, references, request)
    heading = (
        f"{found.system}: the best {len(found.candidates)} of {found.evaluated:,} compositions, "
        f"after {found.searched} structure searches."
    )
    print_answer(found, found.candidates, heading, as_json=as_json, as_csv=as_csv)
    save_bundle(found.bundle, out)


def structures(
    formula: str,
    space_group: Annotated[str | None, typer.Option(help="Only structures that have it.")] = None,
    limit: Annotated[int, typer.Option(help="Most structures to show.")] = 5,
    model: options.Model = None,
    effort: Annotated[
        Effort, typer.Option(help="`auto` adds random cells where the known types fail.")
    ] = "auto",
    follow_soft_modes: options.SoftModes = True,
    out: options.Out = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Find a formula's likeliest crystal structures."""
    check_one_format(as_json, as_csv)
    fields = {k: value for k, value in locals().items() if k in StructuresRequest.model_fields}
    request = validated(StructuresRequest, fields)
    with closing(open_backend()) as backend:
        found = predict_structures(backend.models, backend.hull_references(), request)
    heading = (
        f"{found.formula}: {len(found.structures)} distinct structures of {found.tried} tried. "
        f"The formula's verdict is {found.verdict.replace('_', ' ')}."
    )
    print_answer(found, found.structures, heading, as_json=as_json, as_csv=as_csv)
    if not as_json:
        print_notices(found.warnings)
    save_bundle(found.bundle, out)
