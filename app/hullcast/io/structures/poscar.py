"""Structures in VASP's POSCAR format."""

import re
from itertools import takewhile

import numpy as np

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import quote
from hullcast.core.material import Crystal
from hullcast.core.quiet import quietly
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.sites import ListedStructure, Sites, in_reduced_cell
from hullcast.io.typography import PLAIN_CHARACTERS

_NUMBER = r"[-+]?[\d.][\d.eEdD+-]{0,40}"
_SCALE = re.compile(rf"{_NUMBER}(?:\s|$)")
_VECTOR = re.compile(rf"(?:(?:{_NUMBER}|nan|inf)(?:\s+|$)){{3}}", re.I)


def looks_like_poscar(text: str) -> bool:
    lines = _body(text[:2000])
    return len(lines) > 4 and bool(_SCALE.match(lines[0])) and all(map(_VECTOR.match, lines[1:4]))


def list_poscar(text: str) -> list[ListedStructure]:
    if not looks_like_poscar(text):
        raise refusal("A POSCAR starts with a title, a scale factor and three lattice vectors.")
    lines = _body(text)
    header = list(takewhile(lambda line: not re.match("(?i)sel|dir|car|[dck]$", line), lines[4:24]))
    words = " ".join(header).split()
    counts = [int(word) for word in words if re.fullmatch("[0-9]{1,9}", word)]
    # POTCAR names such as Fe_pv, and the hashes that VASP 6 adds, are not part of the symbol.
    symbols = [re.split("[_/]", word)[0] for word in words if not word.isdigit()]
    if not symbols:
        raise refusal(
            "The POSCAR has no element symbols, as in VASP 4. Add a line of them above the counts."
        )
    for symbol in symbols:
        if symbol not in ATOMIC_NUMBERS:
            raise refusal(f"The POSCAR names {quote(symbol)}, which is not an element.")
    if len(symbols) != len(counts) or not all(counts):
        raise refusal("The POSCAR needs one positive count for each element symbol.")
    check_atom_count(sum(counts))
    tidy = [*lines[:4], " ".join(symbols), " ".join(map(str, counts)), *lines[4 + len(header) :]]
    return [_PoscarStructure(tidy, sum(counts))]


class _PoscarStructure:
    block = None

    def __init__(self, lines: list[str], atoms: int) -> None:
        self.listed_atoms = self.cell_atoms = atoms
        self._lines = lines

    def read(self) -> Sites:
        return _read(self._lines, self.cell_atoms)


def _body(text: str) -> list[str]:
    """The lines after the title, without comments. A blank line comes before any velocities."""
    lines = [
        re.split("[#!]", line)[0].strip() for line in text.translate(PLAIN_CHARACTERS).splitlines()
    ]
    scale = next((row for row in range(1, len(lines) - 1) if _SCALE.fullmatch(lines[row])), 1)
    return list(takewhile(bool, lines[scale:]))


def _read(lines: list[str], atoms: int) -> Sites:
    from pymatgen.io.vasp.inputs import Poscar  # takes a second, which formulas need not wait for

    listed = sum(1 for line in lines[6:] if _VECTOR.match(line))
    if listed != atoms and "lattice velocities" not in " ".join(lines).lower():
        raise refusal(f"The POSCAR's counts add up to {atoms} atoms, but it lists {listed}.")
    try:
        with quietly():
            structure = Poscar.from_str(
                "\n".join(["title", *lines]), read_velocities=False
            ).structure
    except (ValueError, IndexError, ArithmeticError):
        raise refusal(
            "The POSCAR can't be read. It needs one scale factor, a cell with a volume, "
            "a line that says Direct or Cartesian, and three numbers for each atom."
        ) from None
    cell = Crystal(
        structure.lattice.matrix, np.array(structure.atomic_numbers), structure.frac_coords
    )
    return Sites(in_reduced_cell(cell), np.ones(atoms))
