"""Crystals as the text of a CIF or a POSCAR.

pymatgen's writers would take longer than a small cell's relaxation.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import gemmi
import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.core.material import Crystal
from hullcast.core.space_group import conventional_cell
from hullcast.io.structures.cell import cell_parameters

_CELL_TAGS = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_SITE_TAGS = ("label", "type_symbol", "fract_x", "fract_y", "fract_z", "occupancy")


def write_cif(crystal: Crystal) -> str:
    """In P1, with every atom listed."""
    return _cif(_right_handed(crystal), gemmi.SpaceGroup("P 1"), range(len(crystal.numbers)))


def write_symmetric_cif(crystal: Crystal) -> str:
    """With its space group, on the conventional cell."""
    cell, group, centres = conventional_cell(_right_handed(crystal))
    places = {z: place for place, z in enumerate(dict.fromkeys(crystal.numbers.tolist()))}
    return _cif(cell, group, sorted(centres, key=lambda atom: places[cell.numbers[atom]]))


def write_poscar(crystal: Crystal) -> str:
    """In the cell's own orientation, with one block for each element, in the cell's order."""
    crystal, counts = as_in_poscar(crystal), Counter(crystal.numbers.tolist())
    lines = [
        crystal.composition.formula,
        "1.0",
        *_rows(crystal.lattice),
        " ".join(SYMBOLS[z] for z in counts),
        " ".join(map(str, counts.values())),
        "Direct",
        *_rows(crystal.frac_coords),
    ]
    return "\n".join([*lines, ""])


def as_in_poscar(crystal: Crystal) -> Crystal:
    """The very numbers that its POSCAR holds: right-handed, grouped by element, and rounded."""
    crystal, numbers = _right_handed(crystal), crystal.numbers.tolist()
    order = np.argsort([numbers.index(z) for z in numbers], stable=True)
    lattice = [[round(x, 8) + 0.0 for x in row] for row in crystal.lattice.tolist()]
    coords = _wrapped(crystal.frac_coords[order]).round(8)
    return Crystal(np.array(lattice), crystal.numbers[order], coords)


def _cif(crystal: Crystal, group: gemmi.SpaceGroup, atoms: Sequence[int]) -> str:
    symbols, positions = _symbols(crystal), _rows(_wrapped(crystal.frac_coords[atoms]))
    parameters = zip(_CELL_TAGS, cell_parameters(crystal.lattice), strict=True)
    counts = " ".join(f"{symbol}{count}" for symbol, count in Counter(symbols).items())
    sites = enumerate(zip((symbols[atom] for atom in atoms), positions, strict=True), 1)
    lines = [
        f"data_{crystal.composition.formula}",
        f"_chemical_formula_sum '{counts}'",
        f"_symmetry_space_group_name_H-M '{group.hm}'",
        f"_symmetry_Int_Tables_number {group.number}",
        *(f"_cell_{tag} {value:.8f}" for tag, value in parameters),
        f"loop_\n_symmetry_equiv_pos_as_xyz\n{_triplets(group.xhm())}\nloop_",
        *(f"_atom_site_{tag}" for tag in _SITE_TAGS),
        *(f"{symbol}{number} {symbol} {position} 1" for number, (symbol, position) in sites),
    ]
    return "\n".join([*lines, ""])


@cache
def _triplets(group: str) -> str:
    operators = gemmi.SpaceGroup(group).operations()
    return "\n".join(f"'{operator.triplet().replace(',', ', ')}'" for operator in operators)


def _right_handed(crystal: Crystal) -> Crystal:
    """VASP needs that, and a CIF's lengths and angles would mirror any other. No atom moves."""
    if np.linalg.det(crystal.lattice) > 0:
        return crystal
    return Crystal(-crystal.lattice, crystal.numbers, -crystal.frac_coords)


def _symbols(crystal: Crystal) -> list[str]:
    return [SYMBOLS[z] for z in crystal.numbers.tolist()]


def _wrapped(coords: np.ndarray) -> np.ndarray:
    return np.asarray(coords.round(8) % 1.0)


def _rows(vectors: np.ndarray) -> list[str]:
    return [f"{x:z.8f} {y:z.8f} {z:z.8f}" for x, y, z in vectors.tolist()]
