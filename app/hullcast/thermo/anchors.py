"""Ties DFT's energies to simple compounds whose Gibbs energies were measured, the anchors.

Any other compound takes the corrections of the anchors that DFT would split it into. So DFT's
energy for making it from those is kept, and its reactions with gases come out as theirs do.
Every table has a column for each of the `TEMPERATURES`, and is in eV/atom.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition, element_lists
from hullcast.core.conditions import BOLTZMANN
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.thermo.hull import Hull, Phase
from hullcast.thermo.measured import TEMPERATURES, MeasuredRow
from hullcast.thermo.vibrations import gases, summed, thermal_energies

NON_METALS = {ATOMIC_NUMBERS[s] for s in ("H", "C", "N", "O", "P", "S", "Se", "F", "Cl", "Br", "I")}
# In K. A line is fitted no higher, so that the compounds made of an anchor don't melt with it.
_HOTTEST_FITTED = 900
# A row that bends by more than this in one step has gone on to the compound's vapour.
_JUMP = 0.05
# A row is of a gas where its entropy is over a solid's by this many k an atom and a molecule.
_GAS_ENTROPY_PER_ATOM, _GAS_ENTROPY = 1.3, 9.5
_RIDGE = 0.03
# An anchor that its elements' corrections miss by more has a wrong row.
_WRONG_ROW = 0.6


class Solid(NamedTuple):
    """A measured solid that DFT has computed too."""

    phase: Phase
    gibbs_energies: Floats  # NaN where there is no measurement
    # What the measurements add to DFT's energy and Bartel's, as a line in the temperature.
    correction: Floats
    # What they add beyond that line, as by melting. It is held where the measurements end.
    departure: Floats

    @property
    def is_simple(self) -> bool:
        numbers = self.phase.composition.numbers
        return len(numbers) == 2 or len(set(numbers) - NON_METALS) <= 1


def measured_solids(
    table: Sequence[MeasuredRow], dft: Mapping[Composition, Phase]
) -> Iterator[Solid]:
    rows = [row for row in table if row[0] in dft and row[0] not in gases()]
    thermal = thermal_energies(*element_lists([row[0] for row in rows])) if rows else ()
    for (composition, atoms, measured), heat in zip(rows, thermal, strict=True):
        misfits = measured - dft[composition].formation_energy - heat
        has_jumped = np.logical_or.accumulate(np.abs(np.diff(misfits, 2)) > _JUMP)
        is_solid = np.isfinite(misfits) & ~np.concatenate([[False, False], has_jumped])
        if (is_fitted := is_solid & (TEMPERATURES <= _HOTTEST_FITTED)).sum() < 2:
            continue
        slope, start = np.polyfit(TEMPERATURES[is_fitted], misfits[is_fitted], 1)
        if -slope / BOLTZMANN < max(_GAS_ENTROPY_PER_ATOM, _GAS_ENTROPY / atoms):
            energies, line = np.where(is_solid, measured, np.nan), start + slope * TEMPERATURES
            beyond = np.interp(TEMPERATURES, TEMPERATURES[is_solid], (misfits - line)[is_solid])
            yield Solid(dft[composition], energies, line, beyond)


class Anchors:
    def __init__(self, solids: Sequence[Solid]) -> None:
        simple = [solid for solid in solids if solid.is_simple]
        _, left = _by_element(simple)
        is_sound = np.abs(left[:, TEMPERATURES <= _HOTTEST_FITTED]).max(axis=1) < _WRONG_ROW
        self.solids = list(compress(simple, is_sound))
        self._by_element, left = _by_element(self.solids)
        self._left = dict(zip((s.phase.composition for s in self.solids), left, strict=True))
        self._departures = {solid.phase.composition: solid.departure for solid in self.solids}
        self._as_metal = _of_pure_elements() - self._by_element
        self._hull = Hull(solid.phase for solid in self.solids)

    def __contains__(self, composition: Composition) -> bool:
        return composition in self._left

    def corrections(self, compositions: Sequence[Composition]) -> tuple[Floats, Floats]:
        """Also gives the share of each one's atoms that no anchor holds, but a pure element.

        That share is high for an oxidation state that has no anchor.
        """
        corrections = summed(self._by_element, *element_lists(compositions))
        unanchored = np.zeros(len(compositions))
        points = self._hull.at(compositions)
        for row, (composition, point) in enumerate(zip(compositions, points, strict=True)):
            if composition in self._left:
                corrections[row] += self._left[composition] + self._departures[composition]
                continue
            metals, anions = {}, 0.0
            for (part, *_), share in point.products:
                if part in self._left:
                    corrections[row] += share * self._left[part]
                elif part.numbers[0] in NON_METALS:
                    anions += share
                else:
                    metals[part.numbers[0]] = share
            unanchored[row] = (metal := sum(metals.values())) + anions
            # The elements' corrections are mostly those of ions. Metal that no anion is left for
            # stays metal, or heat would seem to make any metal-rich compound stable.
            for z, share in metals.items():
                corrections[row] += share * max(1 - anions / metal, 0.0) * self._as_metal[z]
        return corrections, unanchored


def _of_pure_elements() -> Floats:
    """By atomic number, the correction that gives each pure element its Gibbs energy of 0."""
    numbers = np.arange(len(SYMBOLS) + 1)[:, None].repeat(2, axis=1).clip(min=1)
    misfits = -np.nan_to_num(thermal_energies(numbers, np.full(numbers.shape, 0.5)))
    is_fitted = TEMPERATURES <= _HOTTEST_FITTED
    slopes, starts = np.polyfit(TEMPERATURES[is_fitted], misfits[:, is_fitted].T, 1)
    return np.asarray(starts[:, None] + slopes[:, None] * TEMPERATURES)


def _by_element(solids: Sequence[Solid]) -> tuple[Floats, Floats]:
    """The corrections as a sum over the elements, and what that leaves of each."""
    shares = np.zeros((len(solids), len(SYMBOLS) + 1))
    for row, (phase, *_) in zip(shares, solids, strict=True):
        row[list(phase.composition.numbers)] = phase.composition.fractions
    corrections = np.reshape([solid.correction for solid in solids], (-1, len(TEMPERATURES)))
    normal = shares.T @ shares + _RIDGE * np.eye(shares.shape[1])
    by_element = np.linalg.solve(normal, shares.T @ corrections)
    return np.asarray(by_element, dtype=float), corrections - shares @ by_element
