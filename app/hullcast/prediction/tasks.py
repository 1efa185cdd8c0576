"""What can be asked of a material, such as its energy or its relaxed cell."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from hullcast.core.arrays import Floats
from hullcast.core.errors import InputError
from hullcast.core.material import Material
from hullcast.io.requests import EnergyRequest, MaterialRequest, RelaxationRequest, StabilityRequest
from hullcast.io.structures.writers import write_symmetric_cif
from hullcast.models.networks import HullNetwork
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import Evaluation, evaluate
from hullcast.prediction.plans import Plan, check_stand_ins, choose_plan, unsuitable
from hullcast.prediction.results import FormationEnergy, Prediction, RelaxedStructure
from hullcast.prediction.rows import formation_energy_fields, relaxed_structure
from hullcast.thermo.references import References

ResultT_co = TypeVar("ResultT_co", bound=Prediction, covariant=True)


@dataclass(frozen=True)
class Task(ABC, Generic[ResultT_co]):
    """One kind of answer, from one moment's models and references."""

    models: Registry
    references: References

    request_type: ClassVar[type[MaterialRequest]] = StabilityRequest
    needs_hull: ClassVar[bool] = True
    # Whether a DFT run that is sent is answered with its own energy.
    takes_runs: ClassVar[bool] = False

    @property
    @abstractmethod
    def result_type(self) -> type[ResultT_co]: ...

    @abstractmethod
    def results(self, table: Evaluation) -> Iterable[ResultT_co]: ...

    def answers(
        self, materials: Sequence[Material], plan: Plan, given: Floats | None
    ) -> Iterable[ResultT_co]:
        """For materials that share a plan and a basis."""
        return self.results(evaluate(materials, plan, self.references, given))

    def as_asked(self, answer: Prediction, request: MaterialRequest) -> dict[str, object]:
        """The fields of a cached answer that must change to suit this request."""
        return {}

    def plan(self, material: Material, request: MaterialRequest) -> Plan:
        """Raises `InputError` where there can be no answer."""
        plan = choose_plan(self.models, material, request)
        # A user's model may know elements that the models behind its hull do not.
        if plan.hull_network and plan.model:
            plan.model.card.check_elements(material.composition.numbers, material.composition)
        check_stand_ins(plan.hull_model.card, material.composition)
        return plan


class FormationEnergyTask(Task[FormationEnergy]):
    request_type = MaterialRequest
    needs_hull = False
    result_type = FormationEnergy

    def plan(self, material: Material, request: MaterialRequest) -> Plan:
        if request.model and isinstance(named := self.models[request.model], HullNetwork):
            reason = (
                "predicts the energy above the hull, not formation energies. Use /predict/ehull"
            )
            raise unsuitable(named.card, reason)
        return choose_plan(self.models, material, request)

    def results(self, table: Evaluation) -> Iterable[FormationEnergy]:
        return (FormationEnergy(**fields) for fields in formation_energy_fields(table))


class RelaxationTask(Task[RelaxedStructure]):
    request_type = RelaxationRequest
    result_type = RelaxedStructure

    def as_asked(self, answer: Prediction, request: MaterialRequest) -> dict[str, object]:
        assert isinstance(answer, RelaxedStructure)
        if not (isinstance(request, RelaxationRequest) and request.symmetric_cif):
            return {}
        return {"cif": write_symmetric_cif(answer.crystal())}

    def plan(self, material: Material, request: MaterialRequest) -> Plan:
        if material.is_disordered and not material.orderings:
            detail = "Either no small supercell holds its partial occupancies, or H lacks sites."
            raise InputError("invalid_structure", f"{detail} /predict/ehull takes it as a formula.")
        if not material.cells:
            raise InputError("invalid_request", "Relaxation needs a structure, not a formula.")
        if request.relax is False:
            raise InputError("invalid_request", "For the cell as given, use /predict/ehull.")
        plan = super().plan(material, request)
        if plan.model and not plan.relaxer:
            if request.model is None:
                # A user's own `structure` knows an element that the potential doesn't.
                self.models.potential.card.check_elements(material.composition.numbers)
            model = plan.hull_network or plan.model
            raise unsuitable(model.card, "is no potential, and can't relax a cell")
        return plan

    def results(self, table: Evaluation) -> Iterable[RelaxedStructure]:
        return (relaxed_structure(table, row) for row in range(len(table)))


class OrderedRelaxationTask(RelaxationTask):
    """Refuses disordered structures, for callers that need exactly one relaxed cell."""

    def plan(self, material: Material, request: MaterialRequest) -> Plan:
        if material.is_disordered:
            detail = "This needs a structure in which every atom has a fully occupied site."
            raise InputError("invalid_structure", f"{detail} `relax` gives its orderings.")
        return super().plan(material, request)


def given_energy(request: MaterialRequest) -> float | None:
    return request.formation_energy_per_atom if isinstance(request, EnergyRequest) else None
