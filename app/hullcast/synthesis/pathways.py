"""What precursors turn into on their way to a target.

Powders touch two at a time, and the pair with the most to gain tends to react first (Miura et al.,
arXiv:2009.10896). A route does best where those steps leave much of the driving
force for the target itself (Szymanski et al., Nature Communications 14, 6956, 2023).
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.reactions.kinks import Kink, kinks_between
from hullcast.thermo.hull import ON_HULL, Hull, Phase
from hullcast.thermo.vibrations import gases

# Atoms of each solid, for each atom of the target.
Powder = dict[Composition, float]

_MOST_STEPS = 12
_NEGLIGIBLE = 1e-6


class Pathway(NamedTuple):
    # In eV for each atom of the target. None where a gas that it needs was lost on the way.
    last_step_energy: float | None
    competing: list[Composition]  # those on the way, and then the others by their driving force


class Pathways:
    """On a `hull` that holds the target, even if it had to be moved down to it."""

    def __init__(self, hull: Hull, target: Phase) -> None:
        self._hull, self._target = hull, target
        self._exchanged = {z for gas in hull.reservoirs for z in gas.composition.numbers}
        self._kinks = cache(self._downhill_kinks)
        self._point = cache(lambda composition: hull.at([composition])[0])

    def of(self, precursors: Mapping[Composition, float], reaction_energy: float) -> Pathway:
        powder = _solids(
            (phase, share * atoms)
            for composition, atoms in precursors.items()
            for phase, share in self._point(composition).products
        )
        if self._target.composition in powder:  # one precursor makes it, with the atmosphere
            return Pathway(reaction_energy, [])
        start = {*precursors, *powder, self._target.composition}
        met, passed = list[Composition](), list[Kink]()
        for _ in range(_MOST_STEPS):
            pairs = combinations(sorted(powder, key=lambda c: (c.numbers, c.counts)), 2)
            choices = [(kink, pair) for pair in pairs for kink in self._kinks(*pair)]
            if not choices:
                break
            best, pair = min(choices, key=lambda choice: choice[0].energy)
            passed += (kink for kink, _ in choices)
            if self._target.composition in (made := _solids(best.point.products)):
                break
            met += made
            powder = _reacted(powder, pair, best, made)
        passed.sort(key=lambda kink: kink.energy)
        met += (solid for kink in passed for solid in _solids(kink.point.products))
        return Pathway(self._left_in(powder), [c for c in dict.fromkeys(met) if c not in start])

    def _downhill_kinks(self, first: Composition, second: Composition) -> list[Kink]:
        return [kink for kink in kinks_between(self._hull, first, second) if kink.energy < -ON_HULL]

    def _left_in(self, powder: Powder) -> float | None:
        """The energy from the powder to the target, with the gases that this takes or frees."""
        energy, spare = self._target.energy, Counter[int]()
        for composition, atoms in (*powder.items(), (self._target.composition, -1.0)):
            for z, fraction in zip(composition.numbers, composition.fractions, strict=True):
                spare[z] += atoms * fraction  # type: ignore[assignment]
        energy -= sum(atoms * self._point(solid).energy for solid, atoms in powder.items())
        for z in self._exchanged:
            energy += spare.pop(z, 0.0) * self._point(Composition.of({z: 1})).energy
        if min(spare.values(), default=0.0) < -_NEGLIGIBLE:
            return None
        if freed := {z: n for z, atoms in spare.items() if (n := round(atoms / _NEGLIGIBLE))}:
            energy += sum(freed.values()) * _NEGLIGIBLE * self._point(Composition.of(freed)).energy
        return energy


def _solids(products: Iterable[tuple[Phase, float]]) -> Powder:
    """The gases leave."""
    powder: Powder = {}
    for (composition, *_), atoms in products:
        if composition not in gases():
            powder[composition] = powder.get(composition, 0.0) + atoms
    return powder


def _reacted(powder: Powder, pair: Sequence[Composition], kink: Kink, made: Powder) -> Powder:
    """Until one of the pair is used up."""
    used = {pair[0]: kink.share, pair[1]: 1 - kink.share}
    atoms = min(powder[solid] / share for solid, share in used.items())
    after = {
        solid: powder.get(solid, 0.0) + atoms * (made.get(solid, 0.0) - used.get(solid, 0.0))
        for solid in (*powder, *made)
    }
    return {solid: left for solid, left in after.items() if left > _NEGLIGIBLE / 10}
