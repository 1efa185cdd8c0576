"""Structure searches, screens and phase diagrams."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request, Response

from hullcast.discovery.results import Screen, Structures
from hullcast.discovery.screen import screen_system
from hullcast.discovery.structures import predict_structures
from hullcast.io.requests import Bound, ScreenRequest, StructuresRequest
from hullcast.plotting.diagram_data import Diagram, diagram_of
from hullcast.plotting.phase_diagram import draw_phase_diagram
from hullcast.server import examples
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LimitedRoute
from hullcast.server.replies import (
    BundleFormat,
    PlotFormat,
    also_as,
    chosen_format,
    csv_reply,
    image_reply,
    json_reply,
    zip_reply,
)
from hullcast.server.service import service_of

router = APIRouter(tags=["discover"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES)


@router.post(
    "/predict/structures",
    summary="Find a formula's likeliest crystal structures",
    response_model=Structures,
    responses=also_as("csv", "zip"),
)
async def structures(
    asked: Annotated[StructuresRequest, Body(openapi_examples=examples.STRUCTURES)],
    request: Request,
    output: BundleFormat = None,
) -> Response:
    """Relaxes the likeliest known types, and random cells where those fail, and ranks the results.

    A better structure may exist.
    """
    service, wanted = service_of(request), chosen_format(request, output, "json", "csv", "zip")

    def work() -> Response:
        found = predict_structures(service.backend.models, service.backend.hull_references(), asked)
        if wanted == "csv":
            return csv_reply(found.structures, found.formula)
        return zip_reply(found.bundle()) if wanted == "zip" else json_reply(found)

    return await service.searches.run(work)


@router.post(
    "/screen",
    summary="Rank the compounds of a chemical system",
    response_model=Screen,
    responses=also_as("csv", "zip"),
)
async def screen(
    asked: Annotated[ScreenRequest, Body(openapi_examples=examples.SCREENS)],
    request: Request,
    output: BundleFormat = None,
) -> Response:
    """The compositions that are likeliest to be stable, with structures for the best new ones."""
    service, wanted = service_of(request), chosen_format(request, output, "json", "csv", "zip")

    def work() -> Response:
        found = screen_system(service.backend.models, service.backend.hull_references(), asked)
        if wanted == "csv":
            return csv_reply(found.candidates, found.system)
        return zip_reply(found.bundle()) if wanted == "zip" else json_reply(found)

    return await service.screens.run(work)


class _Picture(Response):
    """Makes PNG the first media type in the schema, which Swagger UI then asks for."""

    media_type = "image/png"


@router.get(
    "/phase-diagram/{system:path}",
    summary="Draw a binary or ternary phase diagram",
    response_class=_Picture,
    responses={
        200: {
            "content": also_as("png", "svg")[200]["content"]
            | {"application/json": {"schema": {"$ref": "#/components/schemas/Diagram"}}}
        }
    },
    response_model=Diagram,
)
async def phase_diagram(
    system: Annotated[str, Path(openapi_examples=examples.SYSTEMS)],
    request: Request,
    output: PlotFormat = None,
    max_subscript: Bound | None = None,
) -> Response:
    """Known phases and tie lines, with candidates coloured by hull distance. SVG by default."""
    service, wanted = service_of(request), chosen_format(request, output, "svg", "png", "json")
    asked = ScreenRequest(system=system, max_subscript=max_subscript)

    def work() -> Response:
        diagram = diagram_of(service.backend.models, service.backend.hull_references(), asked)
        if wanted == "json":
            return json_reply(diagram)
        return image_reply(draw_phase_diagram(diagram, wanted), diagram.system, wanted)

    return await service.diagrams.run(work)
