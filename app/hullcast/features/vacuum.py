"""Tells bulk crystals from slabs, sheets and molecules."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from hullcast.core.arrays import Floats, Mask, offsets
from hullcast.core.material import Crystal
from hullcast.features.radii import covalent_radii

# In Å, between the atoms' covalent spheres. The layers of graphite, as PBE has them, leave 2.9.
_WIDEST_BULK_GAP = 3.5
_LARGEST_BULK_VOLUME = 150.0  # Å³ for each atom; caesium has 117
# Miller indices. In a reduced cell, planes of higher ones lie too close for a vacuum between them.
_PLANES = np.array([hkl for hkl in product((-1, 0, 1), repeat=3) if hkl > (0, 0, 0)], dtype=float)
_APART = 1e4  # Å; keeps each crystal's heights together in one sort


def has_vacuum(crystals: Sequence[Crystal]) -> Mask:
    """Whether a plane of vacuum cuts through each cell, or the cell is as thin as a gas."""
    volumes = np.array([crystal.volume / len(crystal.numbers) for crystal in crystals])
    return (volumes > _LARGEST_BULK_VOLUME) | (_widest_gaps(crystals) > _WIDEST_BULK_GAP)


def _widest_gaps(crystals: Sequence[Crystal]) -> Floats:
    """The thickness in Å of each one's widest empty layer."""
    counts = np.array([len(crystal.numbers) for crystal in crystals])
    firsts, owners = offsets(counts), np.arange(len(crystals)).repeat(counts)
    normals = np.linalg.inv([crystal.lattice for crystal in crystals]) @ _PLANES.T
    spacings = (1 / np.linalg.norm(normals, axis=1))[owners].T  # (planes, atoms)
    coords = np.concatenate([crystal.frac_coords for crystal in crystals])
    heights = _PLANES @ coords.T % 1.0 * spacings + _APART * owners
    radii = covalent_radii()[np.concatenate([crystal.numbers for crystal in crystals])]
    # Two periods, since a sphere near the cell's top reaches into the gap at the next one's bottom.
    bottoms, tops = (
        np.sort(np.hstack([edge, edge + spacings])) for edge in (heights - radii, heights + radii)
    )
    second = np.arange(len(owners)) + firsts[1:][owners]
    gaps = (bottoms[:, second] - tops[:, second - 1]).max(axis=0)
    return np.asarray(np.maximum.reduceat(gaps, firsts[:-1]))
