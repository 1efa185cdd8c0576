"""Which compounds of a chemical system are worth a closer look."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from hullcast.core.charge import can_be_neutral
from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, check_limit
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import SCREEN_COMPOSITIONS
from hullcast.core.material import Material
from hullcast.core.symmetry import space_group_symbol
from hullcast.discovery.compositions import Candidates
from hullcast.discovery.results import Candidate, LikelySpaceGroup, Screen
from hullcast.discovery.searches import can_search, most_searches, searched
from hullcast.io.requests import ScreenOptions, ScreenRequest
from hullcast.io.systems import read_system, system_name
from hullcast.models.registry import Registry
from hullcast.prediction.hull_distances import HullDistances, HullSources, hull_distances
from hullcast.prediction.rows import stability_fields
from hullcast.thermo.references import References

_DEFAULT_SUBSCRIPT = 8
_CHUNK = 2_500


class Contender(NamedTuple):
    """A candidate that may end in the answer. A search can move it across the limits."""

    candidate: Candidate
    is_listed: bool  # whether it is within the limits on the distance and the chance
    may_search: bool


class Floors(NamedTuple):
    """The least chances that are still of interest, where other systems compete."""

    listed: float = 0.0
    searchable: float = 0.0


class FormulaScreen(NamedTuple):
    """What the formulas alone say."""

    evaluated: int
    matched: int
    contenders: list[Contender]  # best first


def screen_system(models: Registry, references: References, request: ScreenRequest) -> Screen:
    """Rank by the chance of being stable, which weighs each energy by its uncertainty."""
    system = read_system(request.system)
    evaluated, matched, contenders = screen_formulas(models, references, request)
    allowed = most_searches(request.structures)
    # Each round searches the best, and those that fall make room for the next.
    while due := _due(contenders, request.structures)[:allowed]:
        allowed -= len(due)
        for place in due:
            before = contenders[place]
            candidate = searched(models, references, before.candidate)
            contenders[place] = Contender(candidate, is_within_limits(candidate, request), True)
            matched += contenders[place].is_listed - before.is_listed
        contenders.sort(key=_rank)
    return Screen(
        system=system_name(system),
        max_subscript=bounded_candidates(models, system, request).max_subscript,
        evaluated=evaluated,
        matched=matched,
        searched=most_searches(request.structures) - allowed,
        candidates=[c.candidate for c in contenders if c.is_listed][: request.limit],
    )


def screen_formulas(
    models: Registry, references: References, request: ScreenRequest, floors: Floors | None = None
) -> FormulaScreen:
    """Candidates under the `floors` count as matched, but are not returned."""
    system = read_system(request.system)
    models.composition.card.check_elements(system)
    check_filters(references, request)
    searches = most_searches(request.structures) if can_search(models, system) else 0
    # Each search may take one candidate off the list.
    wanted, floors = (request.limit + searches, searches), floors or Floors()
    contenders: list[Contender] = []
    evaluated = matched = 0
    for materials in _chunks(models, references, system, request):
        checkpoint()
        table = formula_distances(models, references, materials)
        distances, chances = table.verdicts.distances, table.verdicts.probabilities.round(6)
        is_wanted = _is_wanted_kind(table, request)
        is_listed = is_wanted & _within_limits(distances, chances, request)
        may_search = is_wanted & ~table.hulls.has_entry & bool(searches)
        evaluated, matched = evaluated + len(materials), matched + int(is_listed.sum())
        order = np.lexsort((distances, -chances))
        kept = [
            order[(is_kind & (chances >= floor))[order]][:count]
            for is_kind, floor, count in zip((is_listed, may_search), floors, wanted, strict=True)
        ]
        contenders += (
            Contender(_candidate(table, row), bool(is_listed[row]), bool(may_search[row]))
            for row in np.union1d(*kept)
        )
        contenders, floors = _pruned(sorted(contenders, key=_rank), wanted, floors)
    return FormulaScreen(evaluated, matched, contenders)


def formula_distances(
    models: Registry, references: References, materials: list[Material]
) -> HullDistances:
    model = models.composition
    return hull_distances(materials, model.estimate(materials), HullSources(references, model))


def bounded_candidates(
    models: Registry, system: tuple[int, ...], request: ScreenOptions
) -> Candidates:
    subscript = request.max_subscript or _DEFAULT_SUBSCRIPT
    candidates = Candidates(system, subscript, request.max_atoms, request.include_subsystems)
    if not request.is_bounded:
        candidates = replace(candidates, known_subscripts=models.types.known_subscripts)
    while request.max_subscript is None and candidates.count() > SCREEN_COMPOSITIONS:
        candidates = replace(candidates, max_subscript=candidates.max_subscript - 1)
    remedy = "Lower max_subscript or max_atoms."
    check_limit(candidates.count(), SCREEN_COMPOSITIONS, "The screen", "compositions", remedy)
    return candidates


def check_filters(references: References, request: ScreenOptions) -> None:
    if request.computed is not None and references.computed is None:
        detail = "`computed` needs the list of computed phases. Run `hullcast references fetch`."
        raise InputError("missing_references", detail)


def is_within_limits(candidate: Candidate, request: ScreenOptions) -> bool:
    distance, chance = np.array([[candidate.hull_distance], [candidate.probability_stable]])
    return bool(_within_limits(distance, chance, request)[0])


def _chunks(
    models: Registry, references: References, system: tuple[int, ...], request: ScreenRequest
) -> Iterator[list[Material]]:
    candidates = bounded_candidates(models, system, request)
    known = [] if request.is_bounded else references.table.phases_in(system)
    others = (
        Composition(phase.composition.numbers, phase.composition.counts)
        for phase in known
        if len(phase.composition.numbers) in candidates.sizes
        and phase.composition not in candidates
    )
    materials = map(Material, chain(candidates, others))
    while chunk := list(islice(materials, _CHUNK)):
        yield chunk


def _rank(contender: Contender) -> tuple[float, float]:
    return -contender.candidate.probability_stable, contender.candidate.hull_distance


def _due(contenders: Sequence[Contender], structures: int) -> list[int]:
    best = [place for place, contender in enumerate(contenders) if contender.may_search]
    return [place for place in best[:structures] if not contenders[place].candidate.searched]


def _pruned(
    ranked: list[Contender], wanted: tuple[int, int], floors: Floors
) -> tuple[list[Contender], Floors]:
    """The best that are listed and the best that may be searched, and the last chance of each."""
    kept, raised = set(), []
    kinds = [c.is_listed for c in ranked], [c.may_search for c in ranked]
    for is_kind, count, floor in zip(kinds, wanted, floors, strict=True):
        places = np.flatnonzero(is_kind)[:count].tolist()
        kept.update(places)
        is_full = 0 < count == len(places)
        raised.append(ranked[places[-1]].candidate.probability_stable if is_full else floor)
    return [ranked[place] for place in sorted(kept)], Floors(*raised)


def _within_limits(
    distances: np.ndarray, chances: np.ndarray, request: ScreenOptions
) -> np.ndarray:
    furthest = np.inf if request.max_hull_distance is None else request.max_hull_distance + 1e-9
    return np.asarray((distances <= furthest) & (chances >= (request.min_probability or 0)))


def _is_wanted_kind(table: HullDistances, request: ScreenOptions) -> np.ndarray:
    compositions = [material.composition for material in table.materials]
    passes = np.ones(len(compositions), dtype=bool)
    if request.in_references is not None:
        passes &= table.hulls.has_entry == request.in_references
    if request.charge_neutral is not None:
        passes &= np.array(list(map(can_be_neutral, compositions))) == request.charge_neutral
    if request.computed is not None and (computed := table.sources.references.computed) is not None:
        # The references are DFT results too, though the list may lack them.
        is_computed = table.hulls.has_entry | [bool(computed.of(c)) for c in compositions]
        passes &= is_computed == request.computed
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
