"""The hull where some phases, such as the gases of air, come and go without limit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Self

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import SYMBOLS
from hullcast.thermo.hull import Hull, HullPoint, Phase, rows_within

_NEGLIGIBLE = 1e-9


class OpenHull(Hull):
    """The `reservoirs` fix their elements' chemical potentials, so there must be one for each.

    A point's products include them. One that is taken up has a negative share.

    >>> oxide, metal, oxygen = (Composition.of(atoms) for atoms in ({12: 1, 8: 1}, {12: 1}, {8: 1}))
    >>> (point,) = OpenHull(Hull([Phase(oxide, -3.0)]), [Phase(oxygen, -1.0)]).at([metal])
    >>> point.energy, [(str(phase.composition), share) for phase, share in point.products]
    (-5.0, [('MgO', 2.0), ('O2', -1.0)])
    """

    def __init__(self, hull: Hull, reservoirs: Sequence[Phase]) -> None:
        vars(self).update(vars(hull))
        self.reservoirs = tuple(reservoirs)
        self._open = sorted({z for phase in reservoirs for z in phase.composition.numbers})
        # From atoms of the open elements to atoms of the reservoirs.
        self._into_reservoirs = np.linalg.inv(self._open_parts([p.composition for p in reservoirs]))
        self._potentials = np.zeros(len(SYMBOLS) + 1)
        self._potentials[self._open] = self._into_reservoirs @ [p.energy for p in reservoirs]

    def at(self, compositions: Sequence[Composition], *, hide_own: bool = False) -> list[HullPoint]:
        kept = list(map(self._closed_part, compositions))
        own = compositions if hide_own else [None] * len(kept)
        places = [place for place, part in enumerate(kept) if part.numbers]
        solved = self._lowest([kept[p] for p in places], [own[p] for p in places])
        points, nothing = dict(zip(places, solved, strict=True)), HullPoint(0.0, [], [])
        ordered = [points.get(place, nothing) for place in range(len(kept))]
        return list(self._with_reservoirs(compositions, kept, ordered)) if kept else []

    def extended(self, found: Hull, systems: Iterable[tuple[int, ...]]) -> Self:
        wider = (tuple(sorted({*system, *self._open})) for system in systems)
        return type(self)(Hull.extended(self, found, wider), self.reservoirs)

    def _choices(self, system: tuple[int, ...]) -> list[int]:
        """A phase of the open elements alone could form without end, so none is a choice."""
        if (rows := self._regrouped.get(key := tuple(self._open))) is None:
            rows = defaultdict(list)
            for numbers, own in self._compounds.items():
                if closed := tuple(z for z in numbers if z not in key):
                    rows[closed] += own
            self._regrouped[key] = rows
        return rows_within(system, rows)

    def _costs(self, rows: Integers) -> Floats:
        drawn = (self._potentials[self._numbers[rows]] * self._fractions[rows]).sum(axis=-1)
        return np.asarray(self._energies[rows] - drawn)

    def _with_reservoirs(
        self,
        wholes: Sequence[Composition],
        kept: Sequence[Composition],
        points: Sequence[HullPoint],
    ) -> Iterator[HullPoint]:
        """From the points for the `kept` elements alone."""
        scales = [sum(k.counts) / sum(w.counts) for k, w in zip(kept, wholes, strict=True)]
        made = [
            [(p, s * scale) for p, s in at.products]
            for at, scale in zip(points, scales, strict=True)
        ]
        own = self._open_parts(wholes)
        spare, flat = own.copy(), list(chain.from_iterable(made))
        if flat:
            held = self._open_parts([p.composition for p, _ in flat]) * [[s] for _, s in flat]
            np.subtract.at(spare, np.repeat(range(len(made)), list(map(len, made))), held)
        drawn, exchanged = own @ self._potentials[self._open], spare @ self._into_reservoirs
        potentials = self._potentials.tolist()
        for row, (energy, shares) in enumerate(
            zip(drawn.tolist(), exchanged.tolist(), strict=True)
        ):
            closed = dict(zip(kept[row].numbers, points[row].potentials, strict=True))
            gases = [
                p for p in zip(self.reservoirs, shares, strict=True) if abs(p[1]) > _NEGLIGIBLE
            ]
            yield HullPoint(
                points[row].energy * scales[row] + energy,
                made[row] + gases,
                [closed.get(z, potentials[z]) for z in wholes[row].numbers],
            )

    def _open_parts(self, compositions: Sequence[Composition]) -> Floats:
        """Each one's atomic fractions of the open elements."""
        numbers, fractions = element_lists(compositions)
        return np.asarray(((numbers[..., None] == self._open) * fractions[..., None]).sum(axis=1))

    def _closed_part(self, composition: Composition) -> Composition:
        pairs = zip(composition.numbers, composition.counts, strict=True)
        counts = {z: count for z, count in pairs if z not in self._open}
        return Composition(tuple(counts), tuple(counts.values()))
