"""Files and cells from results that the caller already has."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Request, Response
from pydantic import Field, ValidationError

from hullcast.core.errors import InputError
from hullcast.core.space_group import LOOSE_SYMPREC, conventional_cell, primitive_cell
from hullcast.discovery.bundles import Bundle
from hullcast.discovery.results import Candidate
from hullcast.discovery.substitution import Substituted
from hullcast.discovery.triage import Triaged
from hullcast.io.items import check_material_count, ordered_crystal, request_items, within_limits
from hullcast.io.requests import MaterialRequest
from hullcast.io.requests import Request as StrictFields
from hullcast.io.structures.cell import cell_parameters
from hullcast.io.structures.poscar import list_poscar
from hullcast.io.structures.writers import write_poscar
from hullcast.prediction.results import (
    Failure,
    PredictedStructure,
    Prediction,
    RelaxedStructure,
    Result,
    RowResult,
    Stability,
)
from hullcast.server import examples
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LargeRoute, LimitedRoute
from hullcast.server.replies import FORMAT, also_as, csv_reply, zip_reply
from hullcast.server.service import service_of

router = APIRouter(tags=["discover"], route_class=LargeRoute, responses=PROBLEM_RESPONSES)

cell_router = APIRouter(tags=["relax"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES)

# By a field that no later kind has.
_KINDS: dict[str, type[RowResult]] = {
    "error": Failure,
    "space_groups": Candidate,
    "structure_type": PredictedStructure,
    "duplicate_of": Triaged,
    "substitution": Substituted,
    "poscar": RelaxedStructure,
    "verdict": Stability,
}


class Download(StrictFields):
    name: str = Field("results", max_length=200)
    results: list[dict[str, Any]] = Field(description="As any route gave them, in any order")


@router.post(
    "/download",
    summary="Turn results into a table, or files for DFT",
    response_class=Response,
    responses=also_as("csv", "zip"),
)
async def download(
    asked: Annotated[Download, Body(openapi_examples=examples.DOWNLOADS)],
    request: Request,
    output: Annotated[Literal["csv", "zip"], FORMAT] = "csv",
) -> Response:
    """Nothing is computed again. In the zip, each structure's folder starts with its row's rank."""
    check_material_count(len(asked.results))

    def work() -> Response:
        rows = [_result(place, fields) for place, fields in enumerate(asked.results)]
        if output == "csv":
            return csv_reply(rows, asked.name)
        if not any(row.cell for row in rows):
            raise InputError("invalid_request", "None of these results has a structure.")
        return zip_reply(Bundle.of(asked.name, list(map(_with_own_poscar, rows)), is_ranked=True))

    return await service_of(request).structure_batches.run(work)


class CellRequest(StrictFields):
    cif: str


class ConventionalCell(Result):
    poscar: str
    atoms: int
    lengths: list[float] = Field(description="In Å")
    angles: list[float] = Field(description="In degrees")


@cell_router.post("/conventional-cell", summary="Put a structure on its conventional cell")
async def conventional(
    asked: Annotated[CellRequest, Body(openapi_examples=examples.CELLS)], request: Request
) -> ConventionalCell:
    """With the symmetry that it has to within 0.1 Å. Nothing is relaxed."""

    def work() -> ConventionalCell:
        (item,) = within_limits(request_items([asked.model_dump()], MaterialRequest))
        crystal = ordered_crystal(item)
        cell, *_ = conventional_cell(primitive_cell(crystal, LOOSE_SYMPREC))
        sizes = [round(value, 4) for value in cell_parameters(cell.lattice)]
        return ConventionalCell(
            poscar=write_poscar(cell), atoms=len(cell.numbers), lengths=sizes[:3], angles=sizes[3:]
        )

    return await service_of(request).diagrams.run(work)


def _with_own_poscar(row: RowResult) -> RowResult:
    """The caller's text may be in any dialect, so VASP gets the cell as hullcast writes it."""
    if (cell := row.cell) is None:
        return row
    cell.crystal()  # refuses a POSCAR that is none, or is past the limits
    poscar = write_poscar(next(list_poscar(cell.poscar)).as_written())
    rewritten = cell.model_copy(update={"poscar": poscar})
    return rewritten if cell is row else row.model_copy(update={"structure": rewritten})


def _result(place: int, fields: dict[str, Any]) -> RowResult:
    try:
        kind = next((kind for name, kind in _KINDS.items() if name in fields), Prediction)
        return kind.model_validate_json(json.dumps(fields))  # which refuses text that is no Unicode
    except ValidationError:
        detail = f"The result at place {place} is not as hullcast gives them."
        raise InputError("invalid_request", detail) from None
