"""What the /batch and /files routes share."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from fastapi import File, Query, Request, Response, UploadFile
from pydantic import SkipValidation

from hullcast.io.files import file_items, kind_by_name
from hullcast.io.items import Item, check_material_count, request_items, within_limits
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.io.requests import Request as StrictFields
from hullcast.prediction.results import PredictionT, Results
from hullcast.prediction.tasks import Task
from hullcast.server.replies import TableFormat, csv_reply
from hullcast.server.service import service_of

# A large body takes several places in the lane, which bounds the memory of those that wait.
_BYTES_PER_PLACE = 4 * 1024**2
# Swagger UI shows a file picker only for `format: binary`.
_PICKER: dict[str, Any] = {"items": {"type": "string", "format": "binary"}}

Files = Annotated[
    list[UploadFile], File(description="CIF, POSCAR or CSV files", json_schema_extra=_PICKER)
]
ModelName = Annotated[str | None, Query(description="By default, the most accurate for each input")]
RelaxFlag = Annotated[bool | None, Query(description="False asks for structures as they are given")]


# Items are validated one by one later, so that a bad one spoils no other.
class FormationEnergyBatch(StrictFields):
    materials: list[SkipValidation[MaterialRequest]]


class StabilityBatch(StrictFields):
    materials: list[SkipValidation[StabilityRequest]]


async def answer_batch(
    request: Request,
    task: type[Task[PredictionT]],
    materials: Sequence[object],
    output: TableFormat,
) -> Response:
    check_material_count(len(materials))
    has_structures = any(isinstance(material, dict) and "cif" in material for material in materials)
    items = request_items(materials, task.request_type)
    return await _answer(request, task, items, output, has_structures=has_structures)


async def answer_files(
    request: Request,
    task: type[Task[PredictionT]],
    files: Sequence[UploadFile],
    output: TableFormat,
    model: str | None,
    relax: bool | None = None,
) -> Response:
    options = {"model": model or None, "relax": relax}
    items = (
        item
        for upload in files
        for item in file_items(
            upload.filename or "", upload.file.read(), task.request_type, options
        )
    )
    has_structures = any(kind_by_name(upload.filename or "") != "table" for upload in files)
    return await _answer(request, task, items, output, has_structures=has_structures)


async def _answer(
    request: Request,
    task: type[Task[PredictionT]],
    items: Iterator[Item],
    output: TableFormat,
    *,
    has_structures: bool,
) -> Response:
    """The items are read in the lane too, as it takes them."""
    service = service_of(request)

    def work() -> Response:
        results = Results(service.backend.predict(task, within_limits(items)))
        if output == "csv":
            return csv_reply(results)
        return Response(results.to_json(), media_type="application/json")

    lane = service.structure_batches if has_structures else service.formula_batches
    return await lane.run(work, places=1 + request.state.body_bytes // _BYTES_PER_PLACE)
