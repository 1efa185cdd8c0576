"""The one hull: phases of any chemical system, each with the source of its energy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from itertools import chain, combinations, islice
from math import hypot, sqrt
from typing import Literal, NamedTuple

import numpy as np
import pymatgen.core

from hullcast.core.arrays import Floats, Integers, Mask
from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import SYMBOLS
from hullcast.io.formulas.grammar import count_atoms
from hullcast.thermo.simplex import lowest_mixtures

# Compounds within this distance of the hull, in eV/atom, count as stable.
STABILITY_THRESHOLD = 0.025
# Those within this one lie on it, but for rounding.
ON_HULL = 1e-6

EnergySource = Literal["predicted", "given", "reference", "computed"]
# An estimated phase is one that belongs on the hull, and whose DFT energy is not at hand.
PhaseSource = EnergySource | Literal["estimated"]
ESTIMATED: tuple[PhaseSource, ...] = ("estimated", "predicted")
RowsBySystem = dict[tuple[int, ...], list[int]]

_ENTRIES_AT_ONCE = 200_000
# Between the errors of the Gibbs energies in one reaction. benchmarks/gibbs.py fits it.
_CORRELATION = 0.7


class Phase(NamedTuple):
    """A composition with its formation energy, in eV/atom."""

    composition: Composition
    formation_energy: float
    source: PhaseSource = "reference"
    # Half of the 90% interval, where a model estimated the energy.
    half_width: float = 0.0
    # At a temperature: its Gibbs energy of formation, and the half-width that heat adds.
    gibbs_energy: float | None = None
    gibbs_half_width: float = 0.0
    is_measured: bool = False

    @property
    def energy(self) -> float:
        """The one that it competes with."""
        return self.formation_energy if self.gibbs_energy is None else self.gibbs_energy

    def heated(self, gibbs_energy: float, half_width: float, is_measured: bool) -> "Phase":
        return Phase(*self[:4], gibbs_energy, half_width, is_measured)

    @property
    def is_estimated(self) -> bool:
        return self.source in ESTIMATED


class HullPoint(NamedTuple):
    """The hull at one composition: its energy, and the phases there with their atomic fractions."""

    energy: float
    products: list[tuple[Phase, float]]
    potentials: list[float]  # in eV, the chemical potential of each of its elements


class Hull:
    """Holds the lowest phase of each composition. Elements lie at zero unless listed lower.

    >>> oxide, suboxide = Composition.of({12: 1, 8: 1}), Composition.of({12: 3, 8: 1})
    >>> Hull([Phase(oxide, -3.0)]).at([suboxide])[0].energy  # in eV/atom
    -1.5
    """

    # The phases that come and go without limit. Only an `OpenHull` has any.
    reservoirs: tuple[Phase, ...] = ()

    def __init__(self, phases: Iterable[Phase]) -> None:
        elements = [Phase(Composition.of({z: 1}), 0.0) for z in SYMBOLS]
        lowest = {phase.composition: phase for phase in elements}
        for phase in phases:
            known = lowest.setdefault(phase.composition, phase)
            if phase.energy <= known.energy:
                lowest[phase.composition] = phase
        # Elements come first, in order, as `lowest_mixtures` needs them to.
        self._phases = list(lowest.values())
        self._rows = {composition: row for row, composition in enumerate(lowest)}
        self._energies = np.array([phase.energy for phase in self._phases])
        self._errors: tuple[Floats, Mask] | None = None
        self._numbers, self._fractions = element_lists(list(lowest))
        self._compounds: RowsBySystem = defaultdict(list)
        for row, composition in islice(enumerate(lowest), len(elements), None):
            self._compounds[composition.numbers].append(row)
        # An `OpenHull` groups them anew for its open elements. Every copy shares that work.
        self._regrouped: dict[tuple[int, ...], RowsBySystem] = {}

    def __contains__(self, composition: Composition) -> bool:
        return composition in self._rows

    def __iter__(self) -> Iterator[Phase]:
        return map(self._phase, range(len(self._phases)))

    def heated(self, gibbs_energies: Floats, half_widths: Floats, is_measured: Mask) -> "Hull":
        """The same phases with these Gibbs energies, which are in the order of iteration."""
        hull = copy(self)
        hull._energies, hull._errors = gibbs_energies, (half_widths, is_measured)
        return hull

    def phase_of(self, composition: Composition) -> Phase | None:
        row = self._rows.get(composition)
        return None if row is None else self._phase(row)

    def phases_in(self, system: Collection[int]) -> list[Phase]:
        """Every phase made only of these elements."""
        return list(map(self._phase, self._rows_in(sorted(system))))

    def has_compounds_in(self, system: Collection[int]) -> bool:
        return len(self._rows_in(sorted(system))) > len(system)

    def extended(self, found: "Hull", systems: Iterable[tuple[int, ...]]) -> "Hull":
        """A hull with the `found` phases too. To stay small, it covers only these systems."""
        systems = list(dict.fromkeys(systems))
        return Hull(
            hull._phase(row)
            for hull in (found, self)
            for row in sorted({row for system in systems for row in hull._rows_in(system)})
        )

    def at(self, compositions: Sequence[Composition], *, hide_own: bool = False) -> list[HullPoint]:
        """The hull at each composition. `hide_own` leaves out any compound of that composition."""
        return self._lowest(compositions, compositions if hide_own else [None] * len(compositions))

    def _lowest(
        self, targets: Sequence[Composition], hidden: Sequence[Composition | None]
    ) -> list[HullPoint]:
        choices = cache(self._choices)
        # Problems of like size are solved together, whatever their systems.
        groups: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
        for position, (target, own) in enumerate(zip(targets, hidden, strict=True)):
            rows = choices(target.numbers)
            if own and len(own.numbers) > 1 and (own_row := self._rows.get(own)):
                rows = [row for row in rows if row != own_row]
            groups[len(target.numbers), len(rows).bit_length()][position] = rows

        points: dict[int, HullPoint] = {}
        for (elements, bits), group in groups.items():
            remaining = iter(group)
            while part := list(islice(remaining, max(1, _ENTRIES_AT_ONCE // (elements << bits)))):
                solved = self._solve([targets[p] for p in part], [group[p] for p in part])
                points.update(zip(part, solved, strict=True))
        return [points[position] for position in range(len(targets))]

    def _solve(self, targets: list[Composition], choices: list[list[int]]) -> Iterator[HullPoint]:
        # Padding repeats an element, which changes no hull.
        width = max(map(len, choices))
        rows = np.array([choice + choice[:1] * (width - len(choice)) for choice in choices])
        systems, fractions = element_lists(targets)
        phases = np.zeros((*rows.shape, systems.shape[1]))
        for slot in range(self._numbers.shape[1]):
            if not (numbers := self._numbers[rows, slot, None]).any():
                break
            phases += (numbers == systems[:, None]) * self._fractions[rows, slot, None]
        mixtures = lowest_mixtures(phases, self._costs(rows), fractions)
        for energy, members, shares, potentials in zip(
            mixtures.energies.tolist(),
            np.take_along_axis(rows, mixtures.phases, axis=1).tolist(),
            mixtures.shares.tolist(),
            mixtures.potentials.tolist(),
            strict=True,
        ):
            products = [(self._phase(m), s) for m, s in zip(members, shares, strict=True) if s]
            yield HullPoint(energy, products, potentials)

    def _choices(self, system: tuple[int, ...]) -> list[int]:
        """The rows that a composition of this system may turn into."""
        return self._rows_in(system)

    def _costs(self, rows: Integers) -> Floats:
        return self._energies[rows]

    def _phase(self, row: int) -> Phase:
        if self._errors is None:
            return self._phases[row]
        half_widths, is_measured = self._errors
        return self._phases[row].heated(
            self._energies.item(row), half_widths.item(row), is_measured.item(row)
        )

    def _rows_in(self, system: Sequence[int]) -> list[int]:
        """The elements of a sorted system, then its compounds."""
        return rows_within(system, self._compounds)


def rows_within(system: Sequence[int], rows: RowsBySystem) -> list[int]:
    """The rows of a sorted system's elements, then those of it and of its subsystems."""
    subsystems: Iterable[tuple[int, ...]]
    if 2 ** len(system) < len(rows):
        sizes = range(1, len(system) + 1)
        subsystems = chain.from_iterable(combinations(system, size) for size in sizes)
    else:
        subsystems = filter(set(system).issuperset, rows)
    return [
        *(z - 1 for z in system),
        *sorted(chain.from_iterable(filter(None, map(rows.get, subsystems)))),
    ]


def combined_half_width(
    terms: Iterable[tuple[Phase, float]], correlation: float = _CORRELATION
) -> float:
    """Of the 90% interval of a sum of Gibbs energies, each times its atoms. A reactant's atoms are
    negative, so that what the two sides' errors have in common cancels."""
    errors: dict[Composition, float] = defaultdict(float)
    # Measurements have errors in common, and so do estimates, but the two kinds don't.
    by_kind = [0.0, 0.0]
    for phase, atoms in terms:
        error = atoms * hypot(phase.half_width, phase.gibbs_half_width)
        errors[phase.composition] += error
        by_kind[phase.is_measured] += error
    apart, together = hypot(*errors.values()), hypot(*by_kind)
    return sqrt((1 - correlation) * apart**2 + correlation * together**2)


def formula_unit(formula: str) -> pymatgen.core.Composition:
    """A formula that hullcast wrote as pymatgen's composition, without reducing it."""
    return pymatgen.core.Composition(
        {SYMBOLS[z]: float(n) for z, n in count_atoms(formula).items()}
    )
