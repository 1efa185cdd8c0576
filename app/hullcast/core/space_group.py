"""Finds a cell's symmetry: the operations that it has exactly, and its space group."""

import logging
import os
from contextlib import suppress
from functools import cache

import gemmi
import moyopy
import numpy as np
import spglib

from hullcast.core.arrays import Integers
from hullcast.core.material import Crystal
from hullcast.core.orbits import Operations, Orbits, impose
from hullcast.core.quiet import quietly

TIGHT_SYMPREC = 0.01  # Å
# The Materials Project's settings, and so those of the models' labels.
LOOSE_SYMPREC = 0.1
_ANGLE_TOLERANCE = 5.0
# Wide enough that moyo sees whatever spglib would find at its loose tolerance. Only spglib gives
# the Materials Project's answer, but moyo is 20 times faster, and mostly shows that it is the same.
_WIDE_SYMPREC = 0.2
# In atoms of the primitive cell. spglib stops all other threads while it works, which past the
# first size takes over 0.1 s. Past the second, moyo's loose search can take seconds too.
_SPGLIB_ATOMS, _LOOSE_ATOMS = 150, 500

# Both libraries would write notices to the console.
os.environ.setdefault("SPGLIB_WARNING", "OFF")
logging.getLogger("moyo").setLevel(logging.ERROR)


def find_symmetry(crystal: Crystal) -> tuple[Crystal, int | None]:
    """`symmetrized` and `space_group_of` together, which for most cells takes one search."""
    if wide := _wide_search(crystal):
        exact = with_operations(crystal, _operations(wide.number, wide.operations))
        moves = (exact.frac_coords - crystal.frac_coords) @ crystal.lattice
        misfit = max(np.abs(moves).max(), np.abs(exact.lattice - crystal.lattice).max())
        if misfit < TIGHT_SYMPREC / 10:
            return exact, wide.number
    tight = _search(crystal, TIGHT_SYMPREC)
    return _with_found(crystal, tight), _loose_space_group(crystal, tight)


def symmetrized(crystal: Crystal, symprec: float = TIGHT_SYMPREC) -> Crystal:
    """The crystal with its orbits, moved onto the symmetry that it has to within `symprec` Å."""
    return crystal if crystal.orbits else _with_found(crystal, _search(crystal, symprec))


def more_symmetric(crystal: Crystal, symprec: float, *, than: Crystal) -> Crystal | None:
    """The crystal symmetrized anew, or None unless that gives it more symmetry than the other."""
    assert than.orbits
    if than.orbits.is_rigid:
        return None
    found = _search(crystal, symprec)
    is_more = found and found.operations.num_operations > than.orbits.order
    return _with_found(crystal, found) if is_more else None


def without_symmetry(crystal: Crystal) -> Crystal:
    """The crystal in P1, so that every atom is free to move on its own."""
    orbits = Orbits.without_symmetry(len(crystal.numbers))
    return Crystal(crystal.lattice, crystal.numbers, crystal.frac_coords, orbits)


def with_operations(crystal: Crystal, operations: Operations) -> Crystal:
    if len(operations.matrices) == 1:
        return without_symmetry(crystal)
    lattice, coords, orbits = impose(
        operations, crystal.lattice, crystal.numbers, crystal.frac_coords
    )
    return Crystal(lattice, crystal.numbers, coords, orbits)


def space_group_of(crystal: Crystal) -> int | None:
    """Its number as the Materials Project finds it, within 0.1 Å. `numbers` may be any labels."""
    wide = crystal.orbits and _wide_search(crystal)
    if wide and crystal.orbits and wide.number == crystal.orbits.space_group:
        return wide.number
    return _loose_space_group(crystal, _search(crystal, TIGHT_SYMPREC))


def primitive_cell(crystal: Crystal, symprec: float = TIGHT_SYMPREC) -> Crystal:
    """The standard primitive cell, or the crystal itself where its symmetry can't be made out."""
    found = _search(crystal, symprec)
    return _crystal(found.prim_std_cell) if found else crystal


def conventional_cell(crystal: Crystal) -> tuple[Crystal, gemmi.SpaceGroup, list[int]]:
    """The standard conventional cell, its space group in that setting, and one atom per orbit."""
    if (found := _search(crystal, TIGHT_SYMPREC)) is None:
        return crystal, gemmi.SpaceGroup("P 1"), list(range(len(crystal.numbers)))
    hall = moyopy.HallSymbolEntry(found.hall_number).hall_symbol
    group = gemmi.find_spacegroup_by_ops(gemmi.symops_from_hall(hall.replace("=", '"')))
    seitz = np.array([operator.float_seitz() for operator in group.operations()])
    operations = Operations(
        found.number, seitz[:, :3, :3].swapaxes(1, 2).copy(), seitz[:, :3, 3].copy()
    )
    cell = with_operations(_crystal(found.std_cell), operations)
    assert cell.orbits
    return cell, group, cell.orbits.centres.tolist()


def reduced_cell(crystal: Crystal) -> Crystal:
    """The same atoms on the shortest axes."""
    lattice = np.array(moyopy.minkowski_reduce(crystal.lattice.tolist())[0])
    coords = crystal.frac_coords @ crystal.lattice @ np.linalg.inv(lattice)
    return Crystal(lattice, crystal.numbers, coords % 1.0)


def pearson_symbol(space_group: int, primitive_atoms: int) -> str:
    """
    >>> pearson_symbol(225, 2), pearson_symbol(167, 10)
    ('cF8', 'hR30')
    """
    group = gemmi.find_spacegroup_by_number(space_group)
    system, centring = group.crystal_system_str(), group.centring_type().replace("A", "C")
    family = {"triclinic": "a", "trigonal": "h"}.get(system, system[0])
    if family == "o":
        centring = centring.replace("C", "S")
    return f"{family}{centring}{primitive_atoms * len(group.operations().cen_ops)}"


def site_orbits(crystal: Crystal, symprec: float) -> Integers:
    """A label for each atom, shared by those that symmetry makes equivalent within `symprec` Å."""
    found = _search(crystal, symprec)
    return np.array(found.orbits) if found else np.arange(len(crystal.numbers))


@cache
def primitive_operations(space_group: int) -> Operations:
    """The operations of the space group's standard primitive cell."""
    return _operations(space_group, moyopy.operations_from_number(space_group, primitive=True))


def _search(crystal: Crystal, symprec: float) -> moyopy.MoyoDataset | None:
    with suppress(ValueError):
        return moyopy.MoyoDataset(moyopy.Cell(*_lists(crystal)), symprec=symprec)
    return None


def _wide_search(crystal: Crystal) -> moyopy.MoyoDataset | None:
    """The symmetry within 0.2 Å. None for a large cell, or where moyo had to narrow that."""
    wide = _search(crystal, _WIDE_SYMPREC) if len(crystal.numbers) <= _SPGLIB_ATOMS else None
    return wide if wide and wide.symprec >= _WIDE_SYMPREC else None


def _loose_space_group(crystal: Crystal, tight: moyopy.MoyoDataset | None) -> int | None:
    number = None
    if tight:
        number, crystal = tight.number, _crystal(tight.prim_std_cell)
        if (wide := _wide_search(crystal)) and wide.number == number:
            return number
    if len(crystal.numbers) <= _SPGLIB_ATOMS:
        with quietly(), suppress(spglib.SpglibError):
            if found := spglib.get_symmetry_dataset(
                _lists(crystal), LOOSE_SYMPREC, _ANGLE_TOLERANCE
            ):
                return found.number
    elif len(crystal.numbers) <= _LOOSE_ATOMS and (loose := _search(crystal, LOOSE_SYMPREC)):
        return loose.number
    return number


def _with_found(crystal: Crystal, found: moyopy.MoyoDataset | None) -> Crystal:
    if found is None:
        return without_symmetry(crystal)
    return with_operations(crystal, _operations(found.number, found.operations))


def _operations(space_group: int, found: moyopy.Operations) -> Operations:
    matrices = np.array(found.rotations, dtype=float).transpose(0, 2, 1).copy()
    return Operations(space_group, matrices, np.array(found.translations))


def _lists(crystal: Crystal) -> tuple[list[list[float]], list[list[float]], list[int]]:
    return crystal.lattice.tolist(), crystal.frac_coords.tolist(), crystal.numbers.tolist()


def _crystal(cell: moyopy.Cell) -> Crystal:
    return Crystal(np.array(cell.basis), np.array(cell.numbers), np.array(cell.positions))
