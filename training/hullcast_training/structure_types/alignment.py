"""Lays one crystal over another of the same space group, whatever their elements.

pymatgen's `StructureMatcher` does this too, and would take hours for a hundred thousand crystals.
Lengths are in units of the cube root of the volume for each atom.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.core.elements import ELECTRONEGATIVITIES
from hullcast_training.structure_types.standard_cells import StandardCell

_EDGE_TOLERANCE = 0.22  # of an edge's logarithm
_COSINE_TOLERANCE = 0.17
_LARGEST_RMS, _LARGEST_OFFSET = 0.22, 0.48
# Decides between overlays that fit alike, so that rock salt's cations all get one site.
_CHEMISTRY_WEIGHT = 0.003
_VERIFIED = 3

_STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if any(step)], dtype=float)
ELECTRONEGATIVITY = np.array([0.0, *ELECTRONEGATIVITIES.values()])


class Overlay(NamedTuple):
    """A crystal in another's cell, and with that one's order of atoms."""

    metric: NDArray[np.float64]  # (3, 3) the dot products of the lattice vectors
    offsets: NDArray[np.float64]  # (atoms, 3) fractional, from the other's atoms
    numbers: NDArray[np.int64]


def overlay(cell: StandardCell, target: StandardCell) -> Overlay | None:
    """None where the two are of different structure types."""
    lattice = target.to_reduced @ target.crystal.lattice
    from_reduced = np.linalg.inv(target.to_reduced)
    goals = target.crystal.frac_coords @ from_reduced
    bases = _like_bases(cell.to_reduced @ cell.crystal.lattice, lattice) @ cell.to_reduced
    if not len(bases):
        return None
    coords = cell.crystal.frac_coords @ np.linalg.inv(bases)
    # One atom of the target's scarcest kind is tried on each orbit that it could belong to.
    anchor = np.argmin(np.bincount(target.kinds)[target.kinds])
    anchors = cell.centres[cell.kinds[cell.centres] == target.kinds[anchor]]
    placings = coords[:, None] - coords[:, anchors, None] + goals[anchor]
    placings = placings.reshape(-1, len(goals), 3).astype(np.float32)

    def nearest(points: np.ndarray, atoms: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray]:
        offsets = points[..., None, :, :] - goals[atoms, None].astype(np.float32)
        vectors = (offsets - offsets.round()).reshape(-1, 3) @ lattice.astype(np.float32)
        squares = np.einsum("px,px->p", vectors, vectors).reshape(offsets.shape[:-1])
        squares += 100 * (target.kinds[atoms, None] != cell.kinds)
        return squares.argmin(axis=-1), squares.min(axis=-1)

    partners, squares = nearest(placings, target.centres)
    theirs = ELECTRONEGATIVITY[target.crystal.numbers[target.centres]]
    unlikeness = np.abs(ELECTRONEGATIVITY[cell.crystal.numbers[partners]] - theirs)
    costs = (squares + _CHEMISTRY_WEIGHT * unlikeness).mean(axis=1)
    for best in np.argsort(costs)[:_VERIFIED]:
        if costs[best] > (2 * _LARGEST_RMS) ** 2:
            break
        order = nearest(placings[best], np.arange(len(goals)))[0]
        numbers = cell.crystal.numbers[order]
        offsets = placings[best][order] - goals
        offsets -= offsets.round()
        offsets -= offsets.mean(axis=0)
        lengths = np.linalg.norm(offsets @ lattice, axis=1)
        pairs = set(zip(numbers.tolist(), target.crystal.numbers.tolist(), strict=True))
        if (
            len(set(order.tolist())) == len(order)
            and len(pairs) == len(set(numbers.tolist()))
            and lengths.max() < _LARGEST_OFFSET
            and np.mean(lengths**2) < _LARGEST_RMS**2
        ):
            own = from_reduced @ bases[best // len(anchors)] @ cell.crystal.lattice
            return Overlay(own @ own.T, offsets @ target.to_reduced, numbers)
    return None


def _like_bases(lattice: NDArray[np.float64], goal: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrices that turn a reduced `lattice` into a basis with about the shape of `goal`."""
    vectors = _STEPS @ lattice
    lengths, edges = np.linalg.norm(vectors, axis=1), np.linalg.norm(goal, axis=1)
    cosines = vectors @ vectors.T / np.outer(lengths, lengths)
    wanted = goal @ goal.T / np.outer(edges, edges)
    a, b, c = (np.flatnonzero(np.abs(np.log(lengths / edge)) < _EDGE_TOLERANCE) for edge in edges)
    ab, ac, bc = (
        np.abs(cosines[first[:, None], second] - cosine) < _COSINE_TOLERANCE
        for first, second, cosine in (
            (a, b, wanted[0, 1]),
            (a, c, wanted[0, 2]),
            (b, c, wanted[1, 2]),
        )
    )
    i, j, k = np.nonzero(ab[:, :, None] & ac[:, None] & bc)
    bases = np.stack([_STEPS[a[i]], _STEPS[b[j]], _STEPS[c[k]]], axis=1)
    return np.asarray(bases[np.abs(np.linalg.det(bases)).round() == 1])
