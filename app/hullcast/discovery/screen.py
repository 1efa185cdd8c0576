"""Which compounds of a chemical system are worth a closer look."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from hullcast.core.charge import can_be_neutral
from hullcast.core.errors import check_limit
from hullcast.core.limits import SCREEN_COMPOSITIONS
from hullcast.core.material import Material
from hullcast.core.symmetry import space_group_symbol
from hullcast.discovery.compositions import Candidates
from hullcast.discovery.results import Candidate, LikelySpaceGroup, Screen
from hullcast.io.requests import ScreenOptions, ScreenRequest
from hullcast.io.systems import read_system, system_name
from hullcast.models.registry import Registry
from hullcast.prediction.hull_distances import HullDistances, HullSources, hull_distances
from hullcast.prediction.rows import stability_fields
from hullcast.thermo.references import References

_DEFAULT_SUBSCRIPT = 8
_CHUNK = 2_500


def screen_system(
    models: Registry,
    references: References,
    request: ScreenRequest,
    *,
    least_probability: float = 0.0,
    between_chunks: Callable[[], None] = lambda: None,
) -> Screen:
    """Rank by the chance of being stable, which weighs each energy by its uncertainty.

    Candidates under `least_probability` count as matched, but are not returned.
    """
    system = read_system(request.system)
    models.composition.card.check_elements(system)
    candidates = bounded_candidates(system, request)
    best: list[Candidate] = []
    matched = 0
    for number, materials in enumerate(_chunks(candidates)):
        if number:
            between_chunks()
        table = formula_distances(models, references, materials)
        distances, probabilities = table.verdicts.distances, table.verdicts.probabilities
        rows = np.flatnonzero(_passes(table, request))
        matched += len(rows)
        floor = best[-1].probability_stable if len(best) == request.limit else least_probability
        rows = rows[probabilities[rows] >= floor - 1e-6]
        rows = rows[np.lexsort((distances[rows], -probabilities[rows].round(6)))]
        best += [_candidate(table, row) for row in rows[: request.limit]]
        best = sorted(best, key=lambda c: (-c.probability_stable, c.hull_distance))[: request.limit]
    return Screen(
        system=system_name(system),
        max_subscript=candidates.max_subscript,
        evaluated=candidates.count(),
        matched=matched,
        candidates=best,
    )


def formula_distances(
    models: Registry, references: References, materials: list[Material]
) -> HullDistances:
    model = models.composition
    return hull_distances(materials, model.estimate(materials), HullSources(references, model))


def bounded_candidates(system: tuple[int, ...], request: ScreenOptions) -> Candidates:
    subscript = request.max_subscript or _DEFAULT_SUBSCRIPT
    candidates = Candidates(system, subscript, request.max_atoms, request.include_subsystems)
    while request.max_subscript is None and candidates.count() > SCREEN_COMPOSITIONS:
        candidates = replace(candidates, max_subscript=candidates.max_subscript - 1)
    remedy = "Lower max_subscript or max_atoms."
    check_limit(candidates.count(), SCREEN_COMPOSITIONS, "The screen", "compositions", remedy)
    return candidates


def _chunks(candidates: Candidates) -> Iterator[list[Material]]:
    materials = map(Material, candidates)
    while chunk := list(islice(materials, _CHUNK)):
        yield chunk


def _passes(table: HullDistances, request: ScreenRequest) -> np.ndarray:
    materials = table.materials
    passes = np.ones(len(materials), dtype=bool)
    if request.max_hull_distance is not None:
        passes &= table.verdicts.distances <= request.max_hull_distance + 1e-9
    if request.min_probability is not None:
        passes &= table.verdicts.probabilities >= request.min_probability
    if request.in_references is not None:
        passes &= table.hulls.has_entry == request.in_references
    if request.charge_neutral is not None:
        passes &= (
            np.array([can_be_neutral(m.composition) for m in materials]) == request.charge_neutral
        )
    return passes


def _candidate(table: HullDistances, row: int) -> Candidate:
    assert table.estimates
    assert table.estimates.likely_groups
    *columns, counts = table.estimates.likely_groups
    likely = zip(*(column[row, : counts[row]].tolist() for column in columns), strict=True)
    return Candidate(
        **stability_fields(table, row),
        in_references=table.hulls.has_entry[row],
        charge_neutral=can_be_neutral(table.materials[row].composition),
        space_groups=[
            LikelySpaceGroup(
                number=number,
                symbol=space_group_symbol(number),
                probability=round(probability, 6),
                formation_energy_per_atom=round(energy, 6),
            )
            for number, probability, energy in likely
        ],
    )
