"""What a binary or ternary phase diagram shows. Energies are in eV/atom."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from pydantic import Field

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError, Notice, check_limit
from hullcast.core.material import Material
from hullcast.core.notation import in_writing_order
from hullcast.discovery.screen import bounded_candidates, formula_plan
from hullcast.io.requests import ScreenRequest, conditions_of
from hullcast.io.systems import read_system, system_name
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import evaluate
from hullcast.prediction.notices import hull_notices
from hullcast.prediction.results import Result, StatedConditions, conditions_field, unless_null
from hullcast.thermo.hull import ON_HULL, Hull, Phase
from hullcast.thermo.references import References

_MOST_CANDIDATES = 10_000


class Point(Result):
    formula: str
    fractions: list[float] = Field(description="Atomic fractions, in the order of `elements`")
    formation_energy_per_atom: float = Field(description="In eV/atom")
    gibbs_energy_per_atom: float | None = unless_null("In eV/atom, at a temperature")
    hull_distance: float = Field(description="In eV/atom above the hull, and negative below it")


class KnownPhase(Point):
    is_stable: bool = Field(description="Whether it lies on the hull")
    estimated: bool = Field(description="Whether its energy is an estimate, not DFT's")


class Diagram(Result):
    system: str
    elements: list[str]
    phases: list[KnownPhase] = Field(description="The elements, and the known compounds")
    tie_lines: list[tuple[int, int]] = Field(description="Each joins two indices in `phases`")
    candidates: list[Point] = Field(description="Compositions, with energies from formula alone")
    conditions: StatedConditions | None = conditions_field()
    outside: list[str] | None = unless_null(
        "In an atmosphere: the solids that form with its other elements, such as carbonates"
    )
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return self.system


def diagram_of(models: Registry, references: References, request: ScreenRequest) -> Diagram:
    """With every candidate within the request's bounds, whatever its filters."""
    system = read_system(request.system)
    if len(system) > 3:
        raise InputError("invalid_system", "A phase diagram can be drawn for 2 or 3 elements.")
    plan = formula_plan(models, references, system, conditions_of(request))
    # The known types' stoichiometries would bury the picture in dots.
    grid = request.model_copy(update={"max_subscript": request.max_subscript or 8})
    candidates = bounded_candidates(models, system, grid)
    count = candidates.count()
    check_limit(count, _MOST_CANDIDATES, "The diagram", "candidates", "Lower max_subscript.")
    if not count:
        raise InputError("invalid_request", "No composition has so few atoms. Raise max_atoms.")
    compositions = list(candidates)
    table = evaluate(list(map(Material, compositions)), plan, references)
    elements = [SYMBOLS[z] for z in in_writing_order(system)]

    def point(phase: Phase, distance: float) -> Point:
        shares = phase.composition.fractions_by_symbol
        return Point(
            formula=phase.composition.as_written,
            fractions=[shares.get(symbol, 0.0) for symbol in elements],
            formation_energy_per_atom=phase.formation_energy,
            gibbs_energy_per_atom=phase.gibbs_energy,
            hull_distance=round(distance, 9) + 0.0,
        )

    hull = references.hull_at(plan.conditions)
    known = hull.phases_in(system)
    points = hull.at([phase.composition for phase in known])
    phases = []
    for phase, at in zip(known, points, strict=True):
        distance = phase.energy - at.energy
        where = point(phase, distance)
        is_stable = distance <= ON_HULL
        phases.append(where.recast(KnownPhase, is_stable=is_stable, estimated=phase.is_estimated))
    stable = [phase for phase, shown in zip(known, phases, strict=True) if shown.is_stable]
    has_hull = bool(references.versions) and not table.hulls.has_gap.all()
    pairs = tie_lines(hull, stable) if has_hull else []
    notices = {n.code: n for row in range(count) for n in hull_notices(table, row)}
    notices.pop("estimated_phase", None)  # each such phase is marked
    guesses = list(map(Phase, compositions, table.energies.values.tolist()))
    formed = (
        phase.composition
        for at in points
        for phase, _ in at.products
        if phase not in hull.reservoirs
    )
    outside = [c.as_written for c in dict.fromkeys(formed) if not {*c.numbers} <= {*system}]
    return Diagram(
        system=system_name(system),
        elements=elements,
        phases=phases,
        tie_lines=[(known.index(first), known.index(second)) for first, second in pairs],
        candidates=list(
            map(point, references.heated(guesses, plan.conditions), table.distances.values.tolist())
        ),
        conditions=StatedConditions.of(plan.conditions),
        outside=outside or None,
        warnings=list(notices.values()),
    )


def tie_lines(hull: Hull, stable: Sequence[Phase]) -> list[tuple[Phase, Phase]]:
    """Pairs of phases whose mixture lies on the hull."""
    pairs = list(combinations(stable, 2))
    points = hull.at([_mixture(a.composition, b.composition) for a, b in pairs])
    return [
        pair
        for pair, point in zip(pairs, points, strict=True)
        if {phase for phase, _ in point.products} == set(pair)
    ]


def _mixture(first: Composition, second: Composition) -> Composition:
    a, b = (Counter(dict(zip(c.numbers, c.counts, strict=True))) for c in (first, second))
    return Composition.of(a + b)
