"""The library of structure types. Each is an average over crystals, and names no element.

A sublattice is the set of sites that one element fills in a type's crystals.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Lattice

from hullcast.core.arrays import Floats, Integers
from hullcast.core.material import Crystal
from hullcast.core.orbits import Operations
from hullcast.core.space_group import primitive_operations, with_operations
from hullcast.features.volumes import volume_shares

_SAME_POSITION = 1e-3  # in fractional coordinates
_USUAL_SPACING = 2.7  # Å


@dataclass(frozen=True, eq=False)
class TypeLibrary:
    """Cells and positions are those of the space group's standard primitive cell."""

    # A row for each type.
    names: NDArray[np.str_]
    space_groups: Integers
    members: Integers  # how many crystals it is the average of
    supports: Floats  # about how many of those lie near the hull
    cells: Floats  # (types, 6) edges at a volume of 1 for each atom, and angles
    volume_factors: Floats  # its volume, over the one that `atomic_volumes` give
    first_sites: Integers  # (types + 1,)
    # A row for each Wyckoff site.
    wyckoff_letters: NDArray[np.str_]
    site_atoms: Integers
    positions: Floats
    site_sublattices: Integers
    # A row for each sublattice: its geometry, and the mean chemistry of what fills it.
    profiles: NDArray[np.float16]
    electronegativities: Floats
    atomic_volumes: Floats  # Å³, for `volume_shares`

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as arrays:
            return cls(**arrays)

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez_compressed(content, **{f.name: getattr(self, f.name) for f in fields(self)})
        return content.getvalue()

    def __len__(self) -> int:
        return len(self.names)

    def sites(self, kind: int) -> slice:
        return slice(*self.first_sites[kind : kind + 2].tolist())

    def build(self, kind: int, site_numbers: Sequence[int]) -> Crystal:
        """The type with an element on each site, at the volume that those elements should take."""
        sites = _unit_cell(self, kind)
        numbers = np.array(site_numbers)[sites.numbers]
        scale = (self.volume_factors[kind] * self.atomic_volume(numbers)) ** (1 / 3)
        return Crystal(sites.lattice * scale, numbers, sites.frac_coords, sites.orbits)

    def atomic_volume(self, numbers: Integers) -> float:
        """In Å³, for each atom of a typical crystal of these atoms."""
        return float(volume_shares(numbers) @ self.atomic_volumes)


@lru_cache(maxsize=2_000)
def _unit_cell(library: TypeLibrary, kind: int) -> Crystal:
    """The type at a volume of 1 for each atom, with site indices in place of atomic numbers."""
    operations = primitive_operations(int(library.space_groups[kind]))
    orbits = [orbit_of(position, operations) for position in library.positions[library.sites(kind)]]
    sites = np.arange(len(orbits)).repeat(list(map(len, orbits)))
    lattice = Lattice.from_parameters(*library.cells[kind]).matrix
    # The symmetry is imposed at a real crystal's size, for which its tolerances are meant.
    cell = with_operations(Crystal(lattice * _USUAL_SPACING, sites, np.vstack(orbits)), operations)
    return cell.scaled(1 / _USUAL_SPACING)


def orbit_of(position: Floats, operations: Operations) -> Floats:
    """The distinct images of a position."""
    images = (position @ operations.matrices + operations.shifts) % 1.0
    gaps = images[:, None] - images
    is_same = np.abs(gaps - gaps.round()).max(axis=2) < _SAME_POSITION
    return np.asarray(images[is_same.argmax(axis=1) == np.arange(len(images))])
