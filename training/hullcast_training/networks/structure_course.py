"""What the structure network learns from: relaxed cells, and a few distorted copies of them."""

from collections.abc import Sequence
from contextlib import suppress

import moyopy
import numpy as np
from tqdm import tqdm

from hullcast.chemistry.material import Crystal
from hullcast.features.descriptors import Tensors
from hullcast.features.graph import NEIGHBOURS, Graph, crystal_graph, join_graphs
from hullcast_training.data import Rows
from hullcast_training.fit import Batch, Course
from hullcast_training.networks.layers import optimizer
from hullcast_training.networks.structure import StructureNetwork

# Every batch is padded to one shape, so that it is compiled once.
_BATCH_ATOMS = 2048
_BATCH_CRYSTALS = 288

_DISTORTED_SHARE = 0.08
_DISTORTED_WEIGHT = 0.3
_MAX_LOG_STRAIN = 0.35
_MAX_NOISE = 0.08  # Å on each component of a bond


def distinct_atom_graphs(rows: Rows) -> list[Graph]:
    """Graphs of the symmetry-distinct atoms, which are 43% of all."""
    crystals = [material.crystal for material in rows if material.crystal]
    return [
        crystal_graph(c, _orbits(c)) for c in tqdm(crystals, "graphs", leave=False, disable=None)
    ]


def _orbits(crystal: Crystal) -> np.ndarray | None:
    cell = moyopy.Cell(
        crystal.lattice.tolist(), crystal.frac_coords.tolist(), crystal.numbers.tolist()
    )
    with suppress(ValueError):
        return np.array(moyopy.MoyoDataset(cell, symprec=0.01).orbits)
    return None


def structure_course(train: Rows, validation: Rows) -> Course:
    network = StructureNetwork()
    graphs, validation_graphs = distinct_atom_graphs(train), distinct_atom_graphs(validation)
    network(join_graphs(graphs[:2]))
    network.compile(optimizer=optimizer(weight_decay=0.08))

    # Large cells cost the most and err the least, so an epoch draws only some of them.
    chances = np.minimum(1, (10 / np.array([len(graph.numbers) for graph in graphs])) ** 0.7)

    def batch(rows: list[int], seed: int) -> Batch:
        return lambda: _training_batch(
            [graphs[row] for row in rows],
            train.formation_energy[rows],
            chances[rows] ** -0.5,
            np.random.default_rng(seed),
        )

    def batches(rng: np.random.Generator) -> list[Batch]:
        drawn = np.flatnonzero(rng.random(len(graphs)) < chances)
        packs = _pack(graphs, rng.permutation(drawn).tolist())
        return [batch(rows, int(rng.integers(2**63))) for rows in packs]

    def validation_error() -> float:
        errors = []
        for rows in _pack(validation_graphs, range(len(validation))):
            predicted = network.predict_on_batch(_padded([validation_graphs[r] for r in rows]))
            errors.append(
                predicted["formation_energy"][: len(rows)] - validation.formation_energy[rows]
            )
        return float(np.abs(np.concatenate(errors)).mean())

    return Course(network, batches, validation_error, peak_learning_rate=4e-3)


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


def _padded(graphs: list[Graph]) -> Tensors:
    spare = _BATCH_ATOMS - sum(len(graph.numbers) for graph in graphs)
    padding = Graph(
        np.ones(spare, np.int32),
        np.zeros(spare, np.float32),
        np.zeros((spare, NEIGHBOURS), np.int32),
        np.ones((spare, NEIGHBOURS, 3), np.float32),
        np.ones(spare, np.float32),
    )
    inputs = join_graphs([*graphs, padding])
    inputs["pooling"] = np.pad(inputs["pooling"], ((0, _BATCH_CRYSTALS - len(graphs) - 1), (0, 0)))
    return inputs


def _training_batch(
    graphs: list[Graph], energies: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[Tensors, Tensors]:
    """Distorted copies keep the relaxed energy as their label: it is the one that users want."""
    log_strains = np.zeros(len(graphs))
    for row in np.flatnonzero(rng.random(len(graphs)) < _DISTORTED_SHARE):
        log_strains[row] = rng.uniform(-_MAX_LOG_STRAIN, _MAX_LOG_STRAIN)
        weights[row] *= _DISTORTED_WEIGHT
        graph, scale = graphs[row], float(np.exp(log_strains[row] / 3))
        noise = rng.normal(0, max(rng.uniform(-_MAX_NOISE, _MAX_NOISE), 0), graph.vectors.shape)
        vectors = (graph.vectors * scale + noise).astype(np.float32)
        graphs[row] = graph._replace(vectors=vectors, cutoffs=graph.cutoffs * scale)
    targets = {"formation_energy": energies, "log_strain": log_strains, "weight": weights}
    spare = (0, _BATCH_CRYSTALS - len(graphs))
    return _padded(graphs), {name: np.pad(t, spare).astype("f") for name, t in targets.items()}
