"""Covalent radii, which set the scale of distances between two elements."""

from functools import cache

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.material import Crystal
from hullcast.features.magpie import element_properties

# A `packing` that no crystal reaches. Real ones stay under 2.
COLLAPSED_PACKING = 3.0

_COVALENT_RADIUS_COLUMN = 6
# Hydrogen's covalent sphere is far smaller than the room that it takes in a crystal.
_SMALLEST_SPHERE = 6.0  # Å³


@cache
def covalent_radii() -> Floats:
    """In Å, by atomic number."""
    return element_properties()[:, _COVALENT_RADIUS_COLUMN] / 100


def sphere_volumes(numbers: Integers) -> Floats:
    """The volume of each atom's covalent sphere, in Å³."""
    return _spheres()[numbers]


def packing(crystal: Crystal) -> float:
    """The share of the cell that its atoms' covalent spheres would fill, overlaps and all."""
    return float(sphere_volumes(crystal.numbers).sum()) / crystal.volume


@cache
def _spheres() -> Floats:
    return np.maximum(4 / 3 * np.pi * covalent_radii() ** 3, _SMALLEST_SPHERE)
