"""Relaxed cells, with their stability: for one structure, a batch, or files."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from hullcast.io.requests import StabilityRequest
from hullcast.prediction.results import Failure, RelaxedStructure, Result
from hullcast.prediction.tasks import RelaxationTask
from hullcast.server import examples
from hullcast.server.batches import Files, ModelName, StabilityBatch, answer_batch, answer_files
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LimitedRoute
from hullcast.server.replies import TableFormat, also_as, json_reply
from hullcast.server.service import service_of

router = APIRouter(
    prefix="/relax", tags=["relax"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES
)


class RelaxedStructures(Result):
    results: list[RelaxedStructure | Failure]


@router.post("", summary="Relax a structure", response_model=RelaxedStructure)
async def relax(
    structure: Annotated[StabilityRequest, Body(openapi_examples=examples.ROUGH_CELL)],
    request: Request,
) -> Response:
    """The cell that a CIF relaxes to within its symmetry, as CIF and POSCAR, with its stability."""
    return json_reply(await service_of(request).relaxations.answer(structure))


@router.post(
    "/batch",
    summary="Relax many structures",
    response_model=RelaxedStructures,
    responses=also_as("csv"),
)
async def relax_batch(
    batch: Annotated[StabilityBatch, Body(openapi_examples=examples.ROUGH_CELLS)],
    request: Request,
    output: TableFormat = None,
) -> Response:
    """Many relaxed cells, in order, with an error in place of each bad one."""
    return await answer_batch(request, RelaxationTask, batch.materials, output)


@router.post(
    "/files",
    summary="Relax the structures in files",
    response_model=RelaxedStructures,
    responses=also_as("csv"),
)
async def relax_files(
    files: Files, request: Request, model: ModelName = None, output: TableFormat = None
) -> Response:
    """The relaxed cell of each structure in the files."""
    return await answer_files(request, RelaxationTask, files, output, model)
