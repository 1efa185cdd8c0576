"""Known phases across all chemical systems, and the hull that they form."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import SYMBOLS
from hullcast.thermo.hull import lowest_mixtures

_ENTRIES_AT_ONCE = 200_000


class Phase(NamedTuple):
    composition: Composition
    formation_energy: float


class HullPoint(NamedTuple):
    """The hull at one composition: its energy, and the phases there with their atomic fractions."""

    energy: float
    products: list[tuple[Phase, float]]


class PhaseTable:
    """The lowest known energy at each composition. Elements lie at zero unless listed lower."""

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

    def phases_in(self, system: Sequence[int]) -> list[Phase]:
        """Every phase made only of these elements."""
        return [self._phases[row] for row in self._rows_in(sorted(system))]

    def hull_at(
        self, compositions: Sequence[Composition], *, hide_own: bool = False
    ) -> list[HullPoint]:
        """With `hide_own`, each compound meets the hull that the other phases form."""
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
