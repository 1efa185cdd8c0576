"""Covalent radii, which set the scale of distances between two elements."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal
from hullcast.features.magpie import element_properties

# A `packing` that no crystal reaches. Real ones stay under 2.
COLLAPSED_PACKING = 3.0

_COVALENT_RADIUS_COLUMN = 6
# Hydrogen's covalent sphere is far smaller than the room that it takes in a crystal.
_SMALLEST_SPHERE = 6.0  # Å³


@cache
def covalent_radii() -> NDArray[np.float64]:
    """In Å, by atomic number."""
    return element_properties()[:, _COVALENT_RADIUS_COLUMN] / 100


def sphere_volume(crystal: Crystal) -> float:
    """Of the atoms' covalent spheres, in Å³."""
    spheres = 4 / 3 * np.pi * covalent_radii()[crystal.numbers] ** 3
    return float(np.maximum(spheres, _SMALLEST_SPHERE).sum())


def packing(crystal: Crystal) -> float:
    """The share of the cell that its atoms' covalent spheres would fill, overlaps and all."""
    return sphere_volume(crystal) / crystal.volume
