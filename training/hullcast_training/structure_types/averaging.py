"""From families of crystals to the library: only averages go in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Lattice

from hullcast.core.material import Crystal
from hullcast.core.space_group import primitive_operations
from hullcast.features.descriptors import crystals_of
from hullcast.features.volumes import volume_shares
from hullcast.models.assignments import stoichiometry, type_label
from hullcast.models.type_library import TypeLibrary
from hullcast_training.data import Rows
from hullcast_training.element_fits import atomic_volumes
from hullcast_training.structure_types.alignment import ELECTRONEGATIVITY
from hullcast_training.structure_types.grouping import Family
from hullcast_training.structure_types.names import common_names
from hullcast_training.structure_types.profiles import (
    geometry_of,
    member_sums,
    member_weights,
    profiles,
)

# An unstable crystal still counts this much towards the shape, so no type is one crystal's.
_LEAST_SHAPE_WEIGHT = 0.5


@dataclass(frozen=True)
class AveragedType:
    family: Family
    lattice: NDArray[np.float64]
    positions: NDArray[np.float64]  # (sites, 3)
    sublattices: NDArray[np.int64]  # (sites,) counted from 0
    volume_factor: float
    # These are for training the ranker, and stay out of the library.
    elements: NDArray[np.int64]  # (members, sublattices)
    sums: NDArray[np.float64]  # (members, sublattices, columns)
    geometry: NDArray[np.float64]  # (sublattices, columns)


def fit_library(
    train: Rows, families: Sequence[Family], element_vectors: NDArray[np.float64]
) -> tuple[TypeLibrary, list[AveragedType]]:
    crystals = crystals_of(train.materials)
    volumes = atomic_volumes([crystals[row] for family in families for row in family.rows])
    types = [_averaged(family, train, volumes, element_vectors) for family in families]
    first_sublattices = np.cumsum([0, *(len(kind.geometry) for kind in types[:-1])])
    cells = [kind.family.first for kind in types]
    library = TypeLibrary(
        names=np.array(_names(types, common_names(train, families))),
        space_groups=np.array([cell.space_group for cell in cells]),
        members=np.array([len(family.rows) for family in families]),
        supports=np.array(
            [member_weights(train.energy_above_hull[family.rows]).sum() for family in families]
        ).round(1),
        cells=np.array([Lattice(kind.lattice).parameters for kind in types]).round(6),
        volume_factors=np.array([kind.volume_factor for kind in types]).round(3),
        first_sites=np.cumsum([0, *(len(cell.centres) for cell in cells)]),
        wyckoff_letters=np.concatenate([cell.wyckoff_letters for cell in cells]),
        site_atoms=np.concatenate([np.bincount(cell.orbits) for cell in cells]),
        positions=np.concatenate([kind.positions for kind in types]).round(6),
        site_sublattices=np.concatenate(
            [kind.sublattices + first for kind, first in zip(types, first_sublattices, strict=True)]
        ),
        profiles=np.concatenate(
            [profiles(kind.sums.sum(axis=0), kind.geometry) for kind in types], dtype=np.float16
        ),
        electronegativities=np.concatenate(
            [ELECTRONEGATIVITY[kind.elements].mean(axis=0) for kind in types]
        ).round(1),
        atomic_volumes=volumes.round(3),
    )
    return library, types


def _averaged(
    family: Family, train: Rows, volumes: NDArray[np.float64], element_vectors: NDArray[np.float64]
) -> AveragedType:
    first, members = family.first, train.take(family.rows)
    weights = member_weights(members.energy_above_hull)
    shares = weights.clip(min=_LEAST_SHAPE_WEIGHT)
    metrics, offsets, numbers = map(np.array, zip(*family.overlays, strict=True))
    _, matrices, shifts = primitive_operations(first.space_group)
    rotations = matrices.transpose(0, 2, 1)

    # Averaging over the group's operations gives the mean exactly the group's symmetry.
    metric = np.average(metrics, 0, shares)
    lattice = np.linalg.cholesky((rotations.transpose(0, 2, 1) @ metric @ rotations).mean(axis=0))
    lattice *= (len(first.orbits) / np.linalg.det(lattice)) ** (1 / 3)
    moves, coords = np.average(offsets, 0, shares), first.crystal.frac_coords
    positions = []
    for centre in coords[first.centres]:
        gaps = (rotations @ centre + shifts)[:, None] - coords
        images = np.abs(gaps - gaps.round()).max(axis=2).argmin(axis=1)
        turned_back = np.linalg.solve(rotations, moves[images, :, None])[..., 0]
        positions.append((centre + turned_back.mean(axis=0)) % 1.0)

    _, fillers, sublattices = np.unique(numbers[0], return_index=True, return_inverse=True)
    factors = [
        crystal.volume / len(crystal.numbers) / (volume_shares(crystal.numbers) @ volumes)
        for crystal in crystals_of(members.materials)
    ]
    factor = float(np.exp(np.average(np.log(factors), weights=shares)))
    return AveragedType(
        family,
        lattice,
        np.array(positions),
        sublattices[first.centres],
        factor,
        numbers[:, fillers],
        member_sums(element_vectors[numbers[:, fillers]], weights),
        geometry_of(Crystal(lattice, sublattices, coords + moves), factor, len(positions)),
    )


def _names(types: Sequence[AveragedType], common: dict[int, str]) -> list[str]:
    """Such as `AB2C4 oP28 (62)`, with a number after it for each rarer type of the same label."""
    seen: Counter[str] = Counter()
    names = []
    for row, kind in enumerate(types):
        cell = kind.family.first
        counts = stoichiometry(np.bincount(kind.sublattices[cell.orbits]).tolist())
        label = common.get(row) or type_label(counts, cell.pearson_symbol, cell.space_group)
        seen[label] += 1
        names.append(label if seen[label] == 1 or row in common else f"{label}, no. {seen[label]}")
    return names
