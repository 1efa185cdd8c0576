"""CASTEP's cells. ASE splits them into blocks, but its own reader guesses at units."""

import io
import re
from typing import TYPE_CHECKING

import numpy as np

from hullcast.core.errors import quote
from hullcast.io.structures.cell import check_atom_count, lattice_from_parameters, refusal
from hullcast.io.structures.free_form import bare_lines, element_of, only_one, three_numbers

if TYPE_CHECKING:
    from ase import Atoms

KIND = "CASTEP cell"
_BOHR = 0.529177210903
_ANGSTROMS = {"ang": 1.0, "angstrom": 1.0, "bohr": _BOHR, "a0": _BOHR}
_ANGSTROMS |= {"pm": 0.01, "nm": 10, "cm": 1e8, "m": 1e10}


def castep_atoms(text: str) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms
    from ase.geometry import cellpar_to_cell

    text = "\n".join(bare_lines(text))
    form, unit, lines = _block(text, "lattice_cart", "lattice_abc")
    if len(lines) != (rows := 2 if form == "lattice_abc" else 3):
        raise refusal(f"The {KIND}'s {form} needs {rows} lines of three numbers.")
    cell = np.array(list(map(three_numbers, lines)))
    if form == "lattice_abc":
        lattice_from_parameters(*cell.tolist())  # refuses angles that make no cell
        cell = cellpar_to_cell(cell.ravel())
    cell *= unit

    form, unit, lines = _block(text, "positions_frac", "positions_abs")
    check_atom_count(len(lines))
    coords = [three_numbers(line, 1) for line in lines]
    positions = np.dot(coords, cell if form == "positions_frac" else unit)
    numbers = [element_of(line.split()[0]) for line in lines]
    fixed = FixAtoms([0]) if re.search(r"(?im)^%block ionic_constraints\n[^%]", text) else None
    atoms = Atoms(numbers, positions, cell=cell, pbc=True, constraint=fixed)
    atoms.new_array("occupancy", np.array(list(map(_share, lines))))
    return atoms


def _block(text: str, *names: str) -> tuple[str, float, list[str]]:
    """The one that is there: its name, its unit in Å, and its lines."""
    from ase.io.castep import read_freeform  # slow to import

    starts = re.findall(rf"(?im)^%block ({'|'.join(names)})$", text)
    name = only_one(starts, KIND, f"block of {' or '.join(names)}").lower()
    if not (block := re.search(rf"(?im)^%block {name}\n[^%]+%endblock {name}$", text)):
        raise refusal(f"The {KIND}'s {name} is empty or has no %ENDBLOCK. It may be cut short.")
    lines = read_freeform(io.StringIO(block[0]))[name][0].split("\n")
    unit = "ang" if " " in lines[0] else lines.pop(0).lower()
    if unit not in _ANGSTROMS:
        raise refusal(f"The {KIND}'s unit {quote(unit)} is none of {', '.join(_ANGSTROMS)}.")
    return name, _ANGSTROMS[unit], lines


def _share(line: str) -> float:
    """An atom on a shared site ends in MIXTURE:(site share)."""
    _, is_mixed, rest = line.lower().partition("mixture")
    return float(re.findall(r"[^\s:=(),]+", rest)[1]) if is_mixed else 1.0
