"""What the ranker is told of a sublattice: the chemistry that fills it, and its geometry."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal, Material
from hullcast.core.neighbours import nearest_neighbours
from hullcast.features.radii import covalent_radii
from hullcast_training.element_fits import swap_counts
from hullcast_training.structure_types.alignment import ELECTRONEGATIVITY

_SWAP_AXES = 18
CHEMISTRY_WIDTH = _SWAP_AXES + 2
# A profile starts with the mean chemistry, and the next column is the sublattice's atomic fraction.
FRACTION_COLUMN = CHEMISTRY_WIDTH
_NEIGHBOUR_RANKS = np.array([1, 2, 3, 4, 6, 8, 12, 14]) - 1
# In eV/atom. A crystal this far above the hull counts half as much as a stable one.
_HALF_WEIGHT_DISTANCE = 0.05


def element_vectors(train: Sequence[Material]) -> NDArray[np.float64]:
    """By atomic number. Elements that stand in for each other lie close together."""
    counts = swap_counts(train) + 0.1
    counts += np.diag(counts.max(axis=1))
    totals = counts.sum(axis=1)
    surprise = np.log1p(counts * totals.sum() / np.outer(totals, totals))
    axes, sizes, _ = np.linalg.svd(surprise - surprise.mean(axis=0))
    swaps = axes[:, :_SWAP_AXES] * sizes[:_SWAP_AXES] ** 0.5
    return np.column_stack([swaps / swaps.std(), 2 * ELECTRONEGATIVITY[: len(swaps)] - 3.5,
                            3 * covalent_radii() - 4.5])  # fmt: skip


def member_weights(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + (distances / _HALF_WEIGHT_DISTANCE) ** 2))


def member_sums(vectors: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """(members, sublattices, columns), whose sum over any of the members `profiles` takes."""
    ones = np.ones((*vectors.shape[:2], 1))
    squares = (vectors**2).mean(axis=2, keepdims=True)
    weighted = np.concatenate([vectors, squares, ones], axis=2) * weights[:, None, None]
    return np.concatenate([weighted, ones], axis=2)


def profiles(sums: NDArray[np.float64], geometry: NDArray[np.float64]) -> NDArray[np.float64]:
    """A row for each sublattice."""
    weight, members = sums[:, -2], sums[:, -1]
    means = sums[:, :CHEMISTRY_WIDTH] / weight[:, None]
    spread = (sums[:, -3] / weight - (means**2).mean(axis=1)).clip(min=0) ** 0.5
    return np.column_stack([means, geometry, 2 * spread, np.log(weight) / 2, np.log(members) / 2])


def geometry_of(crystal: Crystal, volume_factor: float, sites: int) -> NDArray[np.float64]:
    """A row for each sublattice, of a crystal whose `numbers` count its sublattices."""
    atoms = len(crystal.numbers)
    others, vectors = nearest_neighbours(crystal, _NEIGHBOUR_RANKS[-1] + 1, np.arange(atoms))
    lengths = np.linalg.norm(vectors, axis=2) / (crystal.volume / atoms) ** (1 / 3)
    bonding = np.exp(-8 * (lengths / lengths[:, :1] - 1))
    is_own = crystal.numbers[others] == crystal.numbers[:, None]
    own_share = (bonding * is_own).sum(axis=1) / bonding.sum(axis=1)
    of_atom = np.column_stack(
        [4 * np.log(lengths[:, _NEIGHBOUR_RANKS]), 3 * own_share, bonding.sum(axis=1) / 4]
    )
    belongs = crystal.numbers == np.unique(crystal.numbers)[:, None]
    of_type = [5 * np.log(volume_factor), np.log(atoms) - 2.5, np.log(sites) - 1.5]
    return np.column_stack(
        [
            belongs.mean(axis=1),
            belongs @ of_atom / belongs.sum(axis=1, keepdims=True),
            np.tile(of_type, (len(belongs), 1)),
        ]
    )
