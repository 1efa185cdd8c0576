"""What a potential takes: the bonds of each symmetry-distinct atom, within a smooth cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.material import Crystal
from hullcast.core.neighbours import Bonds, bonds_within
from hullcast.core.orbits import Orbits
from hullcast.features.radii import covalent_radii

# Rows of bonds are padded with this vector, which is beyond every cutoff.
PADDING_VECTOR = (8.0, 0.0, 0.0)


class Cutoff(BaseModel):
    """Two atoms interact up to `base + per_radius * (sum of their covalent radii)`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    base: float = Field(description="In Å")
    per_radius: float = 0.0

    def halves(self, numbers: NDArray[np.int64]) -> NDArray[np.float64]:
        """Each element's share, in Å. A pair's cutoff is the sum of two."""
        return self.base / 2 + self.per_radius * covalent_radii()[numbers]


class Frame(NamedTuple):
    """One arrangement of a crystal's atoms, with the bonds of its orbits' centres."""

    crystal: Crystal
    orbits: Orbits
    bonds: Bonds


class NeighbourList:
    """Follows one crystal as it moves. It searches `skin` Å too far, so as to search seldom."""

    def __init__(self, orbits: Orbits, cutoff: Cutoff, skin: float = 0.0) -> None:
        self._orbits, self._cutoff, self._skin = orbits, cutoff, skin
        self._searched: Crystal | None = None

    def frame(self, crystal: Crystal) -> Frame:
        """Atoms must not be wrapped back into the cell between calls."""
        vectors = self._moved_vectors(crystal)
        if vectors is None:
            vectors = self._search(crystal)
        kept = np.flatnonzero(np.einsum("bx,bx->b", vectors, vectors) < self._squared_cutoffs)
        bonds = Bonds(self._found.centre[kept], self._found.site[kept], vectors[kept])
        return Frame(crystal, self._orbits, bonds)

    def _search(self, crystal: Crystal) -> NDArray[np.float64]:
        halves, centres = self._cutoff.halves(crystal.numbers), self._orbits.centres
        self._longest_cutoff = 2 * halves.max()
        found = bonds_within(crystal, self._longest_cutoff + self._skin, centres)
        cutoffs = halves[centres][found.centre] + halves[found.site]
        squares = np.einsum("bx,bx->b", found.vector, found.vector)
        kept = np.flatnonzero(squares < (cutoffs + self._skin) ** 2)
        self._found = Bonds(found.centre[kept], found.site[kept], found.vector[kept])
        self._centre_atoms = centres[self._found.centre]
        self._squared_cutoffs = cutoffs[kept] ** 2
        self._searched, self._inverse_lattice = crystal, np.linalg.inv(crystal.lattice)
        return self._found.vector

    def _moved_vectors(self, crystal: Crystal) -> NDArray[np.float64] | None:
        """None where an atom that the last search left out may have come within the cutoff."""
        if self._searched is None:
            return None
        deformation = self._inverse_lattice @ crystal.lattice
        moves = (crystal.frac_coords - self._searched.frac_coords) @ crystal.lattice
        shrinkage = min(np.linalg.eigvalsh(deformation @ deformation.T)[0], 1.0) ** 0.5
        approach = 2 * np.einsum("ax,ax->a", moves, moves).max() ** 0.5
        if shrinkage * (self._longest_cutoff + self._skin) - approach < self._longest_cutoff:
            return None
        shifts = moves.take(self._found.site, axis=0) - moves.take(self._centre_atoms, axis=0)
        return np.asarray(self._found.vector @ deformation + shifts)


def frame_of(crystal: Crystal, cutoff: Cutoff, orbits: Orbits | None = None) -> Frame:
    orbits = orbits or Orbits.without_symmetry(len(crystal.numbers))
    return NeighbourList(orbits, cutoff).frame(crystal)


@dataclass(frozen=True)
class JoinedFrames:
    """Several frames as one. A centre is the atom that stands for an orbit; a site is any atom."""

    centre_counts: NDArray[np.int64]  # (frames,)
    numbers: NDArray[np.int64]  # (centres,)
    orbit_sizes: NDArray[np.int64]  # (centres,)
    site_projectors: NDArray[np.float64]  # (centres, 3, 3)
    strain_projectors: NDArray[np.float64]  # (frames, 9, 9)
    site_centres: NDArray[np.int64]  # (sites,)
    site_rotations: NDArray[np.float64]  # (sites, 3, 3)
    bonds: Bonds

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "JoinedFrames":
        crystals, orbits, bonds = zip(*frames, strict=True)
        centre_counts = np.array([len(o.centres) for o in orbits])
        site_counts = np.array([len(crystal.numbers) for crystal in crystals])
        bond_counts = [len(b.site) for b in bonds]
        first_centres, first_sites = starts(centre_counts), starts(site_counts)
        centre, site, vector = (np.concatenate(column) for column in zip(*bonds, strict=True))
        site_centres = np.concatenate([o.of_atom for o in orbits])
        site_centres += first_centres.repeat(site_counts)
        centres = np.concatenate([o.centres for o in orbits]) + first_sites.repeat(centre_counts)
        return cls(
            centre_counts,
            np.concatenate([crystal.numbers for crystal in crystals])[centres],
            np.bincount(site_centres),
            np.concatenate([o.site_projectors for o in orbits]),
            np.array([o.strain_projector for o in orbits]),
            site_centres,
            np.concatenate([o.rotations for o in orbits]),
            Bonds(
                centre + first_centres.repeat(bond_counts),
                site + first_sites.repeat(bond_counts),
                vector,
            ),
        )

    def tensors(self) -> tuple[dict[str, NDArray[Any]], NDArray[np.int64]]:
        """The network's inputs, and each bond's place in its flattened (centres, width) rows.

        The gradient of a gather is a scatter, which ONNX Runtime can't do safely. So each gather
        comes with the list of who takes from each row, and its gradient is another gather.
        """
        count = len(self.numbers)
        places, width = row_places(self.bonds.centre, count)
        is_used = np.zeros(len(self.site_centres), dtype=bool)
        is_used[self.bonds.site] = is_used[0] = True
        sites = (is_used.cumsum() - 1)[self.bonds.site]
        site_centres = self.site_centres[is_used]
        vectors = np.empty((count * width, 3), dtype=np.float32)
        vectors[:], vectors[places] = PADDING_VECTOR, self.bonds.vector
        bond_sites = np.zeros(count * width, dtype=np.int32)
        bond_sites[places] = sites
        site_bonds, site_bond_mask = _takers(sites, places, len(site_centres))
        centre_sites, centre_site_mask = _takers(site_centres, np.arange(len(site_centres)), count)
        tensors = {
            "numbers": self.numbers.astype(np.int32),
            "orbit_sizes": self.orbit_sizes.astype(np.float32),
            "bond_vectors": vectors.reshape(count, width, 3),
            "bond_sites": bond_sites.reshape(count, width),
            "site_bonds": site_bonds,
            "site_bond_mask": site_bond_mask,
            "site_centres": site_centres.astype(np.int32),
            "site_rotations": self.site_rotations[is_used].astype(np.float32),
            "centre_sites": centre_sites,
            "centre_site_mask": centre_site_mask,
        }
        return tensors, places


def starts(counts: NDArray[np.integer]) -> NDArray[np.int64]:
    """Where each of several runs begins, once they are laid end to end."""
    return np.asarray(counts.cumsum(dtype=np.int64) - counts)


def row_places(
    rows: NDArray[np.integer], count: int, width: int | None = None
) -> tuple[NDArray[np.int64], int]:
    """For items sorted by row: the flat place of each in a (count, width) table, and the width."""
    lengths = np.bincount(rows, minlength=count)
    width = width or max(int(lengths.max()), 1)
    return np.arange(len(rows)) + (np.arange(count) * width - starts(lengths))[rows], width


def _takers(
    sources: NDArray[np.int64], takers: NDArray[np.int64], count: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """For each of `count` sources, a padded row of its takers, and 1 where that is no padding."""
    order = np.argsort(sources.astype(np.min_scalar_type(count)), kind="stable")
    places, width = row_places(sources[order], count)
    table, mask = np.zeros(count * width, np.int32), np.zeros(count * width, np.float32)
    table[places], mask[places] = takers[order], 1.0
    return table.reshape(count, width), mask.reshape(count, width)
