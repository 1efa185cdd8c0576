"""Neighbours of atoms under periodic boundaries. A centre is an atom whose neighbours are listed.

Those within a radius come from trying each pair's lattice translations. That is quadratic, and
still level with a k-d tree at the largest cell that is allowed.
"""

from typing import Any, NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.kernels import kernel
from hullcast.core.material import Crystal

_LEAF_SIZE = 32
_USUAL_BONDS = 64  # for each centre; a first guess at the room that is needed


class Pairs(NamedTuple):
    """One row for each neighbour of each centre."""

    centre: Integers  # an atom
    site: Integers
    distance: Floats


class Bonds(NamedTuple):
    """One row for each neighbour of each centre, whether or not a chemist would draw a bond."""

    centre: Integers  # position among the batch's centres, in ascending order
    site: Integers  # an atom
    vector: Floats  # (bonds, 3) Å, from the centre

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("bx,bx->b", self.vector, self.vector)))


def bonds_of(batch: CrystalBatch, reaches: Floats, centres: Integers | None = None) -> Bonds:
    """The neighbours of some centres (by default, all), within the two atoms' `reaches` in Å."""
    if centres is None:
        centres = np.arange(len(batch.owners))
    places, sites, vectors = _search(
        *(batch.lattices, batch.first_atoms, batch.frac_coords, reaches),
        *(batch.centre_atoms[centres], batch.owners[centres]),
    )
    return Bonds(centres[places], sites, vectors)


def pairs_within(crystal: Crystal, radius: float, centres: Integers | None = None) -> Pairs:
    """Every other atom and periodic image within `radius` of the centres (by default, all)."""
    atoms = len(crystal.numbers)
    centres = np.arange(atoms) if centres is None else centres
    bonds = _search(
        np.array([crystal.lattice], dtype=float),
        np.array([0, atoms]),
        np.array(crystal.frac_coords, dtype=float, order="C"),
        np.full(atoms, radius / 2),
        centres,
        np.zeros(len(centres), dtype=np.int64),
    )
    return Pairs(centres[bonds.centre], bonds.site, bonds.lengths)


def _search(*cells_and_centres: Any) -> Bonds:
    room = _USUAL_BONDS * len(cells_and_centres[-1])
    while True:
        bonds = Bonds(np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, 3)))
        if (count := _list_bonds(*cells_and_centres, *bonds)) <= room:
            return Bonds(bonds.centre[:count], bonds.site[:count], bonds.vector[:count])
        room = count


@kernel
def _list_bonds(
    lattices: Floats,
    first_atoms: Integers,
    coords: Floats,
    reaches: Floats,
    centres: Integers,
    owners: Integers,
    places: Integers,
    sites: Integers,
    vectors: Floats,
) -> int:
    """Fills the last three arrays as far as they go, and counts the bonds."""
    count = 0
    for place in range(len(centres)):
        centre, cell = centres[place], lattices[owners[place]]
        ax, ay, az = cell[0, 0], cell[0, 1], cell[0, 2]
        bx, by, bz = cell[1, 0], cell[1, 1], cell[1, 2]
        cx, cy, cz = cell[2, 0], cell[2, 1], cell[2, 2]
        # Lattice planes for each Å, along each axis.
        nx, ny, nz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
        volume = abs(ax * nx + ay * ny + az * nz)
        planes_a = np.sqrt(nx * nx + ny * ny + nz * nz) / volume
        nx, ny, nz = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
        planes_b = np.sqrt(nx * nx + ny * ny + nz * nz) / volume
        nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        planes_c = np.sqrt(nx * nx + ny * ny + nz * nz) / volume
        for site in range(first_atoms[owners[place]], first_atoms[owners[place] + 1]):
            cutoff = reaches[centre] + reaches[site]
            da = coords[site, 0] - coords[centre, 0]
            db = coords[site, 1] - coords[centre, 1]
            dc = coords[site, 2] - coords[centre, 2]
            a = da + np.ceil(-cutoff * planes_a - da)
            while a <= cutoff * planes_a:
                b = db + np.ceil(-cutoff * planes_b - db)
                while b <= cutoff * planes_b:
                    c = dc + np.ceil(-cutoff * planes_c - dc)
                    while c <= cutoff * planes_c:
                        x, y = a * ax + b * bx + c * cx, a * ay + b * by + c * cy
                        z = a * az + b * bz + c * cz
                        square = x * x + y * y + z * z
                        if square <= cutoff * cutoff and (site != centre or square > 0):
                            if count < len(sites):
                                places[count], sites[count] = place, site
                                vectors[count, 0], vectors[count, 1], vectors[count, 2] = x, y, z
                            count += 1
                        c += 1
                    b += 1
                a += 1
    return count


def nearest_neighbours(crystal: Crystal, count: int, centres: Integers) -> tuple[Integers, Floats]:
    """Each centre's nearest atoms (centres, count), and the vectors to them in Å, nearest first."""
    volume_per_atom = crystal.volume / len(crystal.numbers)
    # A slab's vacuum says nothing of its density, so start no wider than a sparse solid needs.
    radius = min(1.25 * (3 * count * volume_per_atom / (4 * np.pi)) ** (1 / 3), 8.0)
    while True:
        origins, tree, sites = _surroundings(crystal, radius)
        # The very nearest is the centre itself.
        distances, rows = tree.query(origins[centres], count + 1, distance_upper_bound=radius)
        if np.isfinite(distances).all():
            return sites[rows[:, 1:]], tree.data[rows[:, 1:]] - origins[centres, None]
        radius *= 1.5


def _surroundings(crystal: Crystal, radius: float) -> tuple[Floats, Any, Integers]:
    """The cell's atoms, a tree of all images within `radius` of the cell, and each image's site."""
    from scipy.spatial import cKDTree  # takes half a second, which formulas need not wait for

    coords = crystal.frac_coords % 1.0
    margins = radius * np.linalg.norm(np.linalg.inv(crystal.lattice), axis=0)
    reach = np.ceil(margins).astype(int)
    # Along each axis, which shifts of which atoms come near the cell.
    a, b, c = (
        np.abs(np.arange(-n, n + 1)[:, None] + (along - 0.5)) <= 0.5 + margin
        for n, along, margin in zip(reach.tolist(), coords.T, margins.tolist(), strict=True)
    )
    *shifts, sites = np.nonzero(a[:, None, None] & (b[:, None] & c))
    images = (coords - reach)[sites] + np.transpose(shifts)
    tree = cKDTree(images @ crystal.lattice, _LEAF_SIZE, balanced_tree=False, compact_nodes=False)
    return coords @ crystal.lattice, tree, sites
