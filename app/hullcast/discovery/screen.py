"""Which compounds of a chemical system are worth a closer look."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.core.charge import can_be_neutral
from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError, check_limit
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import SCREEN_COMPOSITIONS
from hullcast.core.material import Material
from hullcast.core.symmetry import space_group_symbol
from hullcast.discovery import ranking
from hullcast.discovery.compositions import Candidates
from hullcast.discovery.joint_hull import with_joint_hull
from hullcast.discovery.ranking import NO_CUTOFFS, ChanceCutoffs, Quotas, Standing
from hullcast.discovery.results import Candidate, LikelySpaceGroup, Screen
from hullcast.discovery.searches import SEARCHES_AT_ONCE, can_search, searched
from hullcast.io.requests import ScreenOptions, ScreenRequest, conditions_of
from hullcast.io.systems import read_system, system_name
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import Evaluation, evaluate
from hullcast.prediction.plans import Plan
from hullcast.prediction.results import WITHHELD, StatedConditions, sortable_chance
from hullcast.prediction.rows import stability_fields
from hullcast.thermo.references import References

_DEFAULT_SUBSCRIPT = 8
_CHUNK = 5_000


class Contender(NamedTuple):
    """A candidate that may yet be listed. A search can move it into or out of the filters."""

    standing: Standing
    candidate: Candidate


class FormulaScreen(NamedTuple):
    """A screen before any structure search."""

    evaluated: int
    matched: int
    contenders: list[Contender]  # best first


def screen_system(models: Registry, references: References, request: ScreenRequest) -> Screen:
    """Rank by the chance of being stable, which weighs each energy by its uncertainty."""
    system = read_system(request.system)
    evaluated, matched, contenders = screen_formulas(models, references, request)
    quotas, searches = Quotas(request.limit, request.structures), 0
    while places := ranking.next_searches(_standings(contenders), quotas):
        searches += len(places)
        for start in range(0, len(places), SEARCHES_AT_ONCE):
            part = places[start : start + SEARCHES_AT_ONCE]
            after = search(models, references, [contenders[p].candidate for p in part], request)
            for place, contender in zip(part, after, strict=True):
                matched += contender.standing.is_listed - contenders[place].standing.is_listed
                contenders[place] = contender
        contenders.sort(key=lambda contender: contender.standing.rank)
    contenders = on_joint_hull(contenders, references, conditions := conditions_of(request))
    best = ranking.listed(_standings(contenders), request.limit)
    return Screen(
        system=system_name(system),
        max_subscript=bounded_candidates(models, system, request).max_subscript,
        evaluated=evaluated,
        matched=matched,
        searched=searches,
        conditions=StatedConditions.of(conditions),
        candidates=[contenders[place].candidate for place in best],
    )


def screen_formulas(
    models: Registry,
    references: References,
    request: ScreenRequest,
    cutoffs: ChanceCutoffs = NO_CUTOFFS,
) -> FormulaScreen:
    """Judges every composition by formula. Those under the `cutoffs` are counted but not kept."""
    system = read_system(request.system)
    plan = formula_plan(models, references, system, conditions_of(request))
    check_filters(references, request)
    quotas = Quotas(request.limit, request.structures * can_search(models, system))
    contenders: list[Contender] = []
    evaluated = matched = 0
    for materials in _chunks(models, references, system, request):
        checkpoint()
        table = evaluate(materials, plan, references)
        distances = table.distances.values
        chances = np.nan_to_num(table.distances.chances, nan=WITHHELD)
        in_references = np.array([_is_in_references(table, row) for row in range(len(table))])
        # The references are DFT results too, though the list may lack them.
        is_new = ~in_references & np.array([not known.computed for known in table.known])
        is_wanted = _is_wanted_kind(table, in_references, is_new, request)
        is_listed = is_wanted & _within_limits(distances, chances, request)
        may_search = is_wanted & is_new & bool(quotas.structures)
        evaluated, matched = evaluated + len(materials), matched + int(is_listed.sum())
        order, columns = np.lexsort((distances, -chances)), (is_listed, is_new, may_search)
        pools = zip(ranking.pools(*columns), cutoffs, quotas.by_pool, strict=True)
        best = (order[(is_in & (chances >= least))[order]][:quota] for is_in, least, quota in pools)
        for row in np.unique(np.concatenate(list(best))).tolist():
            candidate = _candidate(table, row)
            kinds = (bool(column[row]) for column in columns)
            standing = Standing(float(chances[row]), candidate.hull_distance, *kinds)
            contenders.append(Contender(standing, candidate))
        contenders.sort(key=lambda contender: contender.standing.rank)
        places, raised = ranking.kept(_standings(contenders), quotas)
        contenders, cutoffs = [contenders[p] for p in places], tuple(map(max, cutoffs, raised))
    return FormulaScreen(evaluated, matched, contenders)


def search(
    models: Registry,
    references: References,
    candidates: Sequence[Candidate],
    request: ScreenOptions,
) -> Iterator[Contender]:
    for candidate in searched(models, references, candidates, conditions_of(request)):
        chance, distance = sortable_chance(candidate.probability_stable), candidate.hull_distance
        is_listed = bool(_within_limits(np.array(distance), np.array(chance), request))
        yield Contender(Standing(chance, distance, is_listed, True, True, True), candidate)


def on_joint_hull(
    contenders: Sequence[Contender], references: References, conditions: Conditions | None = None
) -> list[Contender]:
    """Gives those that have a structure their joint hull distances."""
    found = [candidate for _, candidate in contenders if candidate.structure]
    joined = iter(with_joint_hull(found, references, conditions=conditions))
    candidates = (next(joined) if c.structure else c for _, c in contenders)
    return [
        Contender(standing._replace(is_outcompeted=candidate.is_outcompeted), candidate)
        for (standing, _), candidate in zip(contenders, candidates, strict=True)
    ]


def formula_plan(
    models: Registry, references: References, system: Sequence[int], conditions: Conditions | None
) -> Plan:
    """Raises `InputError` unless every formula of the system can be answered."""
    models.composition.card.check_elements(system)
    if conditions:
        references.gibbs.check_elements(system)
    return replace(Plan.of(models.composition), conditions=conditions)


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


def _chunks(
    models: Registry, references: References, system: tuple[int, ...], request: ScreenRequest
) -> Iterator[list[Material]]:
    candidates = bounded_candidates(models, system, request)
    known = [] if request.is_bounded else references.hull.phases_in(system)
    others = (
        Composition(phase.composition.numbers, phase.composition.counts)
        for phase in known
        if len(phase.composition.numbers) in candidates.sizes
        and phase.composition not in candidates
    )
    materials = map(Material, chain(candidates, others))
    while chunk := list(islice(materials, _CHUNK)):
        yield chunk


def _standings(contenders: Sequence[Contender]) -> list[Standing]:
    return [standing for standing, _ in contenders]


def _within_limits(distances: Floats, chances: Floats, request: ScreenOptions) -> Mask:
    furthest = np.inf if request.max_hull_distance is None else request.max_hull_distance + 1e-9
    return np.asarray((distances <= furthest) & (chances >= (request.min_probability or WITHHELD)))


def _is_in_references(table: Evaluation, row: int) -> bool:
    return bool(table.known[row].entry) or table.references.leaves_out(
        table.materials[row].composition
    )


def _is_wanted_kind(
    table: Evaluation, in_references: Mask, is_new: Mask, request: ScreenOptions
) -> Mask:
    passes = np.ones(len(table), dtype=bool)
    if request.in_references is not None:
        passes &= in_references == request.in_references
    if request.charge_neutral is not None:
        is_neutral = [can_be_neutral(material.composition) for material in table.materials]
        passes &= np.array(is_neutral) == request.charge_neutral
    if request.computed is not None:
        passes &= is_new != request.computed
    return passes


def _candidate(table: Evaluation, row: int) -> Candidate:
    assert table.estimates
    assert table.estimates.likely_groups
    *columns, counts = table.estimates.likely_groups
    likely = zip(*(column[row, : counts[row]].tolist() for column in columns), strict=True)
    return Candidate(
        **stability_fields(table, row),
        in_references=_is_in_references(table, row),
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
