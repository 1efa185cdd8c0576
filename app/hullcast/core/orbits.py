"""Orbits: the sets of atoms that a cell's symmetry makes equivalent.

A potential needs to run on only one atom of each orbit, and a relaxation must move the rest
in step with it.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import moyopy
import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal
from hullcast.core.space_group import TIGHT_SYMPREC


@dataclass(frozen=True, slots=True, eq=False)
class Orbits:
    """All matrices are Cartesian, and act on row vectors from the right."""

    centres: NDArray[np.int64]  # (orbits,) the atom that stands for each orbit
    of_atom: NDArray[np.int64]  # (atoms,) each atom's orbit
    rotations: NDArray[np.float64]  # (atoms, 3, 3) turn a vector at the centre into the atom's
    site_projectors: NDArray[np.float64]  # (orbits, 3, 3) onto the directions a centre may move in
    strain_projector: NDArray[np.float64]  # (9, 9) onto the strains that keep the symmetry

    @classmethod
    def without_symmetry(cls, atoms: int) -> Self:
        each, identities = np.arange(atoms), np.tile(np.eye(3), (atoms, 1, 1))
        return cls(each, each, identities, identities, _strain_projector(np.eye(3)[None]))

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.of_atom)

    def spread(self, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        """From a vector (orbits, 3) at each centre, the equivalent one (atoms, 3) at each atom."""
        return np.asarray((vectors[self.of_atom, None] @ self.rotations)[:, 0])


def symmetrized(crystal: Crystal) -> tuple[Crystal, Orbits]:
    """The crystal with exactly the symmetry that it has to within 0.01 Å, and its orbits."""
    cell = moyopy.Cell(
        crystal.lattice.tolist(), crystal.frac_coords.tolist(), crystal.numbers.tolist()
    )
    with suppress(ValueError):
        found = moyopy.MoyoDataset(cell, symprec=TIGHT_SYMPREC)
        operations = found.operations
        if len(operations) > 1:
            matrices = np.array(operations.rotations, dtype=float).transpose(0, 2, 1)
            shifts = np.array(operations.translations)
            return _impose(crystal, matrices, shifts, np.array(found.orbits))
    return crystal, Orbits.without_symmetry(len(crystal.numbers))


def _impose(
    crystal: Crystal,
    matrices: NDArray[np.float64],
    shifts: NDArray[np.float64],
    labels: NDArray[np.int64],
) -> tuple[Crystal, Orbits]:
    """The operations take fractional coordinates x to `x @ matrix + shift`."""
    lattice = _symmetric_lattice(crystal.lattice, matrices)
    rotations = np.linalg.inv(lattice) @ matrices @ lattice
    coords = crystal.frac_coords.copy()
    of_atom, operation_of_atom = np.full((2, len(coords)), -1)
    centres: list[int] = []
    projectors = []
    # A supercell's shape may break some of the symmetry behind `labels`, and split their sets.
    while len(unplaced := np.flatnonzero(of_atom < 0)):
        new = unplaced[np.unique(labels[unplaced], return_index=True)[1]]
        images = (coords[new] @ matrices).transpose(1, 0, 2) + shifts[None]
        atoms = _nearest_atoms(crystal, images)
        is_fixed = atoms == new[:, None]
        if not is_fixed.any(axis=1).all():
            raise ValueError("The operations lack the identity.")
        # Averaging over the operations that fix a site puts the atom exactly on that site.
        weights = is_fixed / is_fixed.sum(axis=1, keepdims=True)
        moves = weights[:, None] @ _wrapped(images - coords[new, None])
        images += (moves[:, 0] @ matrices).transpose(1, 0, 2)
        coords[atoms] += _wrapped(images - coords[atoms])
        of_atom[atoms] = len(centres) + np.arange(len(new))[:, None]
        operation_of_atom[atoms] = np.arange(len(matrices))
        centres += new.tolist()
        projectors.append((weights @ rotations.reshape(-1, 9)).reshape(-1, 3, 3))
    atom_rotations = rotations[operation_of_atom]
    atom_rotations[centres] = np.eye(3)
    orbits = Orbits(
        np.array(centres),
        of_atom,
        atom_rotations,
        np.concatenate(projectors),
        _strain_projector(rotations),
    )
    return Crystal(lattice, crystal.numbers, coords), orbits


def _symmetric_lattice(
    lattice: NDArray[np.float64], matrices: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The lattice, strained without rotation so that the operations keep its lengths and angles."""
    metric = (matrices @ (lattice @ lattice.T) @ matrices.transpose(0, 2, 1)).mean(axis=0)
    inverse = np.linalg.inv(lattice)
    squares, axes = np.linalg.eigh(inverse @ metric @ inverse.T)
    return np.asarray(lattice @ (axes * np.sqrt(squares)) @ axes.T)


def _nearest_atoms(crystal: Crystal, points: NDArray[np.float64]) -> NDArray[np.int64]:
    from scipy.spatial import cKDTree  # takes half a second, which formulas need not wait for

    # Atoms lie far closer to their images than to each other, so the cell's angles don't matter.
    lengths = np.linalg.norm(crystal.lattice, axis=1)
    # A tiny negative number wraps to the box's very edge the first time.
    tree = cKDTree(crystal.frac_coords * lengths % lengths % lengths, boxsize=lengths)
    return np.asarray(tree.query(points * lengths)[1])


def _wrapped(offsets: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(offsets - offsets.round())


def _strain_projector(rotations: NDArray[np.float64]) -> NDArray[np.float64]:
    flat = rotations.reshape(-1, 9)
    average = (flat.T @ flat / len(flat)).reshape(3, 3, 3, 3).transpose(0, 2, 1, 3)
    return np.asarray((average + average.swapaxes(2, 3)).reshape(9, 9) / 2)
