"""Relaxed cells, with their stability: for one structure, a batch, or files."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from hullcast.io.requests import RelaxationRequest
from hullcast.prediction.results import Batch, Failure, RelaxedStructure
from hullcast.prediction.tasks import RelaxationTask
from hullcast.server import examples
from hullcast.server.batches import (
    Files,
    ModelName,
    RelaxationBatch,
    SoftModesFlag,
    answer_batch,
    answer_files,
)
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LimitedRoute
from hullcast.server.replies import BundleFormat, also_as, json_reply
from hullcast.server.service import service_of

router = APIRouter(
    prefix="/relax", tags=["relax"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES
)


class RelaxedStructures(Batch):
    results: list[RelaxedStructure | Failure]


@router.post("", summary="Relax a structure", response_model=RelaxedStructure)
async def relax(
    structure: Annotated[RelaxationRequest, Body(openapi_examples=examples.ROUGH_CELL)],
    request: Request,
) -> Response:
    """The cell that a CIF relaxes to within its symmetry, as CIF and POSCAR, with its stability."""
    return json_reply(await service_of(request).relaxations.answer(structure))


@router.post(
    "/batch",
    summary="Relax many structures",
    response_model=RelaxedStructures,
    responses=also_as("csv", "zip"),
)
async def relax_batch(
    batch: Annotated[RelaxationBatch, Body(openapi_examples=examples.ROUGH_CELLS)],
    request: Request,
    output: BundleFormat = None,
) -> Response:
    """Many relaxed cells, in order, with an error in place of each bad one. A zip is for VASP."""
    return await answer_batch(request, RelaxationTask, batch.materials, output)


@router.post(
    "/files",
    summary="Relax the structures in files",
    response_model=RelaxedStructures,
    responses=also_as("csv", "zip"),
)
async def relax_files(
    files: Files,
    request: Request,
    model: ModelName = None,
    follow_soft_modes: SoftModesFlag = None,
    symmetric_cif: bool | None = None,
    output: BundleFormat = None,
) -> Response:
    """The relaxed cell of each structure in the files."""
    options = {
        "model": model or None,
        "follow_soft_modes": follow_soft_modes,
        "symmetric_cif": symmetric_cif,
    }
    return await answer_files(request, RelaxationTask, files, output, options)
