"""Sorts crystals into structure types."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from hullcast.features.descriptors import crystals_of
from hullcast_training.data import Rows
from hullcast_training.structure_types.alignment import Overlay, overlay
from hullcast_training.structure_types.standard_cells import StandardCell

# With fewer, a type's parameters would be little more than one crystal's.
FEWEST_MEMBERS = 3
_MOST_ATOMS = 100  # in the primitive cell, of which Li7La3Zr2O12 has 96
_MOST_ELEMENTS = 6
_FURTHEST_FROM_HULL = 1.0  # eV/atom
# How many of the families with the nearest fingerprints a crystal is laid over.
_TRIED = 4


@dataclass(frozen=True)
class Family:
    """The crystals of one type, each laid over the most stable of them."""

    first: StandardCell
    rows: list[int]
    overlays: list[Overlay]


def families_of(train: Rows) -> list[Family]:
    alike: dict[object, list[tuple[int, StandardCell]]] = defaultdict(list)
    for row, cell in _standard_cells(train):
        alike[cell.signature].append((row, cell))
    groups = [group for group in alike.values() if len(group) >= FEWEST_MEMBERS]
    found = (f for group in tqdm(groups, "types", disable=None) for f in _sorted_out(group))
    return sorted((f for f in found if len(f.rows) >= FEWEST_MEMBERS), key=lambda f: -len(f.rows))


def _standard_cells(train: Rows) -> Iterator[tuple[int, StandardCell]]:
    """The most stable first."""
    crystals, order = crystals_of(train.materials), np.argsort(train.energy_above_hull, stable=True)
    order = order[train.energy_above_hull[order] <= _FURTHEST_FROM_HULL]
    for row in tqdm(order.tolist(), "symmetry", disable=None):
        atoms, elements = len(crystals[row].numbers), len(train.materials[row].composition.numbers)
        # A centred cell holds up to four primitive ones.
        if atoms <= 4 * _MOST_ATOMS and elements <= _MOST_ELEMENTS:
            with suppress(ValueError):  # moyo found no symmetry that makes a group
                cell = StandardCell.of(crystals[row])
                if len(cell.orbits) <= _MOST_ATOMS:
                    yield row, cell


def _sorted_out(group: list[tuple[int, StandardCell]]) -> list[Family]:
    families: list[Family] = []
    fingerprints = np.zeros((len(group), len(group[0][1].fingerprint)))
    for row, cell in group:
        distances = np.linalg.norm(fingerprints[: len(families)] - cell.fingerprint, axis=1)
        for nearest in np.argsort(distances)[:_TRIED]:
            if laid := overlay(cell, families[nearest].first):
                families[nearest].rows.append(row)
                families[nearest].overlays.append(laid)
                break
        else:
            crystal = cell.crystal
            itself = Overlay(
                crystal.lattice @ crystal.lattice.T, 0 * crystal.frac_coords, crystal.numbers
            )
            fingerprints[len(families)] = cell.fingerprint
            families.append(Family(cell, [row], [itself]))
    return families
