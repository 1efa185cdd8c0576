"""The energy, the stability or the relaxed cell of one material."""

from hullcast.discovery.stability_task import StabilityTask
from hullcast.io.objects import MaterialLike
from hullcast.io.requests import MaterialRequest, RelaxationRequest, StabilityRequest
from hullcast.operations.context import Context, one_item
from hullcast.operations.declaration import operation
from hullcast.operations.examples import ROCK_SALT_CIF, STRETCHED_CIF
from hullcast.prediction.results import FormationEnergy, RelaxedStructure, Stability
from hullcast.prediction.tasks import FormationEnergyTask, RelaxationTask

_USE_BATCH = "Pass it to the call whose name ends in _batch."
_EXAMPLES = {
    "A formula alone": {"formula": "LiFePO4"},
    "A formula and its space group": {"formula": "Fe2O3", "space_group": "R-3c"},
    "A CIF": {"cif": ROCK_SALT_CIF},
    "A model by name": {"cif": ROCK_SALT_CIF, "model": "hybrid"},
}
_STABILITY_EXAMPLES = _EXAMPLES | {
    "Your own DFT energy": {"formula": "MnNiO2", "formation_energy_per_atom": -1.55},
    "By a structure search": {"formula": "RbYSe2", "search": True},
    "In a furnace": {"formula": "CaCO3", "temperature": 1200, "atmosphere": "air"},
}


@operation(
    "/predict/formation-energy",
    MaterialRequest,
    lane=FormationEnergyTask,
    tag="predict",
    examples=_EXAMPLES,
)
def predict_formation_energy(
    context: Context,
    material: "MaterialLike | None" = None,
    /,
    *,
    formula: str | None = None,
    cif: str | None = None,
    space_group: int | str | None = None,
    point_group: int | str | None = None,
    crystal_system: str | None = None,
    model: str | None = None,
    relax: bool | None = None,
    follow_soft_modes: bool | None = None,
) -> FormationEnergy:
    """Predict a formation energy.

    It is in eV/atom, with an interval that holds DFT's value 90% of the time. A structure is
    relaxed first, unless `relax` is false.

    >>> import hullcast
    >>> hullcast.predict_formation_energy("Fe2O3", space_group="R-3c").basis
    'symmetry'
    """
    item = one_item(material, MaterialRequest, locals(), _USE_BATCH)
    return context.answer(FormationEnergyTask, item)


@operation(
    "/predict/ehull",
    StabilityRequest,
    lane=StabilityTask,
    tag="predict",
    examples=_STABILITY_EXAMPLES,
)
def predict_ehull(
    context: Context,
    material: "MaterialLike | None" = None,
    /,
    *,
    formula: str | None = None,
    cif: str | None = None,
    space_group: int | str | None = None,
    point_group: int | str | None = None,
    crystal_system: str | None = None,
    formation_energy_per_atom: float | None = None,
    search: bool | None = None,
    temperature: float | str | None = None,
    atmosphere: str | dict[str, float] | None = None,
    model: str | None = None,
    relax: bool | None = None,
    follow_soft_modes: bool | None = None,
) -> Stability:
    """Predict a material's stability.

    It gives the distance to the hull in eV/atom, the chance of being stable, and the decomposition
    products. With `search`, a formula is answered by the best `structure` that a search finds.
    It is for 0 K, unless a `temperature` is given.

    >>> import hullcast
    >>> hullcast.predict_ehull("MnNiO2", formation_energy_per_atom=-1.55).energy_source
    'given'
    >>> hullcast.predict_ehull("KScS2", search=True).structure.space_group
    166
    """
    return context.answer(StabilityTask, one_item(material, StabilityRequest, locals(), _USE_BATCH))


@operation(
    "/relax",
    RelaxationRequest,
    lane=RelaxationTask,
    tag="relax",
    examples={"Rock salt, stretched": {"cif": STRETCHED_CIF}},
)
def relax(
    context: Context,
    structure: "MaterialLike | None" = None,
    /,
    *,
    cif: str | None = None,
    formation_energy_per_atom: float | None = None,
    model: str | None = None,
    follow_soft_modes: bool | None = None,
    symmetric_cif: bool | None = None,
) -> RelaxedStructure:
    """Relax a structure.

    It gives the cell that is reached within its symmetry, as CIF and POSCAR, with its stability.

    >>> import hullcast
    >>> from ase.build import bulk
    >>> relaxed = hullcast.relax(bulk("MgO", "rocksalt", a=4.6))
    >>> relaxed.relaxation.converged, round(relaxed.to_pymatgen().volume)  # in Å³
    (True, 19)
    """
    item = one_item(structure, RelaxationRequest, locals(), _USE_BATCH)
    return context.answer(RelaxationTask, item)
