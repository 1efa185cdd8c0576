"""Many crystals as one set of flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, SupportsIndex, cast

import numpy as np

from hullcast.core.arrays import Floats, Integers, offsets, picked_lists
from hullcast.core.composition import Composition
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Crystal
from hullcast.core.orbits import Orbits
from hullcast.core.space_group import symmetrized

# Enough to keep a GPU busy. Each atom's bonds take a few kilobytes.
_MOST_ATOMS = 10_000


@dataclass(frozen=True, eq=False)
class CrystalBatch:
    """Atoms and centres are numbered through the whole batch.

    A centre is the one atom that stands for a set of equivalent ones, as `Orbits` explains.
    """

    # A row for each crystal.
    compositions: Sequence[Composition]
    orbits: Sequence[Orbits]
    lattices: Floats  # Å
    strain_projectors: Floats
    first_atoms: Integers  # (crystals + 1,)
    first_centres: Integers  # (crystals + 1,)
    # A row for each atom.
    numbers: Integers
    frac_coords: Floats
    atom_centres: Integers
    rotations: Floats
    # A row for each centre.
    centre_atoms: Integers
    owners: Integers  # its crystal's row
    orbit_sizes: Floats
    site_projectors: Floats

    @classmethod
    def of(cls, crystals: Iterable[Crystal]) -> Self:
        """Also finds the symmetry of any crystal that has no `orbits` yet."""
        cells = []
        for crystal in crystals:
            checkpoint()
            cells.append(symmetrized(crystal))
        orbits = [cast("Orbits", cell.orbits) for cell in cells]
        atoms, centres = [len(o.of_atom) for o in orbits], [len(o.centres) for o in orbits]
        first_atoms, first_centres = offsets(atoms), offsets(centres)
        atom_centres = np.concatenate([o.of_atom for o in orbits])
        atom_centres += first_centres[:-1].repeat(atoms)
        return cls(
            [cell.composition for cell in cells],
            orbits,
            np.array([cell.lattice for cell in cells], dtype=float),
            np.array([o.strain_projector for o in orbits]),
            first_atoms,
            first_centres,
            np.concatenate([cell.numbers for cell in cells], dtype=np.int64),
            np.ascontiguousarray(np.concatenate([cell.frac_coords for cell in cells]), float),
            atom_centres,
            np.concatenate([o.rotations for o in orbits]),
            np.concatenate([o.centres for o in orbits]) + first_atoms[:-1].repeat(centres),
            np.arange(len(cells)).repeat(centres),
            np.bincount(atom_centres).astype(float),
            np.concatenate([o.site_projectors for o in orbits]),
        )

    @classmethod
    def parts_of(cls, crystals: Iterable[Crystal]) -> Iterator[Self]:
        """Batches of bounded memory, in order, for work that makes many cells of each one.

        Give it a generator, so that the cells too exist only for one part at a time.
        """
        part, atoms = [], 0
        for crystal in crystals:
            checkpoint()
            part.append(crystal)
            if (atoms := atoms + len(crystal.numbers)) >= _MOST_ATOMS:
                yield cls.of(part)
                part, atoms = [], 0
        if part:
            yield cls.of(part)

    def __len__(self) -> int:
        return len(self.lattices)

    def __getitem__(self, row: SupportsIndex) -> Crystal:
        row = int(row)
        atoms = slice(self.first_atoms[row], self.first_atoms[row + 1])
        cell = self.lattices[row].copy(), self.numbers[atoms], self.frac_coords[atoms].copy()
        return Crystal(*cell, self.orbits[row])

    def subset(self, rows: Integers) -> Self:
        """A copy that holds only these crystals, in this order."""
        atoms, first_atoms = picked_lists(self.first_atoms, rows)
        centres, first_centres = picked_lists(self.first_centres, rows)
        owners = np.arange(len(rows)).repeat(np.diff(first_centres))
        # Atoms and centres are numbered through the batch, so each crystal's numbers shift.
        atom_shifts = first_atoms[:-1] - self.first_atoms[rows]
        centre_shifts = first_centres[:-1] - self.first_centres[rows]
        return type(self)(
            [self.compositions[row] for row in rows],
            [self.orbits[row] for row in rows],
            self.lattices[rows],
            self.strain_projectors[rows],
            first_atoms,
            first_centres,
            self.numbers[atoms],
            self.frac_coords[atoms],
            self.atom_centres[atoms] + centre_shifts.repeat(np.diff(first_atoms)),
            self.rotations[atoms],
            self.centre_atoms[centres] + atom_shifts[owners],
            owners,
            self.orbit_sizes[centres],
            self.site_projectors[centres],
        )

    @property
    def atom_counts(self) -> Integers:
        return self.first_atoms[1:] - self.first_atoms[:-1]

    @property
    def volumes(self) -> Floats:
        """Each cell's volume, in Å³."""
        return np.asarray(np.abs(np.linalg.det(self.lattices)))

    def mean_of_atoms(self, values: Floats) -> Floats:
        """Each crystal's mean of a value that is given for every atom."""
        return np.asarray(np.add.reduceat(values, self.first_atoms[:-1]) / self.atom_counts)

    def scaled(self, factors: Floats) -> Self:
        """A copy, with each crystal's lengths multiplied by its factor."""
        lattices = self.lattices * factors[:, None, None]
        return replace(self, lattices=lattices, frac_coords=self.frac_coords.copy())
