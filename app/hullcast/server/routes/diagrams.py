"""The phase diagram, which has an address of its own so that a page can show it as a picture."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response

from hullcast.io.requests import Bound
from hullcast.operations.declaration import operation_of
from hullcast.operations.screens import diagram
from hullcast.plotting.diagram_data import Diagram
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LimitedRoute
from hullcast.server.replies import FORMAT, also_as, chosen_format
from hullcast.server.routes.operations import answer, swagger_examples

router = APIRouter(tags=["discover"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES)

_DIAGRAM = operation_of(diagram)
_MEANINGS = {name: option.meaning for name, option in _DIAGRAM.options.items()}
_SYSTEMS = swagger_examples({"A ternary": "Mn-Ni-O", "A binary": "Ti-O"})
_AS_JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Diagram"}}}


class _Picture(Response):
    """Makes PNG the first media type in the schema, which Swagger UI then asks for."""

    media_type = "image/png"


@router.get(
    _DIAGRAM.path,
    summary="Draw a binary or ternary phase diagram",
    response_class=_Picture,
    responses={200: {"content": also_as("png", "svg")[200]["content"] | _AS_JSON}},
    response_model=Diagram,
)
async def phase_diagram(
    system: Annotated[str, Path(openapi_examples=_SYSTEMS)],
    request: Request,
    output: Annotated[Literal["json", "png", "svg"] | None, FORMAT] = None,
    max_subscript: Bound | None = None,
    temperature: Annotated[str | None, Query(description=_MEANINGS["temperature"])] = None,
    atmosphere: Annotated[str | None, Query(description=_MEANINGS["atmosphere"])] = None,
) -> Response:
    """Known phases and tie lines, with candidates coloured by hull distance. SVG by default."""
    query: dict[str, object] = {"output": chosen_format(request, output, ["svg", "png", "json"])}
    query |= {"temperature": temperature, "atmosphere": atmosphere}
    return await answer(
        _DIAGRAM, request, {"system": system, "max_subscript": max_subscript}, query
    )
