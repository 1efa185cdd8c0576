"""Finds a cell's space group, and its equivalent sites."""

import logging
import os
from contextlib import suppress

import moyopy
import numpy as np
import spglib
from numpy.typing import NDArray

from hullcast.core.material import Crystal
from hullcast.core.quiet import quietly

TIGHT_SYMPREC = 0.01  # Å
# The Materials Project's settings, and so those of the models' labels.
_LOOSE_SYMPREC = 0.1
_ANGLE_TOLERANCE = 5.0
# Wide enough that moyo sees whatever spglib would find at its loose tolerance.
_SCOUTING_SYMPREC = 0.2
# In atoms of the primitive cell. spglib stops all other threads while it works, which past the
# first size takes over 0.1 s. Past the second, moyo's loose search can take seconds too.
_SPGLIB_ATOMS, _LOOSE_ATOMS = 150, 500

# Both libraries would write notices to the console.
os.environ.setdefault("SPGLIB_WARNING", "OFF")
logging.getLogger("moyo").setLevel(logging.ERROR)


def find_space_group(
    lattice: NDArray[np.float64], frac_coords: NDArray[np.float64], kinds: NDArray[np.int64]
) -> int | None:
    """As the Materials Project finds it, to within 0.1 Å."""
    cell = (lattice.tolist(), frac_coords.tolist(), kinds.tolist())
    number = None
    with suppress(ValueError):
        tight = moyopy.MoyoDataset(moyopy.Cell(*cell), symprec=TIGHT_SYMPREC)
        number, primitive = tight.number, tight.prim_std_cell
        cell = (primitive.basis, primitive.positions, primitive.numbers)
        if len(cell[2]) <= _SPGLIB_ATOMS and not _has_near_symmetry(primitive, number):
            return number
    if len(cell[2]) > _SPGLIB_ATOMS:
        with suppress(ValueError):
            if len(cell[2]) <= _LOOSE_ATOMS:
                return moyopy.MoyoDataset(moyopy.Cell(*cell), symprec=_LOOSE_SYMPREC).number
        return number
    with quietly(), suppress(spglib.SpglibError):
        if loose := spglib.get_symmetry_dataset(cell, _LOOSE_SYMPREC, _ANGLE_TOLERANCE):
            return loose.number
    return number


def space_group_of_crystal(crystal: Crystal) -> int | None:
    return find_space_group(crystal.lattice, crystal.frac_coords, crystal.numbers)


def primitive_cell(crystal: Crystal) -> Crystal:
    """The crystal itself where its symmetry can't be made out."""
    cell = moyopy.Cell(
        crystal.lattice.tolist(), crystal.frac_coords.tolist(), crystal.numbers.tolist()
    )
    with suppress(ValueError):
        found = moyopy.MoyoDataset(cell, symprec=TIGHT_SYMPREC).prim_std_cell
        return Crystal(np.array(found.basis), np.array(found.numbers), np.array(found.positions))
    return crystal


def site_orbits(crystal: Crystal, symprec: float) -> NDArray[np.int64]:
    """A label for each atom, shared by those that symmetry makes equivalent within `symprec` Å."""
    cell = moyopy.Cell(
        crystal.lattice.tolist(), crystal.frac_coords.tolist(), crystal.numbers.tolist()
    )
    with suppress(ValueError):
        return np.array(moyopy.MoyoDataset(cell, symprec=symprec).orbits)
    return np.arange(len(crystal.numbers))


def _has_near_symmetry(primitive: moyopy.Cell, number: int) -> bool:
    """Whether a loose search might find more than the space group `number`.

    Only spglib's loose search gives the Materials Project's answer, but moyo's is 20 times faster.
    """
    wide = moyopy.MoyoDataset(primitive, symprec=_SCOUTING_SYMPREC)
    # moyo narrows its tolerance where the operations that it finds make no group.
    return wide.number != number or wide.symprec < _SCOUTING_SYMPREC
