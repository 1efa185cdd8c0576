"""Structures from pymatgen and ASE."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pymatgen.core import DummySpecies, IStructure

from hullcast.core.elements import SYMBOLS
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import check_atom_count, refusal, refusing_failures
from hullcast.io.structures.sites import FULL_OCCUPANCY, Sites, in_reduced_cell

if TYPE_CHECKING:
    from ase import Atoms

_OCCUPANCY = re.compile(r"(?i)(?:site_)?occ(?:s|u|up|upanc(?:y|ies))?|sof")


class StructureObject:
    """A `ListedStructure` whose atoms are all at hand."""

    block = None

    def __init__(self, structure: "IStructure | Atoms") -> None:
        self.listed_atoms = self.cell_atoms = len(structure)
        self._structure = structure

    @refusing_failures("structure")
    def read(self) -> Sites:
        check_atom_count(self.cell_atoms)
        structure = self._structure
        if not self.cell_atoms:
            raise refusal("The structure has no atoms.")
        if not all(structure.pbc):
            raise refusal(
                "The structure is not periodic along all three axes, and hullcast knows bulk "
                "crystals only. If it is one, set its `pbc` to True."
            )
        sites = _of_pymatgen(structure) if isinstance(structure, IStructure) else _of_ase(structure)
        if not SYMBOLS.keys() >= set(sites.atoms.numbers.tolist()):
            raise refusal("The structure holds a dummy atom, which is no element.")
        return replace(sites, atoms=in_reduced_cell(sites.atoms))


def crystal_of_atoms(atoms: "Atoms") -> Crystal:
    coords = atoms.cell.scaled_positions(atoms.positions)
    return Crystal(atoms.cell.array.copy(), atoms.numbers.astype(np.int64), coords)


def _of_pymatgen(structure: IStructure) -> Sites:
    # One element may share a site with itself, in two oxidation states.
    shares: dict[tuple[int, int], float] = defaultdict(float)
    for row, site in enumerate(structure):
        for species, share in site.species.items():
            shares[row, 0 if isinstance(species, DummySpecies) else species.Z] += share
    rows, numbers = np.array(list(shares)).T
    occupancies = np.array(list(shares.values()), dtype=float)
    occupancies[np.abs(occupancies - 1) <= 1 - FULL_OCCUPANCY] = 1.0
    crystal = Crystal(structure.lattice.matrix, numbers, structure.frac_coords[rows])
    is_free = all(np.all(site.properties.get("selective_dynamics", True)) for site in structure)
    return Sites(crystal, occupancies, has_fixed_atoms=not is_free)


def _of_ase(atoms: "Atoms") -> Sites:
    # From a disordered CIF, ASE keeps each site's commonest element, and notes the shares here.
    noted = atoms.info.get("occupancy", 1.0)
    shares = [min(site.values()) for site in noted.values()] if isinstance(noted, dict) else noted
    if (np.asarray(shares, dtype=float) < FULL_OCCUPANCY).any():
        raise refusal(
            "These Atoms stand for partly occupied sites, which ASE can't hold. "
            "Pass the CIF itself, or a pymatgen Structure."
        )
    if not np.isfinite(atoms.cell.array).all() or not atoms.cell.volume:
        raise refusal("The Atoms need a cell with a volume.")
    columns = (column for name, column in atoms.arrays.items() if _OCCUPANCY.fullmatch(name))
    occupancies = next(columns, np.ones(len(atoms))).astype(float).reshape(len(atoms))
    if not (occupancies > 0).all():
        raise refusal("Each occupancy must be above 0. Leave out the empty sites.")
    occupancies[np.abs(occupancies - 1) <= 1 - FULL_OCCUPANCY] = 1.0
    return Sites(crystal_of_atoms(atoms), occupancies, has_fixed_atoms=bool(atoms.constraints))
