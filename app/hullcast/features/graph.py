"""Crystals as graphs in which every atom has the same number of neighbours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.core.arrays import Integers
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.space_group import site_orbits

NEIGHBOURS = 20

# Any looser, and atoms that are only nearly equivalent would let site order change the answer.
_EXACT_SYMPREC = 1e-4
# Outside these numbers of atoms, finding the symmetry takes longer than it saves.
_SEARCHED_SIZES = range(10, 500)


class Graph(NamedTuple):
    """A row for each atom that stands for a set of equivalent ones."""

    numbers: NDArray[np.int32]
    shares: NDArray[np.float32]  # of the crystal's atoms that the row stands for
    neighbours: NDArray[np.int32]  # (atoms, NEIGHBOURS) rows
    vectors: NDArray[np.float32]  # (atoms, NEIGHBOURS, 3) Å
    # Distance to the first neighbour left out. Weights fall to zero there, so ties don't matter.
    cutoffs: NDArray[np.float32]


def crystal_graph(crystal: Crystal, orbits: Integers | None = None) -> Graph:
    """The graph of one atom for each orbit label. By default, of exactly equivalent atoms."""
    if orbits is None:
        orbits = _exact_orbits(crystal)
    _, centres, rows, sizes = np.unique(
        orbits, return_index=True, return_inverse=True, return_counts=True
    )
    sites, vectors = nearest_neighbours(crystal, NEIGHBOURS + 1, centres)
    return Graph(
        numbers=crystal.numbers[centres].astype(np.int32),
        shares=(sizes / len(orbits)).astype(np.float32),
        neighbours=rows[sites[:, :-1]].astype(np.int32),
        vectors=vectors[:, :-1].astype(np.float32),
        cutoffs=np.linalg.norm(vectors[:, -1], axis=1).astype(np.float32),
    )


def join_graphs(graphs: Sequence[Graph]) -> dict[str, NDArray[Any]]:
    """Several graphs as one, with a (crystals, atoms) matrix that averages over each crystal."""
    sizes = np.array([len(graph.numbers) for graph in graphs])
    joined = Graph(*(np.concatenate(column) for column in zip(*graphs, strict=True)))
    owners = np.repeat(np.arange(len(graphs), dtype=np.int32), sizes)
    first_rows = (sizes.cumsum() - sizes).astype(np.int32)
    pooling = np.zeros((len(graphs), len(owners)), dtype=np.float32)
    pooling[owners, np.arange(len(owners))] = joined.shares
    return {
        "atoms": joined.numbers,
        "neighbours": joined.neighbours + first_rows[owners, None],
        "vectors": joined.vectors,
        "cutoffs": joined.cutoffs,
        "owners": owners,
        "pooling": pooling,
    }


def _exact_orbits(crystal: Crystal) -> Integers:
    if crystal.orbits:
        return crystal.orbits.of_atom
    count = len(crystal.numbers)
    return site_orbits(crystal, _EXACT_SYMPREC) if count in _SEARCHED_SIZES else np.arange(count)
