"""Tells bulk crystals from slabs, sheets and molecules."""

from itertools import product

import numpy as np

from hullcast.core.material import Crystal
from hullcast.core.neighbours import pairs_within
from hullcast.features.radii import covalent_radii

# In Å, between the atoms' covalent spheres. The layers of graphite, as PBE has them, leave 2.9.
_WIDEST_BULK_GAP = 3.5
_LARGEST_BULK_VOLUME = 150.0  # Å³ for each atom; caesium has 117
# Of the sum of the covalent radii.
_LONGEST_BOND = 1.35
# Miller indices. In a reduced cell, planes of higher ones lie too close for a vacuum between them.
_PLANES = np.array([hkl for hkl in product((-1, 0, 1), repeat=3) if hkl > (0, 0, 0)])


def has_vacuum(crystal: Crystal) -> bool:
    """Whether a plane of vacuum cuts through the cell, or the cell is as thin as a gas."""
    volume = crystal.volume / len(crystal.numbers)
    return volume > _LARGEST_BULK_VOLUME or widest_gap(crystal) > _WIDEST_BULK_GAP


def widest_gap(crystal: Crystal) -> float:
    """The thickness in Å of the widest empty layer."""
    spacings = 1 / np.linalg.norm(_PLANES @ np.linalg.inv(crystal.lattice).T, axis=1)
    heights = crystal.frac_coords @ _PLANES.T % 1.0 * spacings  # (atoms, planes)
    radii = covalent_radii()[crystal.numbers, None]
    bottoms, tops = np.sort(heights - radii, axis=0), np.sort(heights + radii, axis=0)
    # Two periods, since a sphere near the cell's top reaches into the gap at the next one's bottom.
    bottoms, tops = (
        np.sort(np.vstack([edge, edge + spacings]), axis=0) for edge in (bottoms, tops)
    )
    count = len(heights)
    return float((bottoms[count:] - tops[count - 1 : -1]).max())


def is_molecular(crystal: Crystal) -> bool:
    """Whether no chain of bonds runs through the crystal."""
    shifts = np.array(list(product((0, 1), repeat=3)))
    coords = (crystal.frac_coords + shifts[:, None]).reshape(-1, 3) / 2
    doubled = Crystal(2 * crystal.lattice, np.tile(crystal.numbers, len(shifts)), coords)
    # Eight cells hold eight times the molecules, but fewer times the chains, layers or frameworks.
    return _bonded_pieces(doubled) == len(shifts) * _bonded_pieces(crystal)


def _bonded_pieces(crystal: Crystal) -> int:
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    reaches = _LONGEST_BOND * covalent_radii()[crystal.numbers]
    first, second, distances = pairs_within(crystal, 2 * reaches.max())
    is_bond = distances < reaches[first] + reaches[second]
    bonds = coo_array((distances[is_bond], (first[is_bond], second[is_bond])), (len(reaches),) * 2)
    return int(csgraph.connected_components(bonds, directed=False)[0])
