"""Known phases across all chemical systems, and the hull that they form."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.chemistry.composition import Composition, element_lists
from hullcast.chemistry.elements import SYMBOLS
from hullcast.thermo.hull import lowest_mixtures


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
            if phase.formation_energy < known.formation_energy:
                lowest[phase.composition] = phase
        # Elements come first, in order, as `lowest_mixtures` needs them to.
        self._phases = list(lowest.values())
        self._rows = {composition: row for row, composition in enumerate(lowest)}
        self._energies = np.array([phase.formation_energy for phase in self._phases])
        self._numbers, self._fractions = element_lists(list(lowest))
        self._masks = np.array([_mask(composition.numbers) for composition in lowest]).T.copy()

    def phases_in(self, system: Sequence[int]) -> list[Phase]:
        """Every phase made only of these elements."""
        return [self._phases[row] for row in self._rows_in(system)]

    def hull_at(
        self, compositions: Sequence[Composition], *, hide_own: bool = False
    ) -> list[HullPoint]:
        """With `hide_own`, each compound meets the hull that the other phases form."""
        points: dict[int, HullPoint] = {}
        for system, hidden, positions in self._problems(compositions, hide_own):
            rows = self._rows_in(system)
            rows = rows[rows != hidden]
            columns = np.zeros(len(SYMBOLS) + 1, dtype=np.int64)
            columns[list(system)] = np.arange(1, len(system) + 1)
            phases = np.zeros((len(rows), len(system) + 1))
            phases[np.arange(len(rows))[:, None], columns[self._numbers[rows]]] = self._fractions[
                rows
            ]
            targets = np.array([compositions[position].fractions for position in positions])
            mixtures = lowest_mixtures(phases[:, 1:], self._energies[rows], targets)
            for position, energy, members, shares in zip(
                positions,
                mixtures.energies.tolist(),
                rows[mixtures.phases].tolist(),
                mixtures.shares.tolist(),
                strict=True,
            ):
                products = [(self._phases[m], s) for m, s in zip(members, shares, strict=True) if s]
                points[position] = HullPoint(energy, products)
        return [points[position] for position in range(len(compositions))]

    def _problems(
        self, compositions: Sequence[Composition], hide_own: bool
    ) -> Iterator[tuple[tuple[int, ...], int, list[int]]]:
        """Group compositions that share a system and a hidden row (-1 for none)."""
        groups: dict[tuple[tuple[int, ...], int], list[int]] = defaultdict(list)
        for position, composition in enumerate(compositions):
            is_hidden = hide_own and len(composition.numbers) > 1
            hidden = self._rows.get(composition, -1) if is_hidden else -1
            groups[composition.numbers, hidden].append(position)
        return ((system, hidden, positions) for (system, hidden), positions in groups.items())

    def _rows_in(self, system: Sequence[int]) -> NDArray[np.int64]:
        outside = ~_mask(system)
        return np.flatnonzero((self._masks[0] & outside[0]) | (self._masks[1] & outside[1]) == 0)


def _mask(numbers: Iterable[int]) -> NDArray[np.uint64]:
    """A set of elements as 128 bits."""
    return np.array(divmod(sum(1 << z for z in numbers), 1 << 64), dtype=np.uint64)
