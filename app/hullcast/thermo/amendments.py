"""Brings the public table's hull into line with the newer list of computed phases.

The table has energies and the list has only distances to a hull, so each amendment is placed from
the table's hull. Energies are in eV/atom.
"""

from collections.abc import Iterator, Sequence

from hullcast.core.composition import Composition
from hullcast.core.material import Material
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP
from hullcast.models.networks import CompositionNetwork
from hullcast.thermo import public_phases
from hullcast.thermo.computed_phases import ComputedPhases
from hullcast.thermo.hull import ON_HULL, Hull, HullPoint, Phase
from hullcast.thermo.stability import is_gap

# How far below the table's hull a missing stable phase is put, at most. A model finds their
# median within 0.002 of that hull, and can't tell one's depth from another's.
_DEEPEST = 0.004
# A phase that estimates would push off the hull keeps this margin, or this share of what it had.
_KEPT_MARGIN, _KEPT_SHARE = 0.001, 0.2
_MOST_ROUNDS = 50


def amendments(
    table: Sequence[Phase], computed: ComputedPhases, model: CompositionNetwork
) -> list[Phase]:
    """Phases that the table lacks, and new energies for those that the list puts above the hull."""
    suspects = [phase for phase in table if public_phases.is_suspect(phase)]
    sound = [phase for phase in table if not public_phases.is_suspect(phase)]
    listed, elements = computed.stable(), {z for phase in sound for z in phase.composition.numbers}
    doubted = {c for c, *_ in sound if len(c.numbers) > 1}.difference(listed)
    above = {c: distance for c in doubted if (distance := computed.lowest_distance(c))}

    added = list(_displaced(sound, suspects, computed))
    for place in (_predicted, _just_below):
        hull = Hull([*sound, *added])
        missing = [c for c in listed if c not in hull and elements.issuperset(c.numbers)]
        staying = [phase for phase in (*sound, *added) if phase.composition not in above]
        added += _made_room(list(place(missing, hull, computed, model)), staying, hull)

    fallen = [phase.composition for phase in sound if phase.composition in above]
    points = Hull(p for p in (*sound, *added) if p.composition not in above).at(fallen)
    pairs = zip(fallen, points, strict=True)
    return [*added, *(Phase(c, point.energy + above[c], "computed") for c, point in pairs)]


def _displaced(
    sound: Sequence[Phase], suspects: Sequence[Phase], computed: ComputedPhases
) -> Iterator[Phase]:
    """The phases that only a suspect row keeps off the hull, such as LaMnO3.

    Their distances count from a hull that holds that row, so with it their DFT energies come back.
    """
    hull = Hull(sound)
    nearby = (c for suspect in suspects for c in computed.containing(suspect.composition.numbers))
    distances = {c: d for c in nearby if c not in hull and (d := computed.lowest_distance(c))}
    points = Hull([*sound, *suspects]).at(list(distances))
    rebuilt = [
        Phase(composition, point.energy + distance, "computed")
        for (composition, distance), point in zip(distances.items(), points, strict=True)
    ]
    return _stable(rebuilt, Hull([*sound, *rebuilt]))


def _predicted(
    missing: Sequence[Composition], hull: Hull, computed: ComputedPhases, model: CompositionNetwork
) -> Iterator[Phase]:
    """Predicts the stable phases that are missing where a faulty row was left out of the table."""
    holes = [{*faulty.numbers} for faulty in public_phases.LEFT_OUT]
    materials = [
        Material(c, SYMMETRY_OF_SPACE_GROUP[computed.of(c)[0].space_group])
        for c in missing
        if any(hole.issubset(c.numbers) for hole in holes) and model.card.supports(c.numbers)
    ]
    if not materials:
        return
    estimates = model.estimate(materials)
    rows = zip(
        materials, estimates.energies.tolist(), estimates.half_widths().tolist(), strict=True
    )
    phases = [Phase(m.composition, energy, "estimated", width) for m, energy, width in rows]
    points = hull.at([phase.composition for phase in phases])
    below = [p for p, at in zip(phases, points, strict=True) if p.formation_energy < at.energy]
    yield from _stable(below, hull.extended(Hull(below), (c.numbers for c, *_ in below)))


def _just_below(
    missing: Sequence[Composition], hull: Hull, _: ComputedPhases, model: CompositionNetwork
) -> Iterator[Phase]:
    """Puts each missing stable phase just below the hull, unless the table has a wide gap there."""
    # The list calls a suspect row stable only by that row's own energy.
    missing = [composition for composition in missing if composition not in public_phases.SUSPECTS]
    if not missing:
        return
    learned = model.hull_energies(list(map(Material, missing)))
    for composition, point, expected in zip(missing, hull.at(missing), learned, strict=True):
        if not is_gap(point.energy, expected, unchecked=False):
            # This is concave within a facet, so that phases which share one don't hide each other.
            depth = _DEEPEST * (1 - sum(share**2 for _, share in point.products))
            yield Phase(composition, point.energy - depth, "estimated")


def _made_room(estimates: Sequence[Phase], staying: Sequence[Phase], base: Hull) -> list[Phase]:
    """Raises estimates towards the `base` until they push no other phase off the hull."""
    placed = {phase.composition: phase for phase in estimates}
    ceilings = {c: at.energy for c, at in zip(placed, base.at(list(placed)), strict=True)}
    fixed, rivals = Hull(staying), Hull(estimates)
    doubted = [p for p in (*staying, *estimates) if rivals.has_compounds_in(p.composition.numbers)]
    for _ in range(_MOST_ROUNDS):
        compositions = [phase.composition for phase in doubted]
        hull = fixed.extended(Hull(placed.values()), (c.numbers for c in compositions))
        fallen, shares = [], dict[Composition, float]()
        for phase, point in zip(doubted, hull.at(compositions, hide_own=True), strict=True):
            if limits := _depth_limits(phase, point, ceilings):
                fallen.append(phase)
                shares |= {rival: min(shares.get(rival, 1.0), k) for rival, k in limits.items()}
        if not fallen:
            break
        for composition, kept in shares.items():
            phase, ceiling = placed[composition], ceilings[composition]
            energy = ceiling - kept * (ceiling - phase.formation_energy)
            placed[composition] = phase._replace(formation_energy=energy)
        # Raising a phase can push off none but itself.
        again = {phase.composition: phase for phase in fallen} | {c: placed[c] for c in shares}
        doubted = list(again.values())
    return list(placed.values())


def _depth_limits(
    phase: Phase, others: HullPoint, ceilings: dict[Composition, float]
) -> dict[Composition, float]:
    """The estimates that push a phase off the hull, each with the share of its depth to keep."""

    def depth_of(one: Phase) -> float:
        return ceilings.get(one.composition, one.formation_energy) - one.formation_energy

    # If shallower ones gave way too, neighbours would raise each other without end.
    deeper = {rival: share for rival, share in others.products if depth_of(rival) > depth_of(phase)}
    depth = sum(share * depth_of(rival) for rival, share in deeper.items())
    margin = others.energy - phase.formation_energy
    wanted = min(_KEPT_SHARE * (margin + depth), _KEPT_MARGIN)
    # One that is off the hull without them has nothing to keep.
    if wanted <= 0 or margin > wanted / 4:
        return {}
    return {rival.composition: (margin + depth - wanted) / depth for rival in deeper}


def _stable(phases: Sequence[Phase], hull: Hull) -> Iterator[Phase]:
    points = hull.at([phase.composition for phase in phases])
    pairs = zip(phases, points, strict=True)
    return (phase for phase, point in pairs if phase.formation_energy <= point.energy + ON_HULL)
