"""Orbits: the sets of atoms that a cell's symmetry makes equivalent.

A potential needs to run on only one atom of each orbit, its centre, and a relaxation must move the
rest in step with it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.kernels import kernel
from hullcast.core.limits import CLOSEST_SITES

_IDENTITY = np.eye(3)


class Operations(NamedTuple):
    """A space group's operations. They take fractional coordinates x to `x @ matrix + shift`."""

    space_group: int
    matrices: Floats  # (operations, 3, 3)
    shifts: Floats  # (operations, 3)


@dataclass(frozen=True, slots=True, eq=False)
class Orbits:
    """A cell's orbits. All matrices are Cartesian, and act on row vectors from the right."""

    space_group: int  # that the cell has exactly
    order: int  # the number of its operations in this cell
    centres: Integers  # (orbits,) the atom that stands for each orbit
    of_atom: Integers  # (atoms,) each atom's orbit
    rotations: Floats  # (atoms, 3, 3) turn a vector at the centre into the atom's
    site_projectors: Floats  # (orbits, 3, 3) onto the directions a centre may move in
    strain_projector: Floats  # (9, 9) onto the strains that keep the symmetry

    @classmethod
    def without_symmetry(cls, atoms: int) -> Self:
        each, identities = np.arange(atoms), np.repeat(_IDENTITY[None], atoms, axis=0)
        return cls(1, 1, each, each, identities, identities, _ANY_STRAIN)

    @property
    def is_rigid(self) -> bool:
        """Whether the cell can only change its volume."""
        return bool(self.strain_projector.trace() + self.site_projectors.trace(0, 1, 2).sum() < 1.5)

    def spread(self, vectors: Floats) -> Floats:
        """From a vector (orbits, 3) at each centre, the equivalent one (atoms, 3) at each atom."""
        return np.asarray((vectors[self.of_atom, None] @ self.rotations)[:, 0])


def impose(
    operations: Operations, lattice: Floats, numbers: Integers, frac_coords: Floats
) -> tuple[Floats, Floats, Orbits]:
    """The nearest lattice and coordinates that have exactly this symmetry, and their orbits."""
    space_group, matrices, shifts = operations
    rotations = np.linalg.inv(lattice) @ matrices @ lattice
    # Most cells were written with their symmetry, to more places than any model can tell.
    if np.abs((rotations @ rotations.transpose(0, 2, 1)) - _IDENTITY).max() > 1e-7:
        lattice = symmetric_lattice(lattice, matrices)
        rotations = np.linalg.inv(lattice) @ matrices @ lattice

    coords, atoms = np.array(frac_coords, order="C"), len(numbers)
    of_atom, centres = np.full(atoms, -1), np.empty(atoms, dtype=np.int64)
    turns, projectors = np.zeros((2, atoms, 3, 3))
    count = _place_orbits(
        *(lattice, np.array(numbers), coords, matrices, shifts, rotations),
        *(of_atom, centres, turns, projectors),
    )
    strains = _strain_projector(rotations)
    orbits = Orbits(
        space_group, len(matrices), centres[:count], of_atom, turns, projectors[:count], strains
    )
    return lattice, coords, orbits


def symmetric_lattice(lattice: Floats, matrices: Floats) -> Floats:
    """The lattice, strained without rotation so that the operations keep its lengths and angles."""
    metric = (matrices @ (lattice @ lattice.T) @ matrices.transpose(0, 2, 1)).sum(axis=0)
    inverse = np.linalg.inv(lattice)
    squares, axes = np.linalg.eigh(inverse @ metric @ inverse.T / len(matrices))
    return np.asarray(lattice @ (axes * np.sqrt(squares)) @ axes.T)


@kernel
def _place_orbits(
    lattice: Floats,
    numbers: Integers,
    coords: Floats,
    matrices: Floats,
    shifts: Floats,
    rotations: Floats,
    of_atom: Integers,
    centres: Integers,
    turns: Floats,
    projectors: Floats,
) -> int:
    """Moves `coords` onto the symmetry, fills the last four arrays, and counts the orbits."""
    count = 0
    images, targets = np.empty((len(matrices), 3)), np.empty(len(matrices), np.int64)
    gap, move = np.empty(3), np.empty(3)
    for centre in range(len(numbers)):
        if of_atom[centre] >= 0:
            continue
        fixing, move[0], move[1], move[2] = 0, 0.0, 0.0, 0.0
        for op in range(len(matrices)):
            for x in range(3):
                images[op, x] = shifts[op, x]
                for y in range(3):
                    images[op, x] += coords[centre, y] * matrices[op, y, x]
            least, targets[op] = np.inf, centre
            for atom in range(centre, len(numbers)):
                if numbers[atom] != numbers[centre] or of_atom[atom] >= 0:
                    continue
                square = 0.0
                for x in range(3):
                    gap[x] = images[op, x] - coords[atom, x]
                    gap[x] -= np.rint(gap[x])
                for x in range(3):
                    square += (
                        gap[0] * lattice[0, x] + gap[1] * lattice[1, x] + gap[2] * lattice[2, x]
                    ) ** 2
                if square < least:
                    least, targets[op] = square, atom
                    if square < (CLOSEST_SITES / 2) ** 2:  # no other atom can be nearer
                        break
            if targets[op] == centre:
                # Averaging over the operations that fix a site puts the atom exactly on that site.
                fixing += 1
                for x in range(3):
                    offset = images[op, x] - coords[centre, x]
                    move[x] += offset - np.rint(offset)
                    for y in range(3):
                        projectors[count, x, y] += rotations[op, x, y]
        for op in range(len(matrices)):
            atom = targets[op]
            if of_atom[atom] >= 0:
                continue
            of_atom[atom] = count
            for x in range(3):
                offset = images[op, x] - coords[atom, x]
                for y in range(3):
                    offset += move[y] / fixing * matrices[op, y, x]
                    turns[atom, x, y] = 1.0 * (x == y) if atom == centre else rotations[op, x, y]
                coords[atom, x] += offset - np.rint(offset)
        for x in range(3):
            for y in range(3):
                projectors[count, x, y] /= fixing
        centres[count] = centre
        count += 1
    return count


def _strain_projector(rotations: Floats) -> Floats:
    flat = rotations.reshape(-1, 9)
    average = (flat.T @ flat / len(flat)).reshape(3, 3, 3, 3).transpose(0, 2, 1, 3)
    return np.asarray((average + average.swapaxes(2, 3)).reshape(9, 9) / 2)


_ANY_STRAIN = _strain_projector(_IDENTITY[None])
