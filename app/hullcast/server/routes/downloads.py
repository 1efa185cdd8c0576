"""Files from results that the caller already has."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Request, Response
from pydantic import Field, ValidationError

from hullcast.core.errors import InputError
from hullcast.discovery.bundles import Bundle, CellResults
from hullcast.io.items import check_material_count
from hullcast.io.requests import Request as StrictFields
from hullcast.io.structures.poscar import list_poscar
from hullcast.io.structures.writers import write_poscar
from hullcast.operations.cells import conventional_cell
from hullcast.operations.declaration import operation_of
from hullcast.operations.examples import RELAXED_SALT
from hullcast.prediction.results import Failure, Prediction, RowResult
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.limited_route import LargeRoute
from hullcast.server.replies import FORMAT, also_as, reply
from hullcast.server.routes.operations import add_routes, swagger_examples
from hullcast.server.service import service_of

router = APIRouter(route_class=LargeRoute, responses=PROBLEM_RESPONSES)
add_routes(router, operation_of(conventional_cell))

_EXAMPLES = swagger_examples({"One result": {"results": [RELAXED_SALT]}})


class Download(StrictFields):
    name: str = Field("results", max_length=200)
    results: list[dict[str, Any]] = Field(description="As any route gave them, in any order")


class _Ranked(CellResults[RowResult]):
    def bundle(self) -> Bundle:
        if not any(row.cell for row in self):
            raise InputError("invalid_request", "None of these results has a structure.")
        return Bundle.of(self.file_name, list(map(_with_own_poscar, self)), is_ranked=True)


@router.post(
    "/download",
    summary="Turn results into a table, or files for DFT",
    tags=["discover"],
    response_class=Response,
    responses=also_as("csv", "zip"),
)
async def download(
    asked: Annotated[Download, Body(openapi_examples=_EXAMPLES)],
    request: Request,
    output: Annotated[Literal["csv", "zip"], FORMAT] = "csv",
) -> Response:
    """Nothing is computed again. In the zip, each structure's folder starts with its row's rank."""
    check_material_count(len(asked.results))
    rows = (_result(place, fields) for place, fields in enumerate(asked.results))
    lane = service_of(request).lanes["structure_batches"]
    return await lane.run(lambda: reply(_Ranked(rows, name=asked.name), output))


def _kinds_of(kind: type[RowResult]) -> Iterator[type[RowResult]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _kinds_of(subclass)


_KINDS: list[type[RowResult]] = [Failure, *_kinds_of(Prediction)]
_FIELDS = {kind: set(kind.model_fields) for kind in _KINDS}


def _result(place: int, fields: dict[str, Any]) -> RowResult:
    """As the simplest kind of result that has the most of these fields."""
    kind = max(_FIELDS, key=lambda kind: (len(_FIELDS[kind] & fields.keys()), -len(_FIELDS[kind])))
    try:
        return kind.model_validate_json(json.dumps(fields))  # which refuses text that is no Unicode
    except ValidationError:
        detail = f"The result at place {place} is not as hullcast gives them."
        raise InputError("invalid_request", detail) from None


def _with_own_poscar(row: RowResult) -> RowResult:
    """The caller's text may be in any dialect, so VASP gets the cell as hullcast writes it."""
    if (cell := row.cell) is None:
        return row
    cell.crystal()  # refuses a POSCAR that is none, or is past the limits
    poscar = write_poscar(next(list_poscar(cell.poscar)).as_written())
    rewritten = cell.model_copy(update={"poscar": poscar})
    return rewritten if cell is row else row.model_copy(update={"structure": rewritten})
