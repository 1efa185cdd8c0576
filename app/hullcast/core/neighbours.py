"""Neighbours of atoms under periodic boundaries.

A k-d tree's cost follows the number of atoms. pymatgen's grid follows the cell's volume, and
takes gigabytes for two atoms in a 300 Å box.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal

_LEAF_SIZE = 32


class Pairs(NamedTuple):
    """One row for each neighbour of each centre."""

    centre: NDArray[np.int64]
    site: NDArray[np.int64]
    distance: NDArray[np.float64]


class Bonds(NamedTuple):
    """One row for each neighbour of each centre, whether or not a chemist would draw a bond."""

    centre: NDArray[np.int64]  # position among the centres
    site: NDArray[np.int64]
    vector: NDArray[np.float64]  # (bonds, 3) Å, from the centre


def pairs_within(
    crystal: Crystal, radius: float, centres: NDArray[np.int64] | None = None
) -> Pairs:
    """Every other atom and periodic image within `radius` of the centres (by default, all)."""
    if centres is None:
        centres = np.arange(len(crystal.numbers))
    origins, tree, sites = _surroundings(crystal, radius)
    found = _tree(origins[centres]).sparse_distance_matrix(tree, radius, output_type="ndarray")
    centre, site, distance = centres[found["i"]], sites[found["j"]], found["v"]
    is_other = (site != centre) | (distance > 1e-6)
    return Pairs(centre[is_other], site[is_other], distance[is_other])


def bonds_within(crystal: Crystal, radius: float, centres: NDArray[np.int64]) -> Bonds:
    """The same neighbours as `pairs_within`, with the vector to each, in order of centre."""
    origins, tree, sites = _surroundings(crystal, radius)
    origins = origins[centres]
    found = _tree(origins).sparse_distance_matrix(tree, radius, output_type="ndarray")
    kept = np.flatnonzero(found["v"] > 1e-6)
    kept = kept[np.argsort(found["i"][kept], kind="stable")]
    centre, image = found["i"][kept], found["j"][kept]
    return Bonds(centre, sites[image], tree.data[image] - origins[centre])


def nearest_neighbours(
    crystal: Crystal, count: int, centres: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Sites (centres, count) and vectors (centres, count, 3) of the nearest, nearest first."""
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


def _surroundings(
    crystal: Crystal, radius: float
) -> tuple[NDArray[np.float64], Any, NDArray[np.int64]]:
    """The cell's atoms, a tree of all images within `radius` of the cell, and each image's site."""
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
    return coords @ crystal.lattice, _tree(images @ crystal.lattice), sites


def _tree(points: NDArray[np.float64]) -> Any:
    from scipy.spatial import cKDTree  # takes half a second, which formulas need not wait for

    return cKDTree(points, _LEAF_SIZE, balanced_tree=False, compact_nodes=False)
