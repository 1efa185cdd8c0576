"""Crystal graphs for training, packed into batches of one shape so that it is compiled once."""

from collections.abc import Sequence

import keras
import numpy as np
from tqdm import tqdm

from hullcast.core.space_group import site_orbits
from hullcast.features.descriptors import Tensors
from hullcast.features.graph import NEIGHBOURS, Graph, crystal_graph, join_graphs
from hullcast_training.data import Rows

_SYMPREC = 0.01  # Å
_BATCH_ATOMS = 2048
_BATCH_CRYSTALS = 288
_MAX_LOG_STRAIN = 0.35
_MAX_NOISE = 0.08  # Å on each component of a bond


def distinct_atom_graphs(rows: Rows) -> list[Graph]:
    """Graphs of the symmetry-distinct atoms, which are 43% of all."""
    crystals = [material.crystal for material in rows if material.crystal]
    progress = tqdm(crystals, "graphs", leave=False, disable=None)
    return [crystal_graph(crystal, site_orbits(crystal, _SYMPREC)) for crystal in progress]


def draw_chances(graphs: Sequence[Graph]) -> np.ndarray:
    """Large cells cost the most and err the least, so an epoch draws only some of them."""
    return np.array([min(1.0, (10 / len(graph.numbers)) ** 0.7) for graph in graphs])


def draw_packs(graphs: Sequence[Graph], rng: np.random.Generator) -> list[tuple[list[int], int]]:
    """An epoch: the rows of each batch, and a seed for it."""
    drawn = np.flatnonzero(rng.random(len(graphs)) < draw_chances(graphs))
    return [
        (rows, int(rng.integers(2**63))) for rows in _pack(graphs, rng.permutation(drawn).tolist())
    ]


def distorted(graph: Graph, rng: np.random.Generator) -> tuple[Graph, float]:
    """A scaled and, half the time, rattled copy, and the logarithm of its change in volume."""
    log_strain = rng.uniform(-_MAX_LOG_STRAIN, _MAX_LOG_STRAIN)
    scale = float(np.exp(log_strain / 3))
    noise = rng.normal(0, max(rng.uniform(-_MAX_NOISE, _MAX_NOISE), 0), graph.vectors.shape)
    vectors = (graph.vectors * scale + noise).astype(np.float32)
    return graph._replace(vectors=vectors, cutoffs=graph.cutoffs * scale), log_strain


def padded_batch(graphs: Sequence[Graph], targets: Tensors) -> tuple[Tensors, Tensors]:
    spare = _BATCH_ATOMS - sum(len(graph.numbers) for graph in graphs)
    padding = Graph(
        np.ones(spare, np.int32),
        np.zeros(spare, np.float32),
        np.zeros((spare, NEIGHBOURS), np.int32),
        np.ones((spare, NEIGHBOURS, 3), np.float32),
        np.ones(spare, np.float32),
    )
    inputs = join_graphs([*graphs, padding])
    unused = _BATCH_CRYSTALS - len(graphs)
    inputs["pooling"] = np.pad(inputs["pooling"], ((0, unused - 1), (0, 0)))
    return inputs, {name: np.pad(t, (0, unused)).astype("f") for name, t in targets.items()}


def mean_error(
    network: keras.Model, output: str, graphs: Sequence[Graph], labels: np.ndarray
) -> float:
    predicted = [
        network.predict_on_batch(padded_batch([graphs[row] for row in rows], {})[0])[output][
            : len(rows)
        ]
        for rows in _pack(graphs, range(len(graphs)))
    ]
    return float(np.abs(np.concatenate(predicted) - labels).mean())


def _pack(graphs: Sequence[Graph], order: Sequence[int]) -> list[list[int]]:
    """Split `order` into runs that fit a batch, with room left for the padding graph."""
    packs: list[list[int]] = [[]]
    atoms = 0
    for row in order:
        size = len(graphs[row].numbers)
        if atoms + size >= _BATCH_ATOMS or len(packs[-1]) + 1 >= _BATCH_CRYSTALS:
            packs.append([])
            atoms = 0
        packs[-1].append(row)
        atoms += size
    return packs
