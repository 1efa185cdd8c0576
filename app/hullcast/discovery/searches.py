"""What a structure search does to a screen's candidates."""

from collections.abc import Sequence
from dataclasses import replace

from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError
from hullcast.discovery.judged_cells import judged
from hullcast.discovery.results import Candidate
from hullcast.discovery.settling import answer_after_search, best_of
from hullcast.discovery.structure_search import QUICK, search_at_random, search_library
from hullcast.io.formulas.reader import read_formula
from hullcast.models.registry import Registry
from hullcast.prediction.plans import search_plan
from hullcast.prediction.results import Stability, sortable_chance
from hullcast.thermo.references import References
from hullcast.thermo.stability import CHANCE_GRADES

# How many formulas have their trial cells relaxed together.
SEARCHES_AT_ONCE = 50
# The budget for one formula's random cells, in symmetry-distinct sites.
_RANDOM_ORBITS = 500


def can_search(models: Registry, system: Sequence[int]) -> bool:
    """Whether a search's models know these elements. A user's own `composition` may know more."""
    try:
        return bool(search_plan(models, Composition.of(dict.fromkeys(system, 1)), None))
    except InputError:
        return False


def searched(
    models: Registry,
    references: References,
    candidates: Sequence[Candidate],
    conditions: Conditions | None,
) -> list[Candidate]:
    """Each candidate with its answer after a structure search."""
    compositions = [read_formula(candidate.formula)[0] for candidate in candidates]
    plan = replace(search_plan(models, compositions[0], None), conditions=conditions)
    searches = search_library(models, compositions, QUICK)
    # Random cells are slow, and pay only where the formula itself is promising.
    missed = [
        place
        for place, candidate in enumerate(candidates)
        if sortable_chance(candidate.probability_stable) >= CHANCE_GRADES[0]
        and searches[place].seems_to_miss
    ]
    if missed:
        again = search_at_random(models, [searches[place] for place in missed], _RANDOM_ORBITS)
        for place, search in zip(missed, again, strict=True):
            searches[place] = search

    answers = []
    for candidate, search, structures in zip(
        candidates, searches, judged(searches, plan, models, references, 1), strict=True
    ):
        answer = answer_after_search(candidate, best := best_of(structures), search)
        cell = best if answer is best else None
        found = {"searched": True, "structure": cell, "ordering": cell and cell.ordering}
        answers.append(candidate.model_copy(update=dict(answer.recast(Stability)) | found))
    return answers
