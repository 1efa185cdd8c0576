"""Cells that nobody has computed, made from those of `train` by swapping their elements."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from hullcast.core.arrays import Integers
from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, MAX_ATOMIC_NUMBER, WITH_STAND_INS
from hullcast.core.material import Crystal
from hullcast.core.space_group import symmetrized, without_symmetry
from hullcast.features.descriptors import crystals_of
from hullcast.features.volumes import volume_shares
from hullcast_training.data import Rows
from hullcast_training.element_fits import atomic_volumes, swap_counts

_MOST_ATOMS, _MOST_ORBITS = 120, 32
# A cell costs as much as it has orbits, and gives one energy. Larger ones are drawn less often.
_CHEAP_ATOMS, _CHEAP_ORBITS = 16, 5
_HIGHEST_PARENT = 1.5  # eV/atom above the hull
# How a draw chooses its new elements.
_WAYS = {"similar": 0.5, "same role": 0.2, "any": 0.19, "unchanged": 0.09, "element": 0.02}
_ANION_ODDS = {
    **{"H": 2, "C": 1, "N": 2, "O": 6, "F": 3, "P": 1.5, "S": 3, "Cl": 3},
    **{"As": 1, "Se": 2, "Br": 1.5, "Te": 1.5, "I": 1.5},
}
_SWAP_CHANCE = 0.6
# How often one orbit gets an element of its own, which turns a ternary into a quaternary.
_SPLIT_CHANCE = 0.13
# Shares of the draws, each for cells of up to so many atoms.
_SUPERCELLS, _UNSYMMETRIC = (0.035, 20), (0.095, 14)


class Substitutions:
    """Draws cells of the given `elements`, and none of a `held_out` composition."""

    def __init__(
        self, train: Rows, elements: Sequence[int], held_out: Collection[Composition]
    ) -> None:
        self._held_out, self._crystals = held_out, crystals_of(train.materials)
        atoms = np.array([len(crystal.numbers) for crystal in self._crystals])
        kinds = [
            (m.symmetry, n, *sorted(m.composition.counts))
            for m, n in zip(train, atoms, strict=True)
        ]
        members = Counter(kinds)
        is_known = [set(m.composition.numbers) <= set(elements) for m in train]
        self._is_usable = (
            (atoms <= _MOST_ATOMS) & (train.energy_above_hull < _HIGHEST_PARENT) & is_known
        )
        # Otherwise the Heuslers and the perovskites would crowd out the rarer structure types.
        odds = np.array([members[kind] ** -0.2 for kind in kinds]) * self._is_usable
        self._parent_odds = (odds * np.minimum(1, _CHEAP_ATOMS / atoms) ** 0.6).cumsum()
        self._energies = train.formation_energy
        self._volumes = atomic_volumes([c for c in self._crystals if len(c.numbers) <= 64])

        self._any = np.isin(np.arange(MAX_ATOMIC_NUMBER + 1), elements).astype(float)
        self._anions = np.zeros_like(self._any)
        self._anions[[ATOMIC_NUMBERS[symbol] for symbol in _ANION_ODDS]] = list(
            _ANION_ODDS.values()
        )
        stand_ins = WITH_STAND_INS[: MAX_ATOMIC_NUMBER + 1]
        # Flattened, so that rare elements get their turn.
        self._swaps = (swap_counts(train.materials)[np.ix_(stand_ins, stand_ins)] + 0.1) ** 0.7

    def allows(self, composition: Composition) -> bool:
        return (
            bool(self._any[list(composition.numbers)].all()) and composition not in self._held_out
        )

    def draw(self, rng: np.random.Generator) -> Crystal:
        """Mostly with its parent's symmetry, and scaled to about the volume of its new elements."""
        while True:
            parent = self._parent(_pick(self._parent_odds, rng))
            orbits = parent.orbits
            assert orbits
            count = len(orbits.centres)
            if count > _MOST_ORBITS or rng.random() > (_CHEAP_ORBITS / count) ** 1.1:
                continue
            numbers = self._swapped(parent.numbers[orbits.centres], rng)[orbits.of_atom]
            cell, form = self._resized(parent, numbers), rng.random()
            if form < _SUPERCELLS[0] and len(numbers) <= _SUPERCELLS[1]:
                cell = without_symmetry(self._supercell(cell, rng))
            elif form > 1 - _UNSYMMETRIC[0] and len(numbers) <= _UNSYMMETRIC[1]:
                cell = without_symmetry(cell)
            if cell.composition not in self._held_out:
                return cell

    def relative(self, crystal: Crystal, rng: np.random.Generator) -> Crystal | None:
        """With one element swapped for a close kin. A minimum's relative is near a minimum too."""
        z = rng.choice(crystal.numbers)
        kin = _pick((self._swaps[z] ** 1.7 * self._any).cumsum(), rng)
        cell = self._resized(crystal, np.where(crystal.numbers == z, kin, crystal.numbers))
        return None if cell.composition in self._held_out else cell

    def computed(self, rng: np.random.Generator) -> tuple[Crystal, float]:
        """One of `train`'s own cells, with DFT's formation energy in eV/atom."""
        while True:
            cell = self._parent(row := int(rng.choice(np.flatnonzero(self._is_usable))))
            assert cell.orbits
            is_cheap = rng.random() < 2 * _CHEAP_ORBITS / len(cell.orbits.centres)
            if is_cheap and cell.composition not in self._held_out:
                return cell, float(self._energies[row])

    def _parent(self, row: int) -> Crystal:
        self._crystals[row] = symmetrized(self._crystals[row])
        return self._crystals[row]

    def _swapped(self, numbers: Integers, rng: np.random.Generator) -> Integers:
        way = str(rng.choice(list(_WAYS), p=list(_WAYS.values())))
        if way == "unchanged":
            return numbers
        if way == "element":
            return np.full_like(numbers, self._stand_in(0, "any", rng))
        old, positions = np.unique(numbers, return_inverse=True)
        is_swapped = rng.random(len(old)) < _SWAP_CHANCE
        is_swapped[rng.integers(len(old))] = True
        pairs = zip(old, is_swapped, strict=True)
        new = np.array([self._stand_in(z, way, rng) if swaps else z for z, swaps in pairs])[
            positions
        ]
        if rng.random() < _SPLIT_CHANCE:
            orbit = rng.integers(len(new))
            new[orbit] = self._stand_in(new[orbit], way, rng)
        return np.asarray(new)

    def _stand_in(self, z: int, way: str, rng: np.random.Generator) -> int:
        same_role = self._anions if self._anions[z] else self._anions == 0
        odds = {"similar": self._swaps[z], "same role": same_role, "any": 1.0}[way]
        return _pick((odds * self._any).cumsum(), rng)

    def _supercell(self, crystal: Crystal, rng: np.random.Generator) -> Crystal:
        """Often with some atoms replaced or taken out, as in a solid solution or an electrode."""
        repeats, most = np.ones(3, dtype=int), rng.integers(8, 41)
        lengths = np.linalg.norm(crystal.lattice, axis=1)
        while (more := repeats + (np.arange(3) == (lengths * repeats).argmin())).prod() * len(
            crystal.numbers
        ) <= most:
            repeats = more
        shifts = np.array(list(product(*map(range, repeats))))
        coords = ((crystal.frac_coords + shifts[:, None]) / repeats).reshape(-1, 3)
        cell = Crystal(
            crystal.lattice * repeats[:, None], np.tile(crystal.numbers, len(shifts)), coords
        )
        z, way, numbers = rng.choice(np.unique(cell.numbers)), rng.random(), cell.numbers.copy()
        is_chosen = (numbers == z) & (rng.random(len(numbers)) < rng.uniform(0.1, 0.7))
        if way < 0.4:
            others = [self._stand_in(z, "similar", rng) for _ in range(rng.choice([1, 1, 2, 4]))]
            numbers[is_chosen] = rng.choice(others, is_chosen.sum())
            return self._resized(cell, numbers)
        if way < 0.55 and is_chosen.mean() < 0.25:
            return Crystal(cell.lattice, numbers[~is_chosen], coords[~is_chosen])
        return cell

    def _resized(self, parent: Crystal, numbers: Integers) -> Crystal:
        before, after = (volume_shares(z) @ self._volumes for z in (parent.numbers, numbers))
        return Crystal(parent.lattice, numbers, parent.frac_coords, parent.orbits).scaled(
            float(after / before) ** (1 / 3)
        )


def rattled(crystal: Crystal, move: float, strain: float, rng: np.random.Generator) -> Crystal:
    """With normal noise that keeps the symmetry: `move` Å on atoms, and `strain` on the cell."""
    orbits = crystal.orbits
    assert orbits
    moves = rng.normal(0, move, (len(orbits.centres), 1, 3)) @ orbits.site_projectors
    deformation = np.eye(3) + (rng.normal(0, strain, 9) @ orbits.strain_projector).reshape(3, 3)
    coords = crystal.frac_coords + orbits.spread(moves[:, 0]) @ np.linalg.inv(crystal.lattice)
    return Crystal(crystal.lattice @ deformation, crystal.numbers, coords, orbits)


def _pick(cumulative_odds: np.ndarray, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_odds, rng.random() * cumulative_odds[-1], "right"))
