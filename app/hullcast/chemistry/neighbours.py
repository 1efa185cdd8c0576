"""Neighbours of atoms under periodic boundaries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymatgen.optimization.neighbors import find_points_in_spheres

from hullcast.chemistry.material import Crystal

_PERIODIC = np.ones(3, dtype=np.int64)


class Pairs(NamedTuple):
    """One row for each neighbour of each centre."""

    centre: NDArray[np.int64]  # position among the centres that were asked for
    site: NDArray[np.int64]
    vector: NDArray[np.float64]  # from centre to neighbour, Å
    distance: NDArray[np.float64]


def pairs_within(
    crystal: Crystal, radius: float, centres: NDArray[np.int64] | None = None
) -> Pairs:
    """Every atom and periodic image within `radius` of the centres (all sites by default)."""
    if centres is None:
        centres = np.arange(len(crystal.numbers))
    lattice = np.array(crystal.lattice, order="C")
    positions = (crystal.frac_coords % 1.0) @ lattice
    origins = positions[centres]
    centre, site, image, distance = find_points_in_spheres(
        positions, origins, float(radius), _PERIODIC, lattice
    )
    is_other = (site != centres[centre]) | (distance > 1e-6)
    centre, site, image = centre[is_other], site[is_other], image[is_other]
    vector = positions[site] + image @ lattice - origins[centre]
    return Pairs(centre, site, vector, distance[is_other])


def nearest_neighbours(
    crystal: Crystal, count: int, centres: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Sites (centres, count) and vectors (centres, count, 3) of the nearest, nearest first."""
    sites = np.empty((len(centres), count), dtype=np.int64)
    vectors = np.empty((len(centres), count, 3))
    volume_per_atom = crystal.volume / len(crystal.numbers)
    # A slab's vacuum says nothing of its density, so start no wider than a sparse solid needs.
    radius = min(1.2 * (3 * count * volume_per_atom / (4 * np.pi)) ** (1 / 3), 8.0)
    pending = np.arange(len(centres))
    while len(pending):
        pairs = pairs_within(crystal, radius, centres[pending])
        found = np.bincount(pairs.centre, minlength=len(pending))
        order = np.argsort(pairs.centre * (2 * radius) + pairs.distance)
        is_done = found >= count
        nearest = order[(found.cumsum() - found)[is_done, None] + np.arange(count)]
        sites[pending[is_done]] = pairs.site[nearest]
        vectors[pending[is_done]] = pairs.vector[nearest]
        pending = pending[~is_done]
        radius *= 1.3
    return sites, vectors
