"""The .res files of SHELX and AIRSS. pymatgen reads the cell and atoms, and gemmi the symmetry."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import quote
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import lattice_from_parameters, reduced_lattice, refusal
from hullcast.io.structures.cif_symmetry import Operators, expand, generated_operators, site_orders
from hullcast.io.structures.deferred import Deferred
from hullcast.io.structures.free_form import bare_lines, element_of, elements_named, only_one
from hullcast.io.structures.sites import FULL_OCCUPANCY, Sites, in_reduced_cell, without_repeats

if TYPE_CHECKING:
    from pymatgen.io.res import Ion

KIND = ".res file"
# A file runs to its END. Joined files often lack the line break after it.
_END = re.compile(r"\n[ \t]*[Ee][Nn][Dd](?:\b|(?=TITL))")
# The instructions that neither add nor move an atom. Any other line must be an atom.
_INSTRUCTION = re.compile(
    r"(?i)REM|(?:TITL|CELL|LATT|SYMM|SFAC|UNIT|ZERR|ACTA|ANIS|BASF|BIND|BOND|CGLS|CHIV|CONF|CONN"
    r"|DAMP|DANG|DEFS|DELU|DFIX|DISP|EADP|EQIV|EXTI|EXYZ|FLAT|FMAP|FREE|FVAR|HTAB|ISOR|L\.S\.|LIST"
    r"|MERG|MOLE|MORE|MPLA|OMIT|PLAN|RESI|RIGU|SADI|SAME|SHEL|SIMU|SIZE|SUMP|SWAT|TEMP|TWIN|WGHT)"
    r"(?![^\s_])|(?:AFIX|PART) \S+$"
)
# By the number after LATT. A positive one also means inversion.
_CENTRINGS = {
    1: (),
    2: ("x+1/2,y+1/2,z+1/2",),
    3: ("x+2/3,y+1/3,z+1/3",),
    4: ("x,y+1/2,z+1/2", "x+1/2,y,z+1/2"),
    5: ("x,y+1/2,z+1/2",),
    6: ("x+1/2,y,z+1/2",),
    7: ("x+1/2,y+1/2,z",),
}
# The lines of an AIRSS file that are no atoms, less the last, which has no line break.
_HEADER_LINES = 3


class _Symmetric(Deferred):
    @property
    def cell_atoms(self) -> int:
        return len(self.read().occupancies)


def list_res(text: str) -> Iterator[Deferred]:
    """Each of several that are joined."""
    start = 0
    for end in _END.finditer(text):
        part, start = text[start : end.start()].strip(), end.end()
        lines = part.count("\n") - part.count("\nREM") - _HEADER_LINES
        kind = Deferred if "\nLATT -1" in part and "SYMM" not in part.upper() else _Symmetric
        yield kind(KIND, max(lines, 0), partial(_sites, part))
    # After its END, SHELX lists peaks, which are no atoms.
    if not start or re.compile(r"(?im)^[ \t]*(?:TITL|CELL)").search(text, start):
        yield Deferred(KIND, 0, _refuse_unfinished)


def _refuse_unfinished() -> Sites:
    raise refusal(f"The {KIND} has no END, so it may be cut short.")


def _sites(text: str) -> Sites:
    from pymatgen.io.res import ResParser  # slow to import

    # A title may take several lines. Any other line that ends in = goes on in the next.
    text = re.sub(r"(?im)^[ \t]*REM.*|\A(?s:.*?)(?=^[ \t]*CELL\b)", "", text)
    lines = "\n".join(bare_lines(text)).upper().replace("=\n", " ").partition("\nHKLF")[0]
    given = partial(_arguments, lines)
    rows = [line.split() for line in lines.split("\n") if not _INSTRUCTION.match(line)]
    for row in rows:
        if len(row) < 5 or not row[1].isdigit():
            raise refusal(f"The {KIND}'s line {quote(' '.join(row))} is no atom. Send a CIF.")
    if not rows:
        raise refusal(f"The {KIND} has no atoms.")
    atom_lines = (" ".join([*row, "1"][:6]) for row in rows)
    plain = [f"CELL {only_one(given('CELL'), KIND, 'CELL')}", "SFAC", *atom_lines, "END"]
    parsed = ResParser._parse_str("\n".join(plain))
    cell, ions = parsed.CELL, parsed.SFAC.ions
    lattice = lattice_from_parameters([cell.a, cell.b, cell.c], [cell.alpha, cell.beta, cell.gamma])
    reduced_lattice(lattice)  # refuses a cell past the limits before its atoms are expanded

    species = [element_of(word) for word in re.findall(r"(?<!\S)[A-Z]\S*", " ".join(given("SFAC")))]
    numbers = np.array([_element(ion, species) for ion in ions])
    values = np.array([[*ion.pos, ion.occupancy] for ion in ions])
    # 10 is added to a value that refinement keeps fixed. Any more refers to a free variable.
    values[values > 5] -= 10
    if not (np.abs(values) < 5).all() or values[:, 3].min() <= 0:
        raise refusal(f"The {KIND} has free variables or empty sites. Send a CIF.")
    latt = int(only_one(given("LATT") or ["1"], KIND, "LATT"))
    triplets = (*given("SYMM"), *_CENTRINGS[abs(latt)], *["-x,-y,-z"] * (latt > 0))
    operators = generated_operators(triplets, lattice)
    listed = Crystal(lattice, numbers, values[:, :3])
    contents = zip(species, map(float, " ".join(given("UNIT")).split()), strict=False)
    if missing := [z for z, amount in contents if amount and z not in numbers]:
        raise refusal(f"The {KIND}'s UNIT has {SYMBOLS[missing[0]]}, but no atom is. Send a CIF.")
    return _expanded(listed, values[:, 3], operators)


def _arguments(lines: str, instruction: str) -> list[str]:
    return re.findall(rf"(?m)^{instruction} (.*)", lines)


def _element(ion: "Ion", species: list[int]) -> int:
    """SHELX goes by the place in SFAC, and AIRSS by the name, so they must agree."""
    number = next((z for z in elements_named(ion.specie) if z in species), 0)
    if species[ion.specie_num - 1 : ion.specie_num] != [number]:
        raise refusal(f"The atom {quote(ion.specie)} is not element {ion.specie_num} of SFAC.")
    return number


def _expanded(listed: Crystal, factors: NDArray[np.float64], operators: Operators) -> Sites:
    """SHELX divides an occupancy by the order of the site's symmetry. A plain 1 is a full site."""
    occupancies = np.where(factors == 1, 1.0, factors * site_orders(listed, operators))
    occupancies[np.abs(occupancies - 1) <= 1 - FULL_OCCUPANCY] = 1.0
    sites, _ = expand(Sites(listed, occupancies), operators)
    sites = replace(sites, atoms=in_reduced_cell(sites.atoms))
    # Without symmetry, two atoms in one place are a fault, as in a POSCAR.
    return without_repeats(sites) if len(operators) > 1 else sites
