"""The orbital-field matrix of Cao et al. (2019): neighbours within a radius, by 1/distance."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Element

from hullcast.core.arrays import Floats
from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.core.material import Crystal
from hullcast.core.neighbours import pairs_within

ORBITALS = tuple(
    f"{subshell}{electrons}"
    for subshell, capacity in zip("spdf", (2, 6, 10, 14), strict=True)
    for electrons in range(1, capacity + 1)
)
RADIUS = 5.0  # Å; the best of 3, 4, 5 and 6 on the validation split
# Typed cells put whole shells at round distances; rounding error must not split them.
_SHELL_MARGIN = 3.7e-4


@cache
def orbital_vectors() -> Floats:
    """By atomic number, a 1 for each subshell beyond the noble-gas core, at its electron count."""
    vectors = np.zeros((MAX_ATOMIC_NUMBER + 1, len(ORBITALS)))
    for z in range(1, MAX_ATOMIC_NUMBER + 1):
        for orbital in re.findall(r"\d([spdf]\d+)", Element.from_Z(z).electronic_structure):
            vectors[z, ORBITALS.index(orbital)] = 1.0
    return vectors


def orbital_field_matrices(
    crystals: Sequence[Crystal], *, radius: float = RADIUS
) -> NDArray[np.float32]:
    """The mean over sites of Σ outer(site, neighbour) / distance, as (crystals, 32, 32)."""
    matrices = np.empty((len(crystals), len(ORBITALS), len(ORBITALS)), dtype=np.float32)
    for row, crystal in enumerate(crystals):
        reach = radius + _SHELL_MARGIN
        # In a cell as sparse as caesium's, an empty matrix would not even name the elements.
        while not len((pairs := pairs_within(crystal, reach)).site):
            reach *= 1.25
        elements, species = np.unique(crystal.numbers, return_inverse=True)
        size = len(elements)
        bonds = np.bincount(
            species[pairs.centre] * size + species[pairs.site], 1 / pairs.distance, size * size
        )
        vectors = orbital_vectors()[elements]
        matrices[row] = vectors.T @ bonds.reshape(size, size) @ vectors / len(species)
    return matrices
