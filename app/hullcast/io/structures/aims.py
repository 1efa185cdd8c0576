"""FHI-aims's geometries, which its own pyfhiaims reads."""

import re
from typing import TYPE_CHECKING

from hullcast.core.errors import quote
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.free_form import bare_lines, element_of

if TYPE_CHECKING:
    from ase import Atoms

KIND = "FHI-aims geometry"


def aims_atoms(text: str) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms
    from pyfhiaims import AimsGeometry

    lines = bare_lines(text)
    fixed = any(re.match(r"(?i)constrain_relaxation (?!\.f)", line) for line in lines)
    vectors = [line for line in lines if line.startswith("lattice_vector ")]
    if len(vectors) != 3:
        raise refusal(f"The {KIND} needs three lattice vectors, and has {len(vectors)}.")
    # An `empty` site is left out, since it holds basis functions and no atom.
    sites = [line for line in lines if line.lower().startswith(("atom", "pseudocore"))]
    check_atom_count(len(sites))
    for line in sites:
        if not re.match(r"atom(?:_frac)?(?: \S+){3} (?!X\b|Emptium)", line):
            raise refusal(f"The line {quote(line)} is no atom or atom_frac with a species.")
    geometry = AimsGeometry.from_strings(vectors + sites)
    return Atoms(
        [element_of(atom.symbol) for atom in geometry.atoms],
        [atom.position for atom in geometry.atoms],
        cell=geometry.lattice_vectors,
        pbc=True,
        constraint=FixAtoms([0]) if fixed else None,
    )
