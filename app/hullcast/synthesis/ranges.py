"""The temperatures at which a target is stable in an atmosphere, and the conditions to try."""

from collections.abc import Callable, Sequence
from functools import cache
from math import hypot
from typing import NamedTuple

import numpy as np

from hullcast.core.conditions import COLDEST, HOTTEST, Conditions
from hullcast.core.interruption import checkpoint
from hullcast.prediction.heating import Heating
from hullcast.prediction.results import Interval
from hullcast.thermo.hull import ON_HULL, STABILITY_THRESHOLD, Phase
from hullcast.thermo.references import References
from hullcast.thermo.stability import usable_leeways

# In K. 800 °C is tried first, and then the rest of this range.
USUAL_TEMPERATURE, _FURNACE = 1073, (573, 1173)
# A chosen temperature keeps this far from the ends of the stable range.
_CLEARANCE = 50
_GRID = range(COLDEST, HOTTEST + 1, 50)


class Height(NamedTuple):
    """How high a target lies at one temperature, in eV/atom."""

    hull_distance: float
    above_others: float  # the hull of the other compositions, and so negative where it is stable
    excess: float  # over the highest energy that would count as stable
    half_width: float

    @property
    def is_ruled_out(self) -> bool:
        return self.excess > self.half_width


class Scan:
    """A target in one atmosphere, at any temperature."""

    def __init__(self, references: References, target: Phase, conditions: Conditions) -> None:
        self._references, self._target, self.conditions = references, target, conditions
        self.at = cache(self._height)

    def least_distance(self) -> float:
        return min(self.at(kelvin).hull_distance for kelvin in _GRID)

    def stable_range(self, near: float) -> Interval | None:
        """Of several, the one that is nearest to this temperature."""

        def holds(kelvin: float) -> bool:
            return self.at(kelvin).excess <= ON_HULL

        stable = filter(holds, sorted([near, *_GRID], key=lambda kelvin: abs(kelvin - near)))
        if (inside := next(stable, None)) is None:
            return None
        colder, hotter = [k for k in _GRID if k < inside][::-1], [k for k in _GRID if k > inside]
        return _end(holds, inside, colder), _end(holds, inside, hotter)

    def end_intervals(self, stable: Interval) -> tuple[Interval, Interval]:
        """The 90% intervals of a range's ends, from the error and the slope just outside them."""

        def around(end: float, outwards: int) -> Interval:
            if end in (COLDEST, HOTTEST):
                return end, end
            near, far = (min(max(end + outwards * step, COLDEST), HOTTEST) for step in (2, 20))
            rise = self.at(far).excess - self.at(near).excess
            doubt = self.at(near).half_width * abs(far - near) / rise if rise > 0 else HOTTEST
            return round(max(end - doubt, COLDEST), 0), round(min(end + doubt, HOTTEST), 0)

        return around(stable[0], -1), around(stable[1], 1)

    def _height(self, kelvin: float) -> Height:
        checkpoint()
        composition, energy, _, half_width, *_ = self._target
        conditions = self.conditions._replace(temperature=kelvin)
        heating = Heating.of([composition], np.array([energy]), self._references, conditions)
        distance = energy - heating.hull_energies[0]
        excess = distance - STABILITY_THRESHOLD - usable_leeways(heating.leeways[0], distance)
        error = hypot(half_width, heating.half_widths[0])
        return Height(distance, distance - heating.depths[0], float(excess), error)


def chosen(scans: Sequence[Scan], temperature: float | None) -> tuple[Scan, float]:
    """The first atmosphere in which the target is stable at that temperature, or in an ordinary
    furnace. Failing that, it is the one in which the target comes nearest to being so."""
    wanted = temperature or USUAL_TEMPERATURE

    def first_within(coldest: float, hottest: float) -> tuple[Scan, float] | None:
        for scan in scans:
            if (
                (stable := scan.stable_range(wanted))
                and stable[0] <= hottest
                and stable[1] >= coldest
            ):
                clearance = min(_CLEARANCE, (stable[1] - stable[0]) // 2)
                return scan, temperature or min(
                    max(wanted, stable[0] + clearance), stable[1] - clearance
                )
        return None

    if found := first_within(*((wanted, wanted) if temperature else _FURNACE)):
        return found
    nearest = min(scans, key=lambda scan: round(scan.at(wanted).excess, 6))
    # The error is often worth hundreds of kelvin, so only a clear miss moves the temperature far.
    found = first_within(COLDEST, HOTTEST) if nearest.at(wanted).is_ruled_out else None
    return found or (nearest, wanted)


def _end(holds: Callable[[float], bool], inside: float, onwards: Sequence[int]) -> float:
    """The last kelvin at which it holds, by bisection once the grid has stepped outside."""
    for outside in onwards:
        if not holds(outside):
            while abs(outside - inside) > 1.5:
                middle = round((inside + outside) / 2)
                inside, outside = (middle, outside) if holds(middle) else (inside, middle)
            break
        inside = outside
    return float(inside)
