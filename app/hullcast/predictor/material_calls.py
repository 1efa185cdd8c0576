"""The Python calls that ask about materials one by one. Energies are in eV/atom."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from hullcast.core.errors import InputError
from hullcast.io.files import Options
from hullcast.io.items import Item, in_chunks
from hullcast.io.objects import (
    MaterialLike,
    as_list,
    frame_items,
    is_data_frame,
    object_items,
)
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import POTENTIAL_MODEL, Registry
from hullcast.prediction.batches import predict
from hullcast.prediction.questions import check_installed, unsuitable
from hullcast.prediction.results import (
    Failure,
    FormationEnergy,
    PredictionT,
    RelaxedStructure,
    Results,
    Stability,
    raise_if_failed,
)
from hullcast.prediction.tasks import FormationEnergyTask, RelaxationTask, StabilityTask, Task
from hullcast.thermo.references import References

if TYPE_CHECKING:
    from ase.calculators.calculator import Calculator
    from pandas import DataFrame

Materials: TypeAlias = "Iterable[MaterialLike] | DataFrame | MaterialLike"


class MaterialCalls(ABC):
    @property
    @abstractmethod
    def models(self) -> Registry: ...

    @property
    @abstractmethod
    def references(self) -> References: ...

    def predict_formation_energy(
        self,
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
    ) -> FormationEnergy:
        """The formation energy of a formula, a pymatgen or ASE object, or a file's one structure.

        A structure is relaxed first, unless `relax` is False. Unusable input raises `InputError`.

        >>> import hullcast
        >>> hullcast.predict_formation_energy("Fe2O3", space_group="R-3c").basis
        'symmetry'
        """
        symmetry = _symmetry(space_group, point_group, crystal_system)
        fields = {"formula": formula, "cif": cif, "model": model, "relax": relax, **symmetry}
        return self._one(FormationEnergyTask, material, fields)

    def predict_ehull(
        self,
        material: "MaterialLike | None" = None,
        /,
        *,
        formula: str | None = None,
        cif: str | None = None,
        space_group: int | str | None = None,
        point_group: int | str | None = None,
        crystal_system: str | None = None,
        formation_energy_per_atom: float | None = None,
        model: str | None = None,
        relax: bool | None = None,
    ) -> Stability:
        """The distance to the hull, and the chance of being stable.

        It takes what `predict_formation_energy` does, and perhaps your own energy in eV/atom.

        >>> import hullcast
        >>> hullcast.predict_ehull("MnNiO2", formation_energy_per_atom=-1.55).energy_source
        'given'
        """
        symmetry = _symmetry(space_group, point_group, crystal_system)
        fields = {"formula": formula, "cif": cif, "model": model, "relax": relax, **symmetry}
        energy = {"formation_energy_per_atom": formation_energy_per_atom}
        return self._one(StabilityTask, material, fields | energy)

    def relax(
        self,
        structure: "MaterialLike | None" = None,
        /,
        *,
        cif: str | None = None,
        formation_energy_per_atom: float | None = None,
        model: str | None = None,
    ) -> RelaxedStructure:
        """The cell that a structure relaxes to, within its symmetry, and that cell's stability.

        >>> import hullcast
        >>> from ase.build import bulk
        >>> relaxed = hullcast.relax(bulk("MgO", "rocksalt", a=4.6))
        >>> relaxed.relaxation.converged, round(relaxed.to_pymatgen().volume)  # in Å³
        (True, 19)
        """
        fields = {"cif": cif, "formation_energy_per_atom": formation_energy_per_atom}
        return self._one(RelaxationTask, structure, fields | {"model": model})

    def predict_formation_energy_batch(
        self,
        materials: Materials,
        *,
        model: str | None = None,
        relax: bool | None = None,
        progress: bool = True,
    ) -> Results[FormationEnergy | Failure]:
        """In order, with a `Failure` in place of a bad item. A file may give many results.

        >>> import hullcast
        >>> results = hullcast.predict_formation_energy_batch(["NaCl", "Xx"])
        >>> [type(result).__name__ for result in results]
        ['FormationEnergy', 'Failure']
        """
        return self._many(
            FormationEnergyTask, materials, {"model": model, "relax": relax}, progress
        )

    def predict_ehull_batch(
        self,
        materials: Materials,
        *,
        model: str | None = None,
        relax: bool | None = None,
        progress: bool = True,
    ) -> Results[Stability | Failure]:
        """In order, with a `Failure` in place of a bad item. A table's own columns come back.

        >>> import hullcast
        >>> from pandas import DataFrame
        >>> table = DataFrame({"id": [7, 8], "formula": ["MgO", "Mg7O"]})
        >>> answers = hullcast.predict_ehull_batch(table).to_dataframe()
        >>> answers[answers.probability_stable > 0.5].id.tolist()
        [7]
        """
        return self._many(StabilityTask, materials, {"model": model, "relax": relax}, progress)

    def relax_batch(
        self, structures: Materials, *, model: str | None = None, progress: bool = True
    ) -> Results[RelaxedStructure | Failure]:
        """As `relax`, and several times faster for small cells, since they relax together.

        >>> import hullcast
        >>> from ase.build import bulk
        >>> results = hullcast.relax_batch([bulk("Cu"), bulk("Si")])
        >>> [result.relaxation.space_group for result in results]
        [225, 227]
        """
        return self._many(RelaxationTask, structures, {"model": model}, progress)

    def calculator(self, model: str = POTENTIAL_MODEL) -> "Calculator":
        """A potential as an ASE calculator, with uncorrected PBE(+U) total energies in eV.

        >>> import hullcast
        >>> from ase.build import bulk
        >>> silicon = bulk("Si")
        >>> silicon.calc = hullcast.calculator()
        >>> round(silicon.get_potential_energy() / 2, 1)
        -5.4
        """
        from hullcast.models.calculator import PotentialCalculator  # ASE is slow to import

        if not isinstance(potential := self.models[model], PotentialModel):
            raise unsuitable(potential.card, "is no potential, and gives no forces")
        check_installed(potential)
        return PotentialCalculator(potential)

    def _predict(
        self, task: type[Task[PredictionT]], items: Sequence[Item]
    ) -> list[PredictionT | Failure]:
        return predict(task(self.models, self.references), items)

    def _one(self, task: type[Task[PredictionT]], material: object, fields: Options) -> PredictionT:
        given = _without_none(fields)
        if material is None:
            material, given = given, {}
        elif "formula" in given:
            raise InputError("invalid_request", "Give either a material or `formula`, not both.")
        item, *others = islice(object_items(material, task.request_type, given), 2)
        if others:
            detail = "That holds several materials. Pass it to the call whose name ends in _batch."
            raise InputError("invalid_request", detail)
        return raise_if_failed(*self._predict(task, [item]))

    def _many(
        self, task: type[Task[PredictionT]], materials: Materials, fields: Options, progress: bool
    ) -> Results[PredictionT | Failure]:
        from tqdm.auto import tqdm  # in a notebook, importing it loads the widgets

        kind, options, index = task.request_type, _without_none(fields), None
        total: int | None
        if is_data_frame(materials):
            items, total, index = (
                frame_items(materials, kind, options),
                len(materials),
                materials.index,
            )
        else:
            listed = as_list(materials)
            items = (item for material in listed for item in object_items(material, kind, options))
            # A file may hold any number of materials.
            total = None if any(isinstance(m, PathLike) for m in listed) else len(listed)
        results: list[PredictionT | Failure] = []
        with tqdm(total=total, unit="material", delay=1, leave=False, disable=not progress) as bar:
            for chunk in in_chunks(items):
                results += self._predict(task, chunk)
                bar.update(len(chunk))
        return Results(results, index)


def _symmetry(
    space_group: int | str | None, point_group: int | str | None, crystal_system: str | None
) -> dict[str, object]:
    return {
        "space_group": space_group,
        "point_group": point_group,
        "crystal_system": crystal_system,
    }


def _without_none(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
