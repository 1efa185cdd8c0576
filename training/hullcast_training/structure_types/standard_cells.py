"""Crystals in their space group's standard primitive cell, ready to be compared."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import moyopy
import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours

_SYMPREC = 0.1  # Å, as the Materials Project
_NEIGHBOURS = 12


@dataclass(frozen=True, eq=False)
class StandardCell:
    """Its lattice is scaled to a volume of 1 for each atom."""

    crystal: Crystal
    space_group: int
    pearson_symbol: str
    orbits: NDArray[np.int64]  # (atoms,)
    centres: NDArray[np.int64]  # (orbits,) the atom that stands for each
    wyckoff_letters: list[str]  # (orbits,)
    # (atoms,) The rank of each element's orbit sizes. Only atoms of equal rank can correspond.
    kinds: NDArray[np.int64]
    # Equal for all crystals of one type, whatever their origins and settings.
    signature: tuple[object, ...]
    to_reduced: NDArray[np.float64]  # whole numbers; times the lattice, it gives the shortest basis
    fingerprint: NDArray[np.float64]  # close for crystals of one type

    @classmethod
    def of(cls, given: Crystal) -> Self:
        cell = moyopy.Cell(
            given.lattice.tolist(), given.frac_coords.tolist(), given.numbers.tolist()
        )
        found = moyopy.MoyoDataset(cell, symprec=_SYMPREC)
        primitive = found.prim_std_cell
        lattice, numbers = np.array(primitive.basis), np.array(primitive.numbers)
        lattice *= (len(numbers) / abs(np.linalg.det(lattice))) ** (1 / 3)
        crystal = Crystal(lattice, numbers, np.array(primitive.positions))

        sources = np.unique(found.mapping_std_prim, return_index=True)[1]
        labels = np.array(found.orbits)[sources]
        _, centres, orbits = np.unique(labels, return_index=True, return_inverse=True)
        sizes, letters = np.bincount(orbits), found.wyckoffs
        of_element = {
            z: tuple(sorted(sizes[numbers[centres] == z].tolist())) for z in set(numbers.tolist())
        }
        ranked = sorted(set(of_element.values()))
        kinds = np.array([ranked.index(of_element[z]) for z in numbers.tolist()])

        reduced = np.array(moyopy.minkowski_reduce(lattice.tolist())[0])
        return cls(
            crystal,
            found.number,
            found.pearson_symbol,
            orbits,
            centres,
            [letters[sources[centre]] for centre in centres],
            kinds,
            (found.number, *sorted(Counter(of_element.values()).items())),
            (reduced @ np.linalg.inv(lattice)).round(),
            _fingerprint(crystal, reduced, centres, kinds[centres], sizes),
        )


def _fingerprint(
    crystal: Crystal,
    reduced: NDArray[np.float64],
    centres: NDArray[np.int64],
    kinds: NDArray[np.int64],
    sizes: NDArray[np.int64],
) -> NDArray[np.float64]:
    """The cell's proportions, and each kind of atom's mean distances to its neighbours."""
    distances = np.linalg.norm(nearest_neighbours(crystal, _NEIGHBOURS, centres)[1], axis=2)
    weights = (kinds == np.unique(kinds)[:, None]) * sizes
    means = weights @ distances / weights.sum(axis=1, keepdims=True)
    return np.append(3 * np.log(np.sort(np.linalg.norm(reduced, axis=1))), means)
