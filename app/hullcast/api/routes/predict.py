"""Formation energies and hull distances: for one material, a batch, or files."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, File, Query, UploadFile
from pydantic import SkipValidation

from hullcast.api import examples
from hullcast.api.bodies import LimitedRoute
from hullcast.api.dependencies import EngineDependency
from hullcast.api.errors import PROBLEM_RESPONSES
from hullcast.services.answers import only
from hullcast.services.entries import Entry, check_material_count, file_entries, material_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest, Request, StabilityRequest
from hullcast.services.results import Failure, FormationEnergy, Result, Stability
from hullcast.services.stability import predict_stabilities

router = APIRouter(
    prefix="/predict", tags=["predict"], route_class=LimitedRoute, responses=PROBLEM_RESPONSES
)

# Swagger UI shows a file picker only for `format: binary`.
_PICKER: dict[str, Any] = {"items": {"type": "string", "format": "binary"}}
Files = Annotated[
    list[UploadFile], File(description="CIF, POSCAR or CSV files", json_schema_extra=_PICKER)
]
ModelName = Annotated[str | None, Query(description="By default, the most accurate for each input")]


# Items are validated one by one later, so that a bad one spoils no other.
class FormationEnergyBatch(Request):
    materials: list[SkipValidation[MaterialRequest]]


class StabilityBatch(Request):
    materials: list[SkipValidation[StabilityRequest]]


class FormationEnergyResults(Result):
    results: list[FormationEnergy | Failure]


class StabilityResults(Result):
    results: list[Stability | Failure]


@router.post("/formation-energy")
def formation_energy(
    material: Annotated[MaterialRequest, Body(openapi_examples=examples.MATERIALS)],
    engine: EngineDependency,
) -> FormationEnergy:
    """The formation energy in eV/atom, with an interval that holds DFT's value 90% of the time."""
    return only(predict_formation_energies(engine, material_entries([material], MaterialRequest)))


@router.post("/formation-energy/batch")
def formation_energy_batch(
    batch: Annotated[FormationEnergyBatch, Body(openapi_examples=examples.BATCH)],
    engine: EngineDependency,
) -> FormationEnergyResults:
    """Results in order, with an error in place of each bad item."""
    check_material_count(len(batch.materials))
    entries = material_entries(batch.materials, MaterialRequest)
    return FormationEnergyResults(results=predict_formation_energies(engine, entries))


@router.post("/formation-energy/files")
def formation_energy_files(
    files: Files, engine: EngineDependency, model: ModelName = None
) -> FormationEnergyResults:
    """A result for each structure or row, with the file, block or row that it is for."""
    entries = _uploaded(files, MaterialRequest, model)
    return FormationEnergyResults(results=predict_formation_energies(engine, entries))


@router.post("/ehull")
def ehull(
    material: Annotated[StabilityRequest, Body(openapi_examples=examples.STABILITY)],
    engine: EngineDependency,
) -> Stability:
    """The distance to the hull, the chance of being stable, and the decomposition products."""
    return only(predict_stabilities(engine, material_entries([material], StabilityRequest)))


@router.post("/ehull/batch")
def ehull_batch(
    batch: Annotated[StabilityBatch, Body(openapi_examples=examples.BATCH)],
    engine: EngineDependency,
) -> StabilityResults:
    """Results in order, with an error in place of each bad item."""
    check_material_count(len(batch.materials))
    entries = material_entries(batch.materials, StabilityRequest)
    return StabilityResults(results=predict_stabilities(engine, entries))


@router.post("/ehull/files")
def ehull_files(
    files: Files, engine: EngineDependency, model: ModelName = None
) -> StabilityResults:
    """A result for each structure or row. A table's energy column replaces the prediction."""
    return StabilityResults(
        results=predict_stabilities(engine, _uploaded(files, StabilityRequest, model))
    )


def _uploaded(
    files: list[UploadFile], kind: type[MaterialRequest], model: str | None
) -> Iterator[Entry]:
    for upload in files:
        yield from file_entries(upload.filename or "", upload.file.read(), kind, model or None)
