"""The energies, the stabilities or the relaxed cells of many materials."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import SkipValidation

from hullcast.discovery.bundles import CellResults
from hullcast.discovery.stability_task import StabilityTask
from hullcast.io.files import FileReader
from hullcast.io.objects import Materials, is_data_frame, material_items
from hullcast.io.requests import (
    ConditionsRequest,
    MaterialRequest,
    RelaxationRequest,
    Request,
    StabilityRequest,
    conditions_of,
    fields_among,
    request_from,
)
from hullcast.operations.context import Context
from hullcast.operations.declaration import operation
from hullcast.operations.examples import ROCK_SALT_CIF, TWO_SALTS
from hullcast.prediction.results import (
    Batch,
    Failure,
    FormationEnergy,
    RelaxedStructure,
    Results,
    Stability,
)
from hullcast.prediction.tasks import FormationEnergyTask, RelaxationTask, Task

ResultsT = TypeVar("ResultsT", bound=Results[Any])

_EXAMPLES = {
    "Two formulas and a CIF": {
        "materials": [{"formula": "LiFePO4"}, {"formula": "TiO2"}, {"cif": ROCK_SALT_CIF}]
    }
}
_SEARCHES = {"materials": [{"formula": name, "search": True} for name in ("KScS2", "KYS2")]}


# The materials are validated one by one later, so that a bad one spoils no other.
class FormationEnergyBatch(Request):
    materials: list[SkipValidation[MaterialRequest]]


class StabilityBatch(Request):
    materials: list[SkipValidation[StabilityRequest]]


class RelaxationBatch(Request):
    materials: list[SkipValidation[RelaxationRequest]]


class FormationEnergyResults(Batch):
    results: list[FormationEnergy | Failure]


class StabilityResults(Batch):
    results: list[Stability | Failure]


class RelaxedStructures(Batch):
    results: list[RelaxedStructure | Failure]


@operation(
    "/predict/formation-energy/batch",
    FormationEnergyBatch,
    lane="batches",
    tag="predict",
    examples=_EXAMPLES,
    materials=("materials",),
    response=FormationEnergyResults,
)
def predict_formation_energy_batch(
    context: Context,
    materials: Materials,
    *,
    model: str | None = None,
    relax: bool | None = None,
    follow_soft_modes: bool | None = None,
    progress: bool = True,
    cores: int | None = None,
) -> Results[FormationEnergy | Failure]:
    """Predict many formation energies.

    They are in eV/atom and in order, with an error in place of each bad material. A result names
    its file and its block or row, and a table's own columns come back in a table.

    >>> import hullcast
    >>> results = hullcast.predict_formation_energy_batch(["NaCl", "Xx"])
    >>> [type(result).__name__ for result in results]
    ['FormationEnergy', 'Failure']
    """
    return _batch(context, FormationEnergyTask, materials, locals(), Results, "hullcast-results")


@operation(
    "/predict/ehull/batch",
    StabilityBatch,
    lane="batches",
    tag="predict",
    examples=_EXAMPLES | {"By structure searches": _SEARCHES},
    materials=("materials",),
    material_request=StabilityRequest,
    response=StabilityResults,
)
def predict_ehull_batch(
    context: Context,
    materials: Materials,
    *,
    search: bool | None = None,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
    model: str | None = None,
    relax: bool | None = None,
    follow_soft_modes: bool | None = None,
    progress: bool = True,
    cores: int | None = None,
) -> CellResults[Stability | Failure]:
    """Predict the stability of many materials.

    They are in order, with an error in place of each bad one. A table's energy column, or a sound
    VASP run's energy, replaces the prediction. The files for DFT hold what searches found.

    >>> import hullcast
    >>> from pandas import DataFrame
    >>> table = DataFrame({"id": [7, 8], "formula": ["MgO", "Mg7O"]})
    >>> answers = hullcast.predict_ehull_batch(table).to_dataframe()
    >>> answers[answers.probability_stable > 0.5].id.tolist()
    [7]
    """
    if temperature is not None and conditions_of(request_from(ConditionsRequest, locals())):
        _ = context.hull_references().gibbs  # a fault here is the whole call's, and not each row's
    return _batch(context, StabilityTask, materials, locals(), CellResults, "searched")


@operation(
    "/relax/batch",
    RelaxationBatch,
    lane="batches",
    tag="relax",
    examples=TWO_SALTS,
    materials=("structures",),
    material_request=RelaxationRequest,
    response=RelaxedStructures,
)
def relax_batch(
    context: Context,
    structures: Materials,
    *,
    model: str | None = None,
    follow_soft_modes: bool | None = None,
    symmetric_cif: bool | None = None,
    progress: bool = True,
    cores: int | None = None,
) -> CellResults[RelaxedStructure | Failure]:
    """Relax many structures, and say how stable they are.

    They are in order, with an error in place of each bad one. Small cells relax together, which is
    several times as fast as one by one.

    >>> import hullcast
    >>> from ase.build import bulk
    >>> results = hullcast.relax_batch([bulk("Cu"), bulk("Si")])
    >>> [result.relaxation.space_group for result in results]
    [225, 227]
    """
    return _batch(context, RelaxationTask, structures, locals(), CellResults, "relaxed")


def _batch(
    context: Context,
    task: type[Task[Any]],
    materials: Materials,
    arguments: Mapping[str, Any],
    kind: type[ResultsT],
    name: str,
) -> ResultsT:
    reader = FileReader(task.request_type, fields_among(task.request_type, arguments))
    items, total = material_items(materials, reader)
    how = {option: arguments[option] for option in ("progress", "cores")}
    index = materials.index if is_data_frame(materials) else None
    return kind(context.answers(task, items, total=total, **how), index, reader.passed_over, name)
