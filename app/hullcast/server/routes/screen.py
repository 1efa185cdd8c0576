"""Screens and phase diagrams of chemical systems."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Request, Response

from hullcast.discovery.results import Screen
from hullcast.discovery.screen import screen_system
from hullcast.io.requests import Bound, ScreenRequest
from hullcast.plotting.phase_diagram import ImageFormat, draw_phase_diagram
from hullcast.server import examples
from hullcast.server.bodies import LimitedRoute
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.replies import CSV_RESPONSE, TableFormat, csv_reply, json_reply
from hullcast.server.service import service_of

router = APIRouter(tags=["screen"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES)

_IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


@router.post("/screen", response_model=Screen, responses=CSV_RESPONSE)
async def screen(
    asked: Annotated[ScreenRequest, Body(openapi_examples=examples.SCREENS)],
    request: Request,
    output: TableFormat = "json",
) -> Response:
    """A system's compositions that are likeliest to be stable, with their likely space groups."""
    service = service_of(request)

    def work() -> Response:
        result = screen_system(service.backend.models, service.backend.references.current(), asked)
        return csv_reply(result.candidates) if output == "csv" else json_reply(result)

    return await service.screens.run(work)


@router.get(
    "/phase-diagram/{system:path}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _IMAGE_TYPES.values()}}},
)
async def phase_diagram(
    system: Annotated[str, Path(openapi_examples=examples.SYSTEMS)],
    request: Request,
    image_format: Annotated[ImageFormat, Query(alias="format")] = "svg",
    max_subscript: Bound | None = None,
) -> Response:
    """Known phases and tie lines of 2 or 3 elements, with candidates coloured by hull distance."""
    service = service_of(request)
    backend, asked = service.backend, ScreenRequest(system=system, max_subscript=max_subscript)
    image = await service.screens.run(
        lambda: draw_phase_diagram(
            backend.models, backend.references.current(), asked, image_format
        )
    )
    return Response(image, media_type=_IMAGE_TYPES[image_format])
