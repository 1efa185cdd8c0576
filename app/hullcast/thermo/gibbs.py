"""Gibbs energies of formation with their errors, and the hull that they form, in eV/atom."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.core.composition import Composition, element_lists
from hullcast.core.conditions import Conditions
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
from hullcast.thermo.anchors import Anchors, Solid
from hullcast.thermo.hull import Hull, Phase
from hullcast.thermo.measured import TEMPERATURES
from hullcast.thermo.open_hull import OpenHull
from hullcast.thermo.vibrations import elemental_gibbs_energies, gases, thermal_energies

# With this share of its atoms unanchored a compound has half of the full error. It is small, since
# a little oxygen changes the oxidation state of much metal.
_TELLING_SHARE = 0.03


class ErrorModel(NamedTuple):
    """Half-widths of 90% intervals, which add in quadrature. benchmarks/gibbs.py fits them."""

    cold: float
    heat: float  # at 1,000 K. It grows with the square of the temperature
    unanchored: float  # where no atom is anchored

    def half_widths(self, unanchored: Floats, temperature: Any) -> Floats:
        """For compounds that are no anchors, by their unanchored shares."""
        lacking = self.unanchored * unanchored / (unanchored + _TELLING_SHARE)
        return np.asarray(
            np.sqrt(self.cold**2 + (self.heat * (temperature / 1000) ** 2) ** 2 + lacking**2)
        )


ERRORS = ErrorModel(cold=0.055, heat=0.04, unanchored=0.22)
# An anchor's half-width, by how far two tables of measurements disagree. It is less for an oxide.
ANCHOR_ERROR, OXIDE_ERROR = 0.07, 0.02
# That of an element or a gas, which are known far better.
_STANDARD_ERROR = 0.002
_OXYGEN = 8


class GibbsTable(NamedTuple):
    """A row for each of some phases."""

    gibbs_energies: Floats  # (phases, TEMPERATURES), with gases at 1 bar
    measured_errors: Floats  # NaN where the Gibbs energy is not measured
    unanchored: Floats  # the share of its atoms
    gases: dict[int, Composition]  # by row

    def at(self, conditions: Conditions) -> tuple[Floats, Floats, Mask]:
        """The Gibbs energies, the half-widths of their 90% intervals, and which are measured."""
        place = np.interp(conditions.temperature, TEMPERATURES, range(len(TEMPERATURES)))
        column = min(int(place), len(TEMPERATURES) - 2)
        colder, hotter = self.gibbs_energies[:, column], self.gibbs_energies[:, column + 1]
        energies = colder + (place - column) * (hotter - colder)
        modelled = ERRORS.half_widths(self.unanchored, conditions.temperature)
        is_measured = ~np.isnan(self.measured_errors)
        half_widths = np.where(is_measured, self.measured_errors, modelled)
        for row, composition in self.gases.items():
            gas = gases()[composition]
            energies[row] += conditions.energy_at(conditions.pressure_of(gas.formula)) / gas.atoms
        return energies, half_widths, is_measured


class GibbsModel:
    """Heat shifts every polymorph of a composition alike, so it never changes their order."""

    def __init__(self, hull: Hull, solids: Sequence[Solid]) -> None:
        self.solids, self.anchors = solids, Anchors(solids)
        # A measured solid may be stable when hot, though DFT has it a little above the hull.
        phases = {solid.phase.composition: solid.phase for solid in solids}
        phases |= {phase.composition: phase for phase in hull}
        for gas in gases():  # each takes the place of DFT's frozen one
            cold = phases.pop(gas, Phase(gas, 0.0)).formation_energy
            phases[gas] = Phase(gas, cold)
        self._cold = Hull(phases.values())
        compositions, energies, *_ = zip(*self._cold, strict=True)
        self._table = self.table(compositions, np.array(energies))
        self.hull_at = lru_cache(maxsize=16)(self._hull_at)

    def check_elements(self, numbers: Collection[int]) -> None:
        known = elemental_gibbs_energies()
        if lacking := [SYMBOLS[z] for z in numbers if np.isnan(known[z, 0])]:
            detail = (
                f"The Gibbs energy of {lacking[0]} is not known, so it has answers only at 0 K."
            )
            raise InputError("unsupported_element", detail)

    def table(self, compositions: Sequence[Composition], formation_energies: Floats) -> GibbsTable:
        corrections, unanchored = self.anchors.corrections(compositions)
        shifts = thermal_energies(*element_lists(compositions)) + corrections
        is_element = np.array([len(composition.numbers) == 1 for composition in compositions])
        energies = formation_energies[:, None] + np.where(is_element[:, None], 0.0, shifts)
        of_anchors = [
            (OXIDE_ERROR if _OXYGEN in c.numbers else ANCHOR_ERROR) if c in self.anchors else np.nan
            for c in compositions
        ]
        errors = np.where(is_element, _STANDARD_ERROR, of_anchors)
        known = gases()
        own = {row: c for row, c in enumerate(compositions) if c in known}
        for row, composition in own.items():
            energies[row], errors[row] = known[composition].gibbs_energies, _STANDARD_ERROR
        return GibbsTable(energies, errors, unanchored * np.isnan(errors), own)

    def heated(self, phases: Sequence[Phase], conditions: Conditions) -> list[Phase]:
        """The phases with their Gibbs energies."""
        table = self.table([p.composition for p in phases], np.array([p[1] for p in phases]))
        columns = (column.tolist() for column in table.at(conditions))
        return list(map(Phase.heated, phases, *columns))

    def _hull_at(self, conditions: Conditions) -> Hull:
        hull = self._cold.heated(*self._table.at(conditions))
        by_formula = {gas.formula: composition for composition, gas in gases().items()}
        supplied = (hull.phase_of(by_formula[gas]) for gas, _ in conditions.supplied)
        return OpenHull(hull, list(filter(None, supplied))) if conditions.supplied else hull
