"""A formula's predicted structures, each judged as it would be if it were sent back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, tee

import numpy as np

from hullcast.core.errors import Notice
from hullcast.core.material import Crystal, Material
from hullcast.core.notation import in_writing_order
from hullcast.core.space_group import (
    LOOSE_SYMPREC,
    primitive_cell,
    reduced_cell,
    space_group_of,
    symmetrized,
)
from hullcast.discovery.race import Trial
from hullcast.discovery.results import PredictedStructure, Structures
from hullcast.discovery.structure_search import (
    DEEP,
    FULL,
    Found,
    search_at_random,
    search_further,
    search_library,
    standing,
)
from hullcast.io.formulas.reader import read_formula
from hullcast.io.requests import StructuresRequest
from hullcast.io.structures.writers import write_poscar, write_symmetric_cif
from hullcast.io.symmetry_names import read_symmetry
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import Evaluation, evaluate
from hullcast.prediction.plans import Plan, search_plan
from hullcast.prediction.results import Stability
from hullcast.prediction.rows import stability_fields
from hullcast.relaxation.soft_modes import LIGHT_WORK
from hullcast.structures.matching import are_new
from hullcast.structures.naming import type_name
from hullcast.thermo.references import References
from hullcast.thermo.stability import after_failed_search, is_within_threshold, verdict_of

# With more than the usual five to find, the library's budget grows in proportion.
_USUAL_LIMIT = 5
# In random cells. A core relaxes about 900 a second.
_RANDOM_ORBITS = {"library": 0, "auto": 3_600, "thorough": 15_000}
# A smaller chance of a miss is not worth setting the cell aside for.
_NEGLIGIBLE_CHANCE = 0.01
# A cell that repeats to within so many Å gives way to the smaller one, if that lies no more than so
# many eV/atom higher.
_REPEAT_SYMPREC, _TIE = 0.3, 0.003
_UPPER_BOUND = Notice(
    code="known_types_only",
    message="A search can miss a better structure, above all one of an unknown type, so the "
    "lowest energy here is an upper bound.",
)


def predict_structures(
    models: Registry, references: References, request: StructuresRequest
) -> Structures:
    composition, notices = read_formula(request.formula)
    space_group = read_symmetry(request.space_group, None, None).space_group
    plan = search_plan(models, composition, request.model)
    growth = max(request.limit / _USUAL_LIMIT, 1)
    budget = FULL._replace(
        sites=round(growth * FULL.sites), fewest_cells=round(growth * FULL.fewest_cells)
    )
    (found,) = search_library(
        models, [composition], budget, wanted=request.limit, space_group=space_group
    )
    (hull,) = plan.hull_model.hull_energies([Material(composition)])
    orbits, is_thorough = _RANDOM_ORBITS[request.effort], request.effort == "thorough"
    if is_thorough or (orbits and found.seems_to_miss(hull)):
        (found,) = search_further(models, [found], DEEP)
    if is_thorough or (orbits and found.seems_to_miss(hull)):
        (found,) = search_at_random(models, [found], orbits, space_group)

    # A distortion would leave the space group that was asked for.
    follows = request.follow_soft_modes and not space_group
    trials = [
        t for t in found.trials if not space_group or space_group_of(t.crystal) == space_group
    ]
    (structures,) = judged(
        [found._replace(trials=trials)],
        replace(plan, soft_mode_work=LIGHT_WORK * follows),
        models,
        references,
        request.limit,
    )
    structures = [s for s in structures if space_group in (None, s.space_group)]
    notices.append(_UPPER_BOUND if structures else no_structure(found.tried, space_group))

    # The verdict is the formula's, whether or not the search has found its best structure.
    answer: Stability | None = min(structures, key=lambda s: s.rank, default=None)
    if plan.hull_model.card.supports(composition.numbers) and not space_group:
        by_formula = replace(Plan.of(plan.hull_model), prefers_dft=plan.prefers_dft)
        formula = Stability(
            **stability_fields(evaluate([Material(composition)], by_formula, references), 0)
        )
        if formula.energy_source != "predicted":
            answer = formula
        elif missed := as_missed(formula, answer, found):
            answer = missed
            notices += missed.warnings[-1:] * bool(structures)
    return Structures(
        formula=composition.as_written,
        verdict=answer.verdict if answer else "withheld",
        probability_stable=answer and answer.probability_stable,
        tried=found.tried,
        structures=structures,
        warnings=notices,
    )


def judged(
    searches: Sequence[Found], plan: Plan, models: Registry, references: References, limit: int
) -> list[list[PredictedStructure]]:
    """For each search, its best distinct structures, in their true cells."""
    waiting = [_distinct_cells(search.trials) for search in searches]
    batches = [list(islice(cells, limit)) for cells in waiting]
    found: list[list[_Judged]] = [[] for _ in searches]
    wholes: list[list[_Judged]] = [[] for _ in searches]
    # A cell may end as another one, or as nearly a multiple of a smaller one. So a second round
    # tries those smaller cells, and as many more as are lacking.
    for is_last in (False, True):
        ends = _evaluated([trial for batch in batches for trial in batch], plan, references)
        for place in (place for place, batch in enumerate(batches) if batch):
            fresh = list(islice(ends, len(batches[place])))
            pairs = zip(wholes[place], fresh, strict=False)
            spare = [w for w, part in pairs if part and part.trial.energy < w.trial.energy + _TIE]
            own = [end for end in (*found[place], *fresh) if end and end not in spare]
            own.sort(key=lambda end: standing(end.trial))
            found[place] = list(compress(own, are_new(end.trial.crystal for end in own)))
            if not is_last:
                parts = {end: part for end in found[place] if (part := _smaller(end.trial))}
                lacking = limit - len(found[place])
                wholes[place] = list(parts)
                batches[place] = [*parts.values(), *islice(waiting[place], lacking + bool(lacking))]
    return [
        [_structure(end, search, models) for end in own[:limit]]
        for search, own in zip(searches, found, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class _Judged:
    trial: Trial
    table: Evaluation
    row: int


def _evaluated(
    trials: Sequence[Trial], plan: Plan, references: References
) -> Iterator[_Judged | None]:
    """None for one that reaches no minimum."""
    if not trials:
        return
    table = evaluate([Material.of(trial.crystal) for trial in trials], plan, references)
    assert table.estimates
    assert table.estimates.relaxed
    for row, (trial, end) in enumerate(zip(trials, table.estimates.relaxed, strict=True)):
        moved = trial._replace(crystal=end.crystal, energy=float(table.estimates.energies[row]))
        yield _Judged(moved, table, row) if end.converged else None


def _smaller(trial: Trial) -> Trial | None:
    cell = _true_cell(trial.crystal, _REPEAT_SYMPREC)
    return trial._replace(crystal=cell) if len(cell.numbers) < len(trial.crystal.numbers) else None


def as_missed(formula: Stability, best: Stability | None, search: Found) -> Stability | None:
    """The formula's own answer with a lower chance, where the search seems to have missed.

    It has where it found nothing, or only an unstable cell above the formula's whole interval.
    """
    assert formula.formation_energy_interval
    notice = no_structure(search.tried)
    if best:
        assert best.hull_distance_interval
        is_high = best.formation_energy_per_atom > formula.formation_energy_interval[1]
        if not is_high or is_within_threshold(best.hull_distance_interval[0]):
            return None
        message = (
            f"The best cell that was found lies {best.hull_distance:.2f} eV/atom above the hull, "
            "far higher than the formula suggests. The chance is for a structure that was missed."
        )
        notice = Notice(code="no_structure_found", message=message)
    chance = formula.probability_stable
    if chance is not None:
        chance = round(after_failed_search(chance, sum(search.composition.counts)), 6)
    if best and (chance or 0.0) <= max(best.probability_stable or 0.0, _NEGLIGIBLE_CHANCE):
        return None
    verdict = verdict_of(formula.hull_distance, chance, is_exact=False)
    warnings = [w for w in formula.warnings if w.code != "chance_disagrees"] + [notice]
    update = {"probability_stable": chance, "verdict": verdict, "warnings": warnings}
    return formula.model_copy(update=update)


def no_structure(tried: int, space_group: int | None = None) -> Notice:
    where = f" in space group {space_group}" if space_group else ""
    cause = (
        f"None of the {tried} cells that were tried relaxed to a crystal{where}"
        if tried
        else f"No cell could be built for this stoichiometry{where}"
    )
    message = f"{cause}. A structure of an unknown type may still exist."
    return Notice(code="no_structure_found", message=message)


def _distinct_cells(trials: Sequence[Trial]) -> Iterator[Trial]:
    cells, copies = tee(trial._replace(crystal=_true_cell(trial.crystal)) for trial in trials)
    return compress(cells, are_new(trial.crystal for trial in copies))


def _true_cell(crystal: Crystal, symprec: float = LOOSE_SYMPREC) -> Crystal:
    """The primitive one, with all the symmetry that it nearly has, and the elements in order."""
    cell = reduced_cell(primitive_cell(crystal, symprec))
    places = {z: place for place, z in enumerate(in_writing_order(cell.composition.numbers))}
    order = np.argsort([places[z] for z in cell.numbers.tolist()], stable=True)
    return symmetrized(Crystal(cell.lattice, cell.numbers[order], cell.frac_coords[order]))


def _structure(end: _Judged, search: Found, models: Registry) -> PredictedStructure:
    trial, table = end.trial, end.table
    cell, group = trial.crystal, table.space_groups[end.row] or 1
    return PredictedStructure(
        **stability_fields(table, end.row)
        | {"formula": search.composition.as_written, "space_group": group},
        cif=write_symmetric_cif(cell),
        poscar=write_poscar(cell),
        structure_type=type_name(cell, group, models.types.library, search.ranked, trial.kind),
    )
