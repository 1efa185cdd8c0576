"""What a potential takes: the bonds of each symmetry-distinct atom, within a smooth cutoff."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.arrays import Floats, Integers, offsets, row_places
from hullcast.core.batch import CrystalBatch
from hullcast.core.kernels import kernel
from hullcast.core.neighbours import Bonds
from hullcast.features.radii import covalent_radii

# In Å. Rows of bonds are padded with bonds of this length, which is beyond every cutoff.
PADDING_LENGTH = 8.0
_SAME_BOND = 1e-3  # Å


class Cutoff(BaseModel):
    """Two atoms interact up to `base + per_radius * (sum of their covalent radii)`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    base: float = Field(description="In Å")
    per_radius: float = 0.0

    def halves(self, numbers: Integers) -> Floats:
        """Each atom's part of the cutoff, in Å. A pair's cutoff is the sum of its two parts."""
        return self.base / 2 + self.per_radius * covalent_radii()[numbers]


@dataclass(frozen=True)
class Frames:
    """The bonds of some crystals as a network's input, with a padded row for each centre."""

    batch: CrystalBatch
    centres: Integers  # the batch's centre in each row
    vectors: NDArray[np.float32]  # (rows, width, 3) Å
    sites: Integers  # (rows, width) the batch's atom at each bond's far end, or -1
    far_rows: NDArray[np.int32]  # (rows, width) the row that stands for that atom
    # (rows, width) the flat place, in that row, of the same bond as seen from its far end.
    reverses: NDArray[np.int32]

    @classmethod
    def of(
        cls,
        batch: CrystalBatch,
        bonds: Bonds,
        first_bonds: Integers,
        crystals: Integers,
        width: int,
    ) -> Self:
        """`first_bonds` says where each centre's bonds begin. None has more than `width`."""
        rows = int((batch.first_centres[crystals + 1] - batch.first_centres[crystals]).sum())
        arrays = (
            np.empty(rows, np.int64),
            np.zeros((rows, width, 3), np.float32),
            np.empty((rows, width), np.int64),
            np.empty((rows, width), np.int32),
            np.empty((rows, width), np.int32),
        )
        symmetry = batch.first_centres, batch.atom_centres, batch.rotations
        _fill_rows(crystals, *symmetry, first_bonds, bonds.site, bonds.vector, *arrays)
        return cls(batch, *arrays)

    def tensors(self) -> dict[str, NDArray[Any]]:
        """The inputs of a network whose messages run along the bonds."""
        return {
            "numbers": self.batch.numbers[self.batch.centre_atoms[self.centres]].astype(np.int32),
            "orbit_sizes": self.batch.orbit_sizes[self.centres].astype(np.float32),
            "bond_vectors": self.vectors,
            "bond_centres": self.far_rows,
            "bond_reverses": self.reverses,
        }

    def site_tensors(self) -> dict[str, NDArray[Any]]:
        """Further inputs, of a network that hands its features from the centres to every atom.

        The gradient of a gather is a scatter, which ONNX Runtime can't do safely. So each gather
        comes with the list of who takes from each row, and its gradient is another gather.
        """
        places = np.flatnonzero(self.sites >= 0)
        # The first centre is listed whether or not it has a neighbour, so that no list is empty.
        ends = np.append(self.sites.ravel()[places], self.batch.centre_atoms[self.centres[0]])
        atoms, first, sites = np.unique(ends, return_index=True, return_inverse=True)
        site_centres = np.append(self.far_rows.ravel()[places], 0)[first]
        bond_sites = np.zeros(self.sites.size, dtype=np.int32)
        bond_sites[places] = sites[:-1]
        site_bonds, site_bond_mask = _takers(sites[:-1], places, len(atoms))
        centre_sites, centre_mask = _takers(site_centres, np.arange(len(atoms)), len(self.centres))
        return {
            "bond_sites": bond_sites.reshape(self.sites.shape),
            "site_bonds": site_bonds,
            "site_bond_mask": site_bond_mask,
            "site_centres": site_centres.astype(np.int32),
            "site_rotations": self.batch.rotations[atoms].astype(np.float32),
            "centre_sites": centre_sites,
            "centre_site_mask": centre_mask,
        }


def bond_offsets(batch: CrystalBatch, bonds: Bonds) -> tuple[Integers, Integers]:
    """Where each centre's bonds begin, and the most that any centre of each crystal has."""
    counts = np.bincount(bonds.centre, minlength=len(batch.owners))
    return offsets(counts), np.maximum.reduceat(counts, batch.first_centres[:-1]).clip(min=1)


@kernel
def _fill_rows(
    crystals: Integers,
    first_centres: Integers,
    atom_centres: Integers,
    rotations: Floats,
    first_bonds: Integers,
    bond_sites: Integers,
    bond_vectors: Floats,
    centres: Integers,
    vectors: NDArray[np.float32],
    sites: Integers,
    far_rows: NDArray[np.int32],
    reverses: NDArray[np.int32],
) -> None:
    row, width = 0, sites.shape[1]
    for crystal in crystals:
        to_row = row - first_centres[crystal]
        for centre in range(first_centres[crystal], first_centres[crystal + 1]):
            centres[row] = centre
            for column in range(width):
                # Padding is its own reverse, and so is a bond whose reverse rounding has left
                # just outside the cutoff. Neither carries any message.
                bond, reverses[row, column] = first_bonds[centre] + column, row * width + column
                if bond >= first_bonds[centre + 1]:
                    vectors[row, column, 0] = PADDING_LENGTH
                    sites[row, column], far_rows[row, column] = -1, row
                    continue
                site = sites[row, column] = bond_sites[bond]
                far, turn = atom_centres[site], rotations[site]
                far_rows[row, column] = far + to_row
                x, y, z = bond_vectors[bond, 0], bond_vectors[bond, 1], bond_vectors[bond, 2]
                vectors[row, column, 0], vectors[row, column, 1], vectors[row, column, 2] = x, y, z
                turned_x = turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * z
                turned_y = turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * z
                turned_z = turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * z
                for other in range(first_bonds[far], first_bonds[far + 1]):
                    misfit = abs(bond_vectors[other, 0] + turned_x)
                    misfit += abs(bond_vectors[other, 1] + turned_y)
                    if misfit + abs(bond_vectors[other, 2] + turned_z) < _SAME_BOND:
                        reverses[row, column] = (far + to_row) * width + other - first_bonds[far]
                        break
            row += 1


def _takers(
    sources: Integers, takers: Integers, count: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """For each source, a padded row of the indices that gather from it, and a mask of real ones."""
    order = np.argsort(sources.astype(np.min_scalar_type(count)), kind="stable")
    places, width = row_places(sources[order], count)
    table, mask = np.zeros(count * width, np.int32), np.zeros(count * width, np.float32)
    table[places], mask[places] = takers[order], 1.0
    return table.reshape(count, width), mask.reshape(count, width)
