"""The three things that can be asked of a material: its energy, its stability, its relaxed cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeVar

import numpy as np

from hullcast.core.errors import InputError
from hullcast.core.material import Material
from hullcast.io.requests import MaterialRequest, StabilityRequest
from hullcast.models.networks import EnergyNetwork, HullNetwork
from hullcast.models.registry import POTENTIAL_MODEL, Registry
from hullcast.prediction.hull_distances import HullDistances, HullSources, hull_distances
from hullcast.prediction.questions import Question, choose_models, unsuitable
from hullcast.prediction.results import FormationEnergy, Prediction, RelaxedStructure, Stability
from hullcast.prediction.rows import formation_energy_fields, relaxed_fields, stability_fields
from hullcast.thermo.references import References

ResultT_co = TypeVar("ResultT_co", bound=Prediction, covariant=True)


class Task(Protocol[ResultT_co]):
    """One kind of answer, from one moment's models and references."""

    request_type: ClassVar[type[MaterialRequest]]
    needs_hull: ClassVar[bool]

    def __init__(self, models: Registry, references: References) -> None: ...

    @property
    def result_type(self) -> type[ResultT_co]: ...

    @property
    def fingerprint(self) -> str:
        """Of whatever the answers depend on, beside their questions."""

    def question(self, material: Material, request: MaterialRequest) -> Question:
        """Raises `InputError` where there can be no answer."""

    def answer(self, questions: Sequence[Question]) -> Sequence[ResultT_co]:
        """For questions that share their models and basis, and all or none give an energy."""


@dataclass(frozen=True)
class _Task:
    models: Registry
    references: References

    @property
    def fingerprint(self) -> str:
        return f"{self.references.fingerprint} {self.models.composition.fingerprint}"


class FormationEnergyTask(_Task):
    request_type: ClassVar[type[MaterialRequest]] = MaterialRequest
    needs_hull: ClassVar[bool] = False
    result_type = FormationEnergy

    def question(self, material: Material, request: MaterialRequest) -> Question:
        if request.model is not None and isinstance(
            named := self.models[request.model], HullNetwork
        ):
            reason = (
                "predicts the energy above the hull, not formation energies. Use /predict/ehull"
            )
            raise unsuitable(named.card, reason)
        return Question(
            material, *choose_models(self.models, material, request.model, request.relax)
        )

    def answer(self, questions: Sequence[Question]) -> list[FormationEnergy]:
        model = questions[0].energy_model
        assert model
        estimates = model.estimate([question.material for question in questions])
        rows = formation_energy_fields(estimates, self.references, self.models.composition)
        return [FormationEnergy(**fields) for fields in rows]


class _HullTask(_Task):
    request_type: ClassVar[type[MaterialRequest]] = StabilityRequest
    needs_hull: ClassVar[bool] = True

    def _with_models(self, material: Material, request: MaterialRequest) -> Question:
        energy_model, network = choose_models(self.models, material, request.model, request.relax)
        # A user's model may know elements that the models behind its hull do not.
        for helper in (energy_model, (network or energy_model).registry.composition):
            helper.card.check_elements(material.composition.numbers)
        return Question(material, energy_model, network, _given_energy(request))

    def _table(self, questions: Sequence[Question]) -> HullDistances:
        model, network = questions[0].energy_model, questions[0].hull_network
        materials = [question.material for question in questions]
        energies = [question.given_energy for question in questions]
        chosen = network or model
        registry = chosen.registry if chosen else self.models
        return hull_distances(
            materials,
            model.estimate(materials) if model else None,
            HullSources(self.references, registry.composition, network),
            None if None in energies else np.array(energies, dtype=float),
        )


class StabilityTask(_HullTask):
    result_type = Stability

    def question(self, material: Material, request: MaterialRequest) -> Question:
        try:
            return self._with_models(material, request)
        except InputError as error:
            if error.code == "unsupported_element" and self._needs_no_model(material, request):
                return Question(material, None, None, _given_energy(request))
            raise

    def answer(self, questions: Sequence[Question]) -> list[Stability]:
        table = self._table(questions)
        return [Stability(**stability_fields(table, row)) for row in range(len(questions))]

    def _needs_no_model(self, material: Material, request: MaterialRequest) -> bool:
        if _given_energy(request) is not None:
            return self.references.elements.issuperset(material.composition.numbers)
        return material.is_formula_alone and bool(self.references.entry(material.composition))


class RelaxationTask(_HullTask):
    result_type = RelaxedStructure

    def question(self, material: Material, request: MaterialRequest) -> Question:
        if material.is_disordered:
            detail = (
                "Only a structure in which every atom has a fully occupied site can be relaxed."
            )
            raise InputError("invalid_structure", detail)
        if material.crystal is None:
            raise InputError("invalid_request", "Relaxation needs a structure, not a formula.")
        if request.relax is False:
            raise InputError("invalid_request", "For the cell as given, use /predict/ehull.")
        question = self._with_models(material, request)
        if isinstance(question.energy_model, EnergyNetwork):
            if request.model is None:
                # A user's own `structure` knows an element that the potential doesn't.
                self.models[POTENTIAL_MODEL].card.check_elements(material.composition.numbers)
            model = question.hull_network or question.energy_model
            raise unsuitable(model.card, "is no potential, and can't relax a cell")
        return question

    def answer(self, questions: Sequence[Question]) -> list[RelaxedStructure]:
        table = self._table(questions)
        return [RelaxedStructure(**relaxed_fields(table, row)) for row in range(len(questions))]


def _given_energy(request: MaterialRequest) -> float | None:
    return request.formation_energy_per_atom if isinstance(request, StabilityRequest) else None
