"""The one hull: phases of any chemical system, each with the source of its energy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations, islice
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pymatgen.core

from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import SYMBOLS
from hullcast.io.formulas.grammar import count_atoms
from hullcast.thermo.simplex import lowest_mixtures

if TYPE_CHECKING:
    from pymatgen.analysis.phase_diagram import PhaseDiagram

# Compounds within this distance of the hull, in eV/atom, count as stable.
STABILITY_THRESHOLD = 0.025
# Those within this one lie on it, but for rounding.
ON_HULL = 1e-6

EnergySource = Literal["predicted", "given", "reference", "computed"]
# An estimated phase is one that belongs on the hull, and whose DFT energy is not at hand.
PhaseSource = EnergySource | Literal["estimated"]
ESTIMATED: tuple[PhaseSource, ...] = ("estimated", "predicted")

_ENTRIES_AT_ONCE = 200_000


class Phase(NamedTuple):
    """A composition with its formation energy, in eV/atom."""

    composition: Composition
    formation_energy: float
    source: PhaseSource = "reference"
    # Half of the 90% interval, where a model estimated the energy.
    half_width: float = 0.0

    @property
    def is_estimated(self) -> bool:
        return self.source in ESTIMATED


class HullPoint(NamedTuple):
    """The hull at one composition: its energy, and the phases there with their atomic fractions."""

    energy: float
    products: list[tuple[Phase, float]]


class Hull:
    """Holds the lowest phase of each composition. Elements lie at zero unless listed lower.

    >>> oxide, suboxide = Composition.of({12: 1, 8: 1}), Composition.of({12: 3, 8: 1})
    >>> Hull([Phase(oxide, -3.0)]).at([suboxide])[0].energy  # in eV/atom
    -1.5
    """

    def __init__(self, phases: Iterable[Phase]) -> None:
        elements = [Phase(Composition.of({z: 1}), 0.0) for z in SYMBOLS]
        lowest = {phase.composition: phase for phase in elements}
        for phase in phases:
            known = lowest.setdefault(phase.composition, phase)
            if phase.formation_energy <= known.formation_energy:
                lowest[phase.composition] = phase
        # Elements come first, in order, as `lowest_mixtures` needs them to.
        self._phases = list(lowest.values())
        self._rows = {composition: row for row, composition in enumerate(lowest)}
        self._energies = np.array([phase.formation_energy for phase in self._phases])
        self._numbers, self._fractions = element_lists(list(lowest))
        self._compounds: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for row, composition in islice(enumerate(lowest), len(elements), None):
            self._compounds[composition.numbers].append(row)

    def __contains__(self, composition: Composition) -> bool:
        return composition in self._rows

    def phase_of(self, composition: Composition) -> Phase | None:
        row = self._rows.get(composition)
        return None if row is None else self._phases[row]

    def phases_in(self, system: Collection[int]) -> list[Phase]:
        """Every phase made only of these elements."""
        return [self._phases[row] for row in self._rows_in(sorted(system))]

    def has_compounds_in(self, system: Collection[int]) -> bool:
        return len(self._rows_in(sorted(system))) > len(system)

    def extended(self, found: "Hull", systems: Iterable[tuple[int, ...]]) -> "Hull":
        """A hull with the `found` phases too. To stay small, it covers only these systems."""
        systems = list(dict.fromkeys(systems))
        return Hull(
            hull._phases[row]
            for hull in (found, self)
            for row in sorted({row for system in systems for row in hull._rows_in(system)})
        )

    def phase_diagram(self, system: Collection[int], added: Iterable[Phase] = ()) -> "PhaseDiagram":
        """Energies are formation energies. An entry's `attribute` has its formula and source."""
        from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram  # slow to import

        entries = []
        for phase in (*self.phases_in(system), *added):
            unit = formula_unit(formula := phase.composition.as_written)
            attribute = {"formula": formula, "energy_source": phase.source}
            entries.append(PDEntry(unit, phase.formation_energy * unit.num_atoms, None, attribute))
        return PhaseDiagram(entries)

    def at(self, compositions: Sequence[Composition], *, hide_own: bool = False) -> list[HullPoint]:
        """The hull at each composition. `hide_own` leaves out any compound of that composition."""
        rows_in = cache(self._rows_in)
        # Problems of like size are solved together, whatever their systems.
        groups: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
        for position, composition in enumerate(compositions):
            rows = rows_in(composition.numbers)
            if hide_own and len(composition.numbers) > 1:
                own = self._rows.get(composition)
                rows = [row for row in rows if row != own]
            groups[len(composition.numbers), len(rows).bit_length()][position] = rows

        points: dict[int, HullPoint] = {}
        for (elements, bits), group in groups.items():
            remaining = iter(group)
            while part := list(islice(remaining, max(1, _ENTRIES_AT_ONCE // (elements << bits)))):
                solved = self._solve([compositions[p] for p in part], [group[p] for p in part])
                points.update(zip(part, solved, strict=True))
        return [points[position] for position in range(len(compositions))]

    def _solve(self, targets: list[Composition], choices: list[list[int]]) -> Iterator[HullPoint]:
        # Padding repeats an element, which changes no hull.
        width = max(map(len, choices))
        rows = np.array([choice + choice[:1] * (width - len(choice)) for choice in choices])
        systems, fractions = element_lists(targets)
        phases = np.zeros((*rows.shape, systems.shape[1]))
        for slot in range(min(systems.shape[1], self._numbers.shape[1])):
            is_element = self._numbers[rows, slot, None] == systems[:, None]
            phases += is_element * self._fractions[rows, slot, None]
        mixtures = lowest_mixtures(phases, self._energies[rows], fractions)
        for energy, members, shares in zip(
            mixtures.energies.tolist(),
            np.take_along_axis(rows, mixtures.phases, axis=1).tolist(),
            mixtures.shares.tolist(),
            strict=True,
        ):
            products = [(self._phases[m], s) for m, s in zip(members, shares, strict=True) if s]
            yield HullPoint(energy, products)

    def _rows_in(self, system: Sequence[int]) -> list[int]:
        """The elements of a sorted system, then its compounds."""
        subsystems: Iterable[tuple[int, ...]]
        if 2 ** len(system) < len(self._compounds):
            sizes = range(2, len(system) + 1)
            subsystems = chain.from_iterable(combinations(system, size) for size in sizes)
        else:
            subsystems = filter(set(system).issuperset, self._compounds)
        compounds = chain.from_iterable(self._compounds.get(s, ()) for s in subsystems)
        return [*(z - 1 for z in system), *sorted(compounds)]


def formula_unit(formula: str) -> pymatgen.core.Composition:
    """A formula that hullcast wrote as pymatgen's composition, without reducing it."""
    return pymatgen.core.Composition(
        {SYMBOLS[z]: float(n) for z, n in count_atoms(formula).items()}
    )
