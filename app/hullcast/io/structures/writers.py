"""Crystals as the text of a CIF or a POSCAR.

pymatgen's writers would take longer than a small cell's relaxation.
"""

from collections import Counter
from itertools import groupby

import numpy as np
from pymatgen.core import Lattice

from hullcast.core.elements import SYMBOLS
from hullcast.core.material import Crystal

_CELL_TAGS = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
_SITE_TAGS = ("label", "type_symbol", "fract_x", "fract_y", "fract_z", "occupancy")


def write_cif(crystal: Crystal) -> str:
    """In P1, with every atom listed."""
    symbols = _symbols(crystal)
    # Lengths and angles describe a right-handed cell, so a left-handed one would be mirrored.
    coords = crystal.frac_coords * np.sign(np.linalg.det(crystal.lattice))
    parameters = zip(_CELL_TAGS, Lattice(crystal.lattice).parameters, strict=True)
    counts = " ".join(f"{symbol}{count}" for symbol, count in Counter(symbols).items())
    sites = enumerate(zip(symbols, _rows(_wrapped(coords)), strict=True), 1)
    lines = [
        f"data_{crystal.composition.formula}",
        f"_chemical_formula_sum '{counts}'",
        "_symmetry_space_group_name_H-M 'P 1'",
        "_symmetry_Int_Tables_number 1",
        *(f"_cell_{tag} {value:.8f}" for tag, value in parameters),
        "loop_\n_symmetry_equiv_pos_as_xyz\n'x, y, z'\nloop_",
        *(f"_atom_site_{tag}" for tag in _SITE_TAGS),
        *(f"{symbol}{number} {symbol} {position} 1" for number, (symbol, position) in sites),
    ]
    return "\n".join([*lines, ""])


def write_poscar(crystal: Crystal) -> str:
    """With the atoms in their own order, and the cell in its own orientation."""
    runs = [(symbol, len(list(atoms))) for symbol, atoms in groupby(_symbols(crystal))]
    lines = [
        crystal.composition.formula,
        "1.0",
        *_rows(crystal.lattice),
        " ".join(symbol for symbol, _ in runs),
        " ".join(str(count) for _, count in runs),
        "Direct",
        *_rows(_wrapped(crystal.frac_coords)),
    ]
    return "\n".join([*lines, ""])


def _symbols(crystal: Crystal) -> list[str]:
    return [SYMBOLS[z] for z in crystal.numbers.tolist()]


def _wrapped(coords: np.ndarray) -> np.ndarray:
    return np.asarray(coords.round(8) % 1.0)


def _rows(vectors: np.ndarray) -> list[str]:
    return [f"{x:z.8f} {y:z.8f} {z:z.8f}" for x, y, z in vectors.tolist()]
