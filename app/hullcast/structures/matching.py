"""Tells which cells are one structure, as pymatgen's `StructureMatcher` does by default."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from pymatgen.core import DummySpecies, Structure

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.quiet import quietly
from hullcast.core.space_group import primitive_cell

# In eV/atom. The matcher is lenient, and cells that differ by more are two structures all the same.
_SAME_ENERGY = 0.01
# The matcher takes milliseconds, so a cell meets only the few whose fingerprints are nearest, and
# none beyond this root mean square difference.
_MOST_RIVALS, _FURTHEST_RIVAL = 6, 0.15
_NEIGHBOURS = 14
# The matcher lays one atom on every atom of its element in turn. Past so many of those, only the
# few with the most alike surroundings are tried.
_MOST_SHIFTS, _LIKELY_SHIFTS = 24, 4
_ANCHOR = DummySpecies()


class Comparable:
    """A cell, reduced once for all of its comparisons. Any energy is in eV/atom."""

    def __init__(self, crystal: Crystal, energy: float = 0.0) -> None:
        self.crystal, self.energy = crystal, energy

    def matches(self, other: "Comparable") -> bool:
        from pymatgen.analysis.structure_matcher import StructureMatcher  # slow to import

        if self.crystal.composition != other.crystal.composition:
            return False
        if len(self._primitive.numbers) != len(other._primitive.numbers):
            return False
        fit = StructureMatcher().fit
        for pair in self._pairs_with(other):
            # The matcher's tolerances make its answer depend on which comes first.
            for first, second in (pair, pair[::-1]):
                checkpoint()
                if fit(first, second, skip_structure_reduction=True):
                    return True
        return False

    @cached_property
    def fingerprint(self) -> Floats:
        """Each element's mean distances to its nearest neighbours, whatever the cell or scale."""
        distances, numbers = _surroundings(self.crystal), self.crystal.numbers
        elements = self.crystal.composition.numbers
        return np.concatenate([distances[numbers == z].mean(axis=0) for z in elements])

    def _pairs_with(self, other: "Comparable") -> Iterator[tuple[Structure, Structure]]:
        """Pairs of structures to fit. For large cells, each pins one atom on a likely match."""
        numbers = self._primitive.numbers
        if np.unique_counts(numbers).counts.min() <= _MOST_SHIFTS:
            yield self._reduced, other._reduced
            return
        own, theirs = _surroundings(self._primitive), _surroundings(other._primitive)
        usual = {z: np.median(own[numbers == z], axis=0) for z in np.unique(numbers)}
        anchor = np.square(own - [usual[z] for z in numbers]).sum(axis=1).argmax()
        candidates = np.flatnonzero(other._primitive.numbers == numbers[anchor])
        differences = np.square(theirs[candidates] - own[anchor]).sum(axis=1).round(6)
        # Atoms with the very same surroundings are equivalent, and one of them will do.
        _, distinct = np.unique(differences, return_index=True)
        marked = self._reduced.copy().replace(int(anchor), _ANCHOR)
        for atom in candidates[distinct[:_LIKELY_SHIFTS]].tolist():
            yield marked, other._reduced.copy().replace(atom, _ANCHOR)

    @cached_property
    def _primitive(self) -> Crystal:
        return primitive_cell(self.crystal)

    @cached_property
    def _reduced(self) -> Structure:
        cell = self._primitive
        with quietly():
            structure = Structure(cell.lattice, cell.numbers.tolist(), cell.frac_coords)
            return structure.get_reduced_structure()


class StructureIndex:
    """Finds a cell among many, with a bounded number of comparisons."""

    def __init__(self) -> None:
        # Each with its label, lowest in energy first.
        self._cells: dict[Composition, list[tuple[int, Comparable]]] = defaultdict(list)

    def add(self, label: int, cell: Comparable) -> None:
        insort(self._cells[cell.crystal.composition], (label, cell), key=_energy)

    def find(self, cell: Comparable) -> int | None:
        """The label of a cell that is the same structure, with the same energy."""
        cells = self._cells.get(cell.crystal.composition, [])
        first = bisect_left(cells, cell.energy - _SAME_ENERGY, key=_energy)
        rivals = cells[first : bisect_right(cells, cell.energy + _SAME_ENERGY, key=_energy)]
        if not rivals:
            return None
        fingerprints = np.array([rival.fingerprint for _, rival in rivals])
        differences = np.sqrt(np.square(fingerprints - cell.fingerprint).mean(axis=1))
        near = np.flatnonzero(differences < _FURTHEST_RIVAL)
        nearest = sorted(near[np.argsort(differences[near], stable=True)[:_MOST_RIVALS]])
        return next((rivals[row][0] for row in nearest if cell.matches(rivals[row][1])), None)

    def forget_below(self, energy: float) -> None:
        """Frees the cells that nothing of this energy, or a higher one, could match."""
        for cells in self._cells.values():
            del cells[: bisect_left(cells, energy - _SAME_ENERGY, key=_energy)]


def are_new(crystals: Iterable[Crystal]) -> Iterator[bool]:
    """For each in turn, whether it matches no earlier one."""
    seen = StructureIndex()
    for cell in map(Comparable, crystals):
        if is_new := seen.find(cell) is None:
            seen.add(0, cell)
        yield is_new


def _energy(labelled: tuple[int, Comparable]) -> float:
    return labelled[1].energy


def _surroundings(crystal: Crystal) -> Floats:
    """Each atom's distances to its nearest neighbours, at a volume of 1 for each atom."""
    atoms = len(crystal.numbers)
    _, vectors = nearest_neighbours(crystal, _NEIGHBOURS, np.arange(atoms))
    return np.asarray(np.linalg.norm(vectors, axis=2) / (crystal.volume / atoms) ** (1 / 3))
