"""Screens and phase diagrams of chemical systems."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Query, Response

from hullcast.api import examples
from hullcast.api.bodies import LimitedRoute
from hullcast.api.dependencies import EngineDependency
from hullcast.api.errors import PROBLEM_RESPONSES
from hullcast.services.phase_diagram import ImageFormat, draw_phase_diagram
from hullcast.services.requests import Bound, ScreenRequest
from hullcast.services.results import Screen
from hullcast.services.screen import screen_system
from hullcast.services.spreadsheet import to_csv

router = APIRouter(tags=["screen"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES)

_IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


@router.post("/screen", response_model=Screen, responses={200: {"content": {"text/csv": {}}}})
def screen(
    request: Annotated[ScreenRequest, Body(openapi_examples=examples.SCREENS)],
    engine: EngineDependency,
    output: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
) -> Screen | Response:
    """A system's compositions that are likeliest to be stable, with their likely space groups."""
    result = screen_system(engine.models, engine.references.current(), request)
    return Response(to_csv(result.candidates), media_type="text/csv") if output == "csv" else result


@router.get(
    "/phase-diagram/{system:path}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _IMAGE_TYPES.values()}}},
)
def phase_diagram(
    system: Annotated[str, Path(openapi_examples=examples.SYSTEMS)],
    engine: EngineDependency,
    image_format: Annotated[ImageFormat, Query(alias="format")] = "svg",
    max_subscript: Bound | None = None,
) -> Response:
    """Known phases and tie lines of 2 or 3 elements, with candidates coloured by hull distance."""
    request = ScreenRequest(system=system, max_subscript=max_subscript)
    image = draw_phase_diagram(engine.models, engine.references.current(), request, image_format)
    return Response(image, media_type=_IMAGE_TYPES[image_format])
