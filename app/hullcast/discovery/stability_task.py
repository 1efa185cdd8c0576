"""A material's stability: as it was given, or by the best structure that a search finds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from hullcast.core.arrays import Floats
from hullcast.core.errors import InputError
from hullcast.core.material import Material
from hullcast.discovery.structures import cell_plan, settled_by_search
from hullcast.io.requests import MaterialRequest, conditions_of
from hullcast.prediction.evaluation import Evaluation
from hullcast.prediction.plans import Plan, unsuitable
from hullcast.prediction.results import Stability
from hullcast.prediction.rows import stability_fields
from hullcast.prediction.tasks import Task, given_energy


class StabilityTask(Task[Stability]):
    result_type = Stability
    takes_runs = True

    def plan(self, material: Material, request: MaterialRequest) -> Plan:
        plan = self._cold_plan(material, request)
        if (conditions := conditions_of(request)) is None:
            return plan
        self.references.gibbs.check_elements(material.composition.numbers)
        if plan.hull_network:
            raise unsuitable(plan.hull_network.card, "knows the hull only at 0 K")
        cells = plan.search and replace(plan.search, conditions=conditions)
        return replace(plan, conditions=conditions, search=cells)

    def answers(
        self, materials: Sequence[Material], plan: Plan, given: Floats | None
    ) -> Iterable[Stability]:
        formulas = list(super().answers(materials, plan, given))
        if plan.search is None:
            return formulas
        return settled_by_search(self.models, self.references, materials, formulas, plan.search)

    def results(self, table: Evaluation) -> Iterable[Stability]:
        return (Stability(**stability_fields(table, row)) for row in range(len(table)))

    def _cold_plan(self, material: Material, request: MaterialRequest) -> Plan:
        if not request.is_searched or given_energy(request) is not None:
            return self._plan_as_given(material, request)
        follows = request.follow_soft_modes is not False
        cells = cell_plan(self.models, material, request.model, follow_soft_modes=follows)
        # A model that is named is for the cells.
        plan = self._plan_as_given(material, MaterialRequest())
        return replace(plan, prefers_dft=cells.prefers_dft or not plan.model, search=cells)

    def _plan_as_given(self, material: Material, request: MaterialRequest) -> Plan:
        try:
            return super().plan(material, request)
        except InputError as error:
            if error.code == "unsupported_element" and self._needs_no_model(material, request):
                return Plan(self.models.composition)
            raise

    def _needs_no_model(self, material: Material, request: MaterialRequest) -> bool:
        if given_energy(request) is not None:
            return self.references.elements.issuperset(material.composition.numbers)
        return material.is_formula_alone and bool(self.references.entry(material.composition))
