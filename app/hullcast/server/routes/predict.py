"""Formation energies and hull distances: for one material, a batch, or files."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, File, Query, Request, Response, UploadFile
from pydantic import SkipValidation

from hullcast.server import examples
from hullcast.server.bodies import LimitedRoute
from hullcast.server.errors import PROBLEM_RESPONSES
from hullcast.server.service import json_reply, service_of
from hullcast.services.engine import Engine
from hullcast.services.entries import Entry, check_material_count, file_entries, material_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest, StabilityRequest
from hullcast.services.requests import Request as Strict
from hullcast.services.results import Failure, FormationEnergy, Result, Stability
from hullcast.services.stability import predict_stabilities

router = APIRouter(
    prefix="/predict", tags=["predict"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES
)

# A large body takes several places in the lane, which bounds the memory of those that wait.
_BYTES_PER_PLACE = 4 * 1024**2
# Swagger UI shows a file picker only for `format: binary`.
_PICKER: dict[str, Any] = {"items": {"type": "string", "format": "binary"}}
Files = Annotated[
    list[UploadFile], File(description="CIF, POSCAR or CSV files", json_schema_extra=_PICKER)
]
ModelName = Annotated[str | None, Query(description="By default, the most accurate for each input")]


# Items are validated one by one later, so that a bad one spoils no other.
class FormationEnergyBatch(Strict):
    materials: list[SkipValidation[MaterialRequest]]


class StabilityBatch(Strict):
    materials: list[SkipValidation[StabilityRequest]]


class FormationEnergyResults(Result):
    results: list[FormationEnergy | Failure]


class StabilityResults(Result):
    results: list[Stability | Failure]


@router.post("/formation-energy", response_model=FormationEnergy)
async def formation_energy(
    material: Annotated[MaterialRequest, Body(openapi_examples=examples.MATERIALS)],
    request: Request,
) -> Response:
    """The formation energy in eV/atom, with an interval that holds DFT's value 90% of the time."""
    return json_reply(await service_of(request).energies.answer(material))


@router.post("/formation-energy/batch", response_model=FormationEnergyResults)
async def formation_energy_batch(
    batch: Annotated[FormationEnergyBatch, Body(openapi_examples=examples.BATCH)],
    request: Request,
) -> Response:
    """Results in order, with an error in place of each bad item."""
    check_material_count(len(batch.materials))
    return await _many(request, _energies, material_entries(batch.materials, MaterialRequest))


@router.post("/formation-energy/files", response_model=FormationEnergyResults)
async def formation_energy_files(
    files: Files, request: Request, model: ModelName = None
) -> Response:
    """A result for each structure or row, with the file, block or row that it is for."""
    return await _many(request, _energies, _uploaded(files, MaterialRequest, model))


@router.post("/ehull", response_model=Stability)
async def ehull(
    material: Annotated[StabilityRequest, Body(openapi_examples=examples.STABILITY)],
    request: Request,
) -> Response:
    """The distance to the hull, the chance of being stable, and the decomposition products."""
    return json_reply(await service_of(request).stabilities.answer(material))


@router.post("/ehull/batch", response_model=StabilityResults)
async def ehull_batch(
    batch: Annotated[StabilityBatch, Body(openapi_examples=examples.BATCH)],
    request: Request,
) -> Response:
    """Results in order, with an error in place of each bad item."""
    check_material_count(len(batch.materials))
    return await _many(request, _stabilities, material_entries(batch.materials, StabilityRequest))


@router.post("/ehull/files", response_model=StabilityResults)
async def ehull_files(files: Files, request: Request, model: ModelName = None) -> Response:
    """A result for each structure or row. A table's energy column replaces the prediction."""
    return await _many(request, _stabilities, _uploaded(files, StabilityRequest, model))


def _energies(engine: Engine, entries: Iterator[Entry]) -> Result:
    return FormationEnergyResults(results=predict_formation_energies(engine, entries))


def _stabilities(engine: Engine, entries: Iterator[Entry]) -> Result:
    return StabilityResults(results=predict_stabilities(engine, entries))


async def _many(
    request: Request, predict: Callable[[Engine, Iterator[Entry]], Result], entries: Iterator[Entry]
) -> Response:
    """The entries are read in the lane too, as it takes them."""
    service = service_of(request)
    places = 1 + request.state.body_bytes // _BYTES_PER_PLACE
    return await service.batches.run(lambda: json_reply(predict(service.engine, entries)), places)


def _uploaded(
    files: list[UploadFile], kind: type[MaterialRequest], model: str | None
) -> Iterator[Entry]:
    for upload in files:
        yield from file_entries(upload.filename or "", upload.file.read(), kind, model or None)
