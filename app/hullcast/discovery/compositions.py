"""The compositions of a screen: counted without listing them, then listed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb, gcd

from hullcast.core.composition import Composition
from hullcast.core.elements import by_electronegativity


@dataclass(frozen=True)
class Candidates:
    """Every reduced formula of the system within the bounds, and those of known structure types."""

    system: tuple[int, ...]
    max_subscript: int
    max_atoms: int | None = None
    include_subsystems: bool = False
    # For a number of elements, further subscripts to try, in order of electronegativity.
    known_subscripts: Callable[[int], Sequence[tuple[int, ...]]] = lambda _: ()

    def count(self) -> int:
        return sum(
            comb(len(self.system), size)
            * (_count_reduced(size, self.max_subscript, self._atoms) + len(self._further(size)))
            for size in self.sizes
        )

    def __iter__(self) -> Iterator[Composition]:
        for size in self.sizes:
            for elements in combinations(self.system, size):
                for counts in _subscripts(size, self.max_subscript, self._atoms):
                    if gcd(*counts) == 1:
                        yield Composition(elements, counts)
                order = by_electronegativity(elements)
                for counts in self._further(size):
                    yield Composition.of(dict(zip(order, counts, strict=True)))

    def __contains__(self, composition: Composition) -> bool:
        counts = dict(zip(composition.numbers, composition.counts, strict=True))
        ordered = tuple(counts[z] for z in by_electronegativity(counts))
        is_bounded = max(ordered) <= self.max_subscript and sum(ordered) <= self._atoms
        is_tried = is_bounded or ordered in self._further(len(ordered))
        return is_tried and len(ordered) in self.sizes and counts.keys() <= set(self.system)

    def _further(self, size: int) -> list[tuple[int, ...]]:
        return [c for c in self.known_subscripts(size) if max(c) > self.max_subscript]

    @property
    def sizes(self) -> range:
        return range(2 if self.include_subsystems else len(self.system), len(self.system) + 1)

    @property
    def _atoms(self) -> int:
        return self.max_atoms or self.max_subscript * len(self.system)


def _subscripts(size: int, largest: int, atoms: int) -> Iterator[tuple[int, ...]]:
    for first in range(1, min(largest, atoms - size + 1) + 1):
        for rest in _subscripts(size - 1, largest, atoms - first) if size > 1 else [()]:
            yield (first, *rest)


def _count_reduced(size: int, largest: int, atoms: int) -> int:
    @cache
    def reduced(largest: int, atoms: int) -> int:
        # Inclusion and exclusion over the subscripts that pass the bound.
        every = sum(
            (-1) ** over * comb(size, over) * comb(max(atoms - over * largest, 0), size)
            for over in range(size + 1)
        )
        return every - sum(reduced(largest // d, atoms // d) for d in range(2, largest + 1))

    return reduced(largest, atoms)
