"""Tells which cells are one structure, as pymatgen's `StructureMatcher` does by default."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from pymatgen.core import Structure

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.quiet import quietly

# The matcher takes milliseconds, so a cell meets only the few whose fingerprints are nearest, and
# none beyond this root mean square difference.
_MOST_RIVALS, _FURTHEST_RIVAL = 6, 0.15
_NEIGHBOURS = 14


class Comparable:
    """A cell, reduced once for all of its comparisons."""

    def __init__(self, crystal: Crystal) -> None:
        self.crystal = crystal

    def matches(self, other: "Comparable") -> bool:
        from pymatgen.analysis.structure_matcher import StructureMatcher  # slow to import

        if self.crystal.composition != other.crystal.composition:
            return False
        first, second, fit = self._reduced, other._reduced, StructureMatcher().fit
        # The matcher's tolerances make its answer depend on which comes first.
        return len(first) == len(second) and bool(
            fit(first, second, skip_structure_reduction=True)
            or fit(second, first, skip_structure_reduction=True)
        )

    @cached_property
    def fingerprint(self) -> Floats:
        """Each element's mean distances to its nearest neighbours, whatever the cell or scale."""
        crystal, atoms = self.crystal, len(self.crystal.numbers)
        _, vectors = nearest_neighbours(crystal, _NEIGHBOURS, np.arange(atoms))
        distances = np.linalg.norm(vectors, axis=2) / (crystal.volume / atoms) ** (1 / 3)
        elements = crystal.composition.numbers
        return np.concatenate([distances[crystal.numbers == z].mean(axis=0) for z in elements])

    @cached_property
    def _reduced(self) -> Structure:
        crystal = self.crystal
        with quietly():
            structure = Structure(crystal.lattice, crystal.numbers.tolist(), crystal.frac_coords)
            return (
                structure.get_reduced_structure().get_primitive_structure().get_reduced_structure()
            )


class StructureIndex:
    """Finds a cell among many, with a bounded number of comparisons."""

    def __init__(self) -> None:
        self._cells: dict[Composition, list[tuple[int, Comparable]]] = defaultdict(list)
        self._fingerprints: dict[Composition, Floats] = {}

    def add(self, label: int, cell: Comparable) -> None:
        self._cells[cell.crystal.composition].append((label, cell))

    def find(self, cell: Comparable) -> int | None:
        """The label of a cell that is the same structure."""
        if not (rivals := self._cells.get(composition := cell.crystal.composition)):
            return None
        known = self._fingerprints.get(composition, np.zeros((0, len(cell.fingerprint))))
        if newer := [rival.fingerprint for _, rival in rivals[len(known) :]]:
            known = self._fingerprints[composition] = np.vstack([known, newer])
        differences = np.sqrt(np.square(known - cell.fingerprint).mean(axis=1))
        near = np.flatnonzero(differences < _FURTHEST_RIVAL)
        nearest = sorted(near[np.argsort(differences[near], stable=True)[:_MOST_RIVALS]])
        return next((rivals[row][0] for row in nearest if cell.matches(rivals[row][1])), None)


def are_new(crystals: Iterable[Crystal]) -> Iterator[bool]:
    """For each in turn, whether it matches no earlier one."""
    seen = StructureIndex()
    for cell in map(Comparable, crystals):
        if is_new := seen.find(cell) is None:
            seen.add(0, cell)
        yield is_new
