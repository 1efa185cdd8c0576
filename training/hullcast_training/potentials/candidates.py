"""Cells that nobody has computed, made from those of `train` by swapping their elements."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import Composition
from hullcast.core.material import Crystal, Material
from hullcast.core.orbits import Orbits, symmetrized
from hullcast.features.volumes import volume_shares
from hullcast_training.element_fits import atomic_volumes, swap_counts

_MOST_ATOMS = 64
_MOST_ORBITS = 24
# A cell costs as much as it has orbits, and gives one energy. Larger ones are drawn less often.
_CHEAP_ORBITS = 4
_SWAP_CHANCE = 0.6
# Shares of the draws. The rest swap elements that often stand in for each other.
_UNCHANGED, _ONE_ELEMENT, _ANY_ELEMENTS = 0.08, 0.01, 0.2
# How often one orbit gets an element of its own, which turns a ternary into a quaternary.
_SPLIT_CHANCE = 0.15


class Substitutions:
    """Draws cells of the given `elements`, and none of a `held_out` composition."""

    def __init__(
        self, train: Sequence[Material], elements: Sequence[int], held_out: Collection[Composition]
    ) -> None:
        known = [m for m in train if m.crystal and set(m.composition.numbers) <= set(elements)]
        parents = [(m, c) for m in known if (c := m.crystal) and len(c.numbers) <= _MOST_ATOMS]
        self._parents = [crystal for _, crystal in parents]
        kinds = [(m.symmetry, len(c.numbers), *sorted(m.composition.counts)) for m, c in parents]
        members = Counter(kinds)
        # Otherwise the Heuslers and the perovskites would crowd out the rarer structure types.
        chances = np.array([members[kind] ** -0.2 for kind in kinds])
        chances *= np.minimum(1, 14 / np.array([len(c.numbers) for c in self._parents])) ** 0.7
        self._cumulative = chances.cumsum() / chances.sum()
        self._symmetrized: dict[int, tuple[Crystal, Orbits]] = {}
        self._elements, self._held_out = np.array(elements), held_out
        self._swaps = _swap_chances(known, elements)
        self._volumes = atomic_volumes(self._parents)

    def draw(self, rng: np.random.Generator) -> tuple[Crystal, Orbits]:
        """A cell with its parent's symmetry, scaled to about the volume of its new elements."""
        while True:
            row = int(np.searchsorted(self._cumulative, rng.random()))
            if row not in self._symmetrized:
                self._symmetrized[row] = symmetrized(self._parents[row])
            parent, orbits = self._symmetrized[row]
            count = len(orbits.centres)
            if count > _MOST_ORBITS or rng.random() > (_CHEAP_ORBITS / count) ** 1.3:
                continue
            numbers = self._swapped(parent.numbers[orbits.centres], rng)[orbits.of_atom]
            growth = self._volume(numbers) / self._volume(parent.numbers)
            child = Crystal(parent.lattice * growth ** (1 / 3), numbers, parent.frac_coords)
            if child.composition not in self._held_out:
                return child, orbits

    def _swapped(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        way = np.searchsorted(np.cumsum([_UNCHANGED, _ONE_ELEMENT, _ANY_ELEMENTS]), rng.random())
        if way == 0:
            return numbers
        if way == 1:
            return np.full_like(numbers, rng.choice(self._elements))

        def stand_in(z: int) -> int:
            return int(rng.choice(self._elements, p=None if way == 2 else self._swaps[z]))

        old, positions = np.unique(numbers, return_inverse=True)
        is_swapped = rng.random(len(old)) < _SWAP_CHANCE
        is_swapped[rng.integers(len(old))] = True
        new = np.array([stand_in(z) if s else z for z, s in zip(old, is_swapped, strict=True)])
        new = new[positions]
        if rng.random() < _SPLIT_CHANCE:
            orbit = rng.integers(len(new))
            new[orbit] = stand_in(new[orbit])
        return np.asarray(new)

    def _volume(self, numbers: NDArray[np.int64]) -> float:
        return float(volume_shares(numbers) @ self._volumes)


def rattled(
    crystal: Crystal, orbits: Orbits, move: float, strain: float, rng: np.random.Generator
) -> Crystal:
    """With normal noise that keeps the symmetry: `move` Å on atoms, and `strain` on the cell."""
    moves = rng.normal(0, move, (len(orbits.centres), 1, 3)) @ orbits.site_projectors
    deformation = np.eye(3) + (rng.normal(0, strain, 9) @ orbits.strain_projector).reshape(3, 3)
    shifts = orbits.spread(moves[:, 0]) @ np.linalg.inv(crystal.lattice)
    return Crystal(crystal.lattice @ deformation, crystal.numbers, crystal.frac_coords + shifts)


def _swap_chances(train: Sequence[Material], elements: Sequence[int]) -> NDArray[np.float64]:
    """By atomic number, over `elements`. Flattened, so that rare elements get their turn."""
    chances = (swap_counts(train)[:, elements] + 0.1) ** 0.7
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
