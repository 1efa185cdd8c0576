"""A formula's predicted structures, and its verdict once they are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hullcast.core.material import Material
from hullcast.core.space_group import space_group_of
from hullcast.core.symmetry import UNKNOWN_SYMMETRY, Symmetry
from hullcast.discovery.judged_cells import judged
from hullcast.discovery.results import Structures
from hullcast.discovery.settling import UPPER_BOUND, answer_after_search, best_of, no_structure
from hullcast.discovery.structure_search import (
    DEEP,
    FULL,
    Search,
    search_at_random,
    search_further,
    search_library,
)
from hullcast.io.formulas.reader import read_formula
from hullcast.io.requests import StructuresRequest
from hullcast.io.symmetry_names import read_symmetry
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import evaluate
from hullcast.prediction.plans import Plan, search_plan
from hullcast.prediction.results import PredictedStructure, Stability
from hullcast.prediction.rows import stability_fields
from hullcast.relaxation.soft_modes import LIGHT_WORK
from hullcast.thermo.references import References

# Where more structures than this are asked for, the search's budget grows in proportion.
_USUAL_LIMIT = 5
# By `effort`, the symmetry-distinct sites in all random cells. A core relaxes about 900 a second.
_RANDOM_ORBITS = {"library": 0, "auto": 3_600, "thorough": 15_000}


def predict_structures(
    models: Registry, references: References, request: StructuresRequest
) -> Structures:
    composition, notices = read_formula(request.formula)
    symmetry = read_symmetry(request.space_group, None, None)
    space_group, material = symmetry.space_group, Material(composition, symmetry)
    plan = cell_plan(models, material, request.model, follow_soft_modes=request.follow_soft_modes)
    growth = max(request.limit / _USUAL_LIMIT, 1)
    budget = FULL._replace(
        sites=round(growth * FULL.sites), fewest_cells=round(growth * FULL.fewest_cells)
    )
    (found,) = search_library(
        models, [composition], budget, wanted=request.limit, space_group=space_group
    )
    orbits, is_thorough = _RANDOM_ORBITS[request.effort], request.effort == "thorough"
    if is_thorough or (orbits and found.seems_to_miss):
        (found,) = search_further(models, [found], DEEP)
    if is_thorough or (orbits and found.seems_to_miss):
        (found,) = search_at_random(models, [found], orbits, space_group)
    (structures,) = _judged_within(symmetry, [found], plan, models, references, request.limit)
    notices.append(UPPER_BOUND if structures else no_structure(found.tried, space_group))

    # The verdict is the formula's, whether or not the search has found its best structure.
    answer: Stability | None = (best := best_of(structures))
    formula = _by_formula(Material(composition), plan, references)
    if formula and space_group and formula.energy_source == "predicted":
        # A search of one space group can show a formula to be stable, but not unstable.
        answer = best if best and best.rank < formula.rank else formula
    elif formula:
        answer = answer_after_search(formula, best, found)
        notices += [w for w in answer.warnings if best and w.code == "no_structure_found"]
    return Structures(
        formula=composition.as_written,
        verdict=answer.verdict if answer else "withheld",
        probability_stable=answer and answer.probability_stable,
        tried=found.tried,
        structures=structures,
        warnings=notices,
    )


def settled_by_search(
    models: Registry,
    references: References,
    materials: Sequence[Material],
    formulas: Sequence[Stability],
    plan: Plan,
) -> list[Stability]:
    """The `formulas`' answers after a search of the known types, each with its best structure."""
    answers = dict(enumerate(formulas))
    for symmetry in dict.fromkeys(material.symmetry for material in materials):
        rows = [row for row, material in enumerate(materials) if material.symmetry == symmetry]
        compositions = [materials[row].composition for row in rows]
        searches = search_library(models, compositions, FULL, space_group=symmetry.space_group)
        cells = _judged_within(symmetry, searches, plan, models, references, 1)
        for row, search, best in zip(rows, searches, map(best_of, cells), strict=True):
            answer = answer_after_search(formulas[row], best, search)
            warnings = [*answer.warnings, UPPER_BOUND] if answer is best else answer.warnings
            answers[row] = answer.recast(Stability, structure=best, warnings=warnings)
    return list(answers.values())


def cell_plan(
    models: Registry, material: Material, model: str | None, *, follow_soft_modes: bool
) -> Plan:
    """The plan for the cells that a search of this material finds."""
    # A distortion would leave the symmetry that was asked for.
    follows = follow_soft_modes and material.symmetry == UNKNOWN_SYMMETRY
    plan = search_plan(models, material.composition, model)
    return replace(plan, soft_mode_work=LIGHT_WORK * follows)


def _judged_within(
    symmetry: Symmetry,
    searches: Sequence[Search],
    plan: Plan,
    models: Registry,
    references: References,
    limit: int,
) -> Iterator[list[PredictedStructure]]:
    """Each search's best structures that have this symmetry, both as found and as judged."""
    if symmetry != UNKNOWN_SYMMETRY:
        searches = [
            s._replace(
                trials=[t for t in s.trials if symmetry.allows(space_group_of(t.crystal) or 1)]
            )
            for s in searches
        ]
    for structures in judged(searches, plan, models, references, limit):
        yield [cell for cell in structures if symmetry.allows(cell.space_group or 1)]


def _by_formula(material: Material, plan: Plan, references: References) -> Stability | None:
    """The formula's own answer. None where neither its model nor the references know it."""
    model = plan.hull_model
    if model.card.supports(material.composition.numbers):
        plan = replace(Plan.of(model), prefers_dft=plan.prefers_dft)
    elif plan.prefers_dft and references.entry(material.composition):
        plan = Plan(model)
    else:
        return None
    return Stability(**stability_fields(evaluate([material], plan, references), 0))
