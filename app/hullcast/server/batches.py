"""What the /batch and /files routes share."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from fastapi import File, Query, Request, Response, UploadFile
from pydantic import SkipValidation

from hullcast.io.file_kinds import kind_by_name
from hullcast.io.files import upload_items
from hullcast.io.items import Item, check_material_count, request_items, within_limits
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.io.requests import Request as StrictFields
from hullcast.prediction.results import PredictionT, Results
from hullcast.prediction.tasks import Task
from hullcast.server.replies import TableFormat, chosen_format, csv_reply
from hullcast.server.service import service_of

_GLANCE_BYTES = 8192
# Swagger UI shows a file picker only for `format: binary`.
_PICKER: dict[str, Any] = {"items": {"type": "string", "format": "binary"}}

Files = Annotated[
    list[UploadFile],
    File(description="Structure files, tables, or archives of them", json_schema_extra=_PICKER),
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
    uploads = ((upload.filename or "", upload.file.read()) for upload in files)
    items = upload_items(uploads, task.request_type, options)
    has_structures = not all(map(_is_table_of_formulas, files))
    return await _answer(request, task, items, output, has_structures=has_structures)


def _is_table_of_formulas(upload: UploadFile) -> bool:
    """By a glance at its start, since a table may hold CIFs."""
    start = upload.file.read(_GLANCE_BYTES)
    upload.file.seek(0)
    is_text = b"\0" not in start
    return kind_by_name(upload.filename or "") == "table" and is_text and b"_cell" not in start


async def _answer(
    request: Request,
    task: type[Task[PredictionT]],
    items: Iterator[Item],
    output: TableFormat,
    *,
    has_structures: bool,
) -> Response:
    """The items are read in the lane too, as it takes them."""
    service, wanted = service_of(request), chosen_format(request, output, "json", "csv")

    def work() -> Response:
        results = Results(service.backend.predict(task, within_limits(items)))
        if wanted == "csv":
            return csv_reply(results, "hullcast-results")
        return Response(results.to_json(), media_type="application/json")

    lane = service.structure_batches if has_structures else service.formula_batches
    return await lane.run(work)
