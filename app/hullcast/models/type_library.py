"""The library of structure types. Each is an average over crystals, and names no element.

A sublattice is the set of sites that one element fills in a type's crystals.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Self

import moyopy
import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Lattice

from hullcast.core.material import Crystal
from hullcast.features.volumes import volume_shares

_SAME_POSITION = 1e-3  # in fractional coordinates


@dataclass(frozen=True, eq=False)
class TypeLibrary:
    """Cells and positions are those of the space group's standard primitive cell."""

    # A row for each type.
    names: NDArray[np.str_]
    space_groups: NDArray[np.int64]
    members: NDArray[np.int64]  # how many crystals it is the average of
    supports: NDArray[np.float64]  # about how many of those lie near the hull
    cells: NDArray[np.float64]  # (types, 6) edges at a volume of 1 for each atom, and angles
    volume_factors: NDArray[np.float64]  # its volume, over the one that `atomic_volumes` give
    first_sites: NDArray[np.int64]  # (types + 1,)
    # A row for each Wyckoff site.
    wyckoff_letters: NDArray[np.str_]
    site_atoms: NDArray[np.int64]
    positions: NDArray[np.float64]
    site_sublattices: NDArray[np.int64]
    # A row for each sublattice: its geometry, and the mean chemistry of what fills it.
    profiles: NDArray[np.float16]
    electronegativities: NDArray[np.float64]
    atomic_volumes: NDArray[np.float64]  # Å³, for `volume_shares`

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
        rotations, shifts = primitive_operations(int(self.space_groups[kind]))
        coords, counts = [], []
        for position in self.positions[self.sites(kind)]:
            images = (rotations @ position + shifts) % 1.0
            gaps = images[:, None] - images
            is_same = np.abs(gaps - gaps.round()).max(axis=2) < _SAME_POSITION
            coords.append(images[is_same.argmax(axis=1) == np.arange(len(images))])
            counts.append(len(coords[-1]))
        numbers = np.repeat(site_numbers, counts)
        # VASP needs each element's atoms together.
        order = np.argsort(numbers, stable=True)
        volume = self.volume_factors[kind] * volume_shares(numbers) @ self.atomic_volumes
        lattice = Lattice.from_parameters(*self.cells[kind]).matrix * volume ** (1 / 3)
        return Crystal(lattice, numbers[order], np.concatenate(coords)[order])


@cache
def primitive_operations(space_group: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """They take fractional coordinates x to `rotation @ x + shift`."""
    operations = moyopy.operations_from_number(space_group, primitive=True)
    return np.array(operations.rotations, dtype=float), np.array(operations.translations)
