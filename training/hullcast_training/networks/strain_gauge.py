"""Tells how far a cell's volume is from the relaxed one, from the structure network's features.

The structure network's own guess is no use for this. It sees so few distorted cells that its best
bet for a squeezed one is still "relaxed". The gauge sees nothing else, once that network is frozen.
"""

from functools import partial

import keras
import numpy as np
from keras import layers, ops

from hullcast.features.descriptors import Tensors
from hullcast.features.graph import Graph, join_graphs
from hullcast_training.data import Rows
from hullcast_training.fit import Batch, TrainingSetup
from hullcast_training.networks.graph_batches import (
    distinct_atom_graphs,
    distorted,
    draw_packs,
    mean_error,
    padded_batch,
)
from hullcast_training.networks.layers import (
    GatedUpdate,
    Head,
    Tensor,
    WithOwnLoss,
    optimizer,
    smooth_absolute,
    weighted_mean,
)
from hullcast_training.networks.structure import StructureNetwork

_WIDTH = 96


class StrainGauge(WithOwnLoss):
    """The frozen network's outputs, with `log_strain` read afresh."""

    def __init__(self, network: StructureNetwork) -> None:
        super().__init__()
        network.trainable = False
        self.network = network
        self.features = layers.Dense(_WIDTH)
        self.update = GatedUpdate(_WIDTH, _WIDTH)
        self.readout = Head(_WIDTH, 1, "strain")

    def call(self, graph: dict[str, Tensor]) -> dict[str, Tensor]:
        stages = self.network.describe_atoms(graph)
        # The first stage still knows the plain geometry, and the last knows the chemistry.
        atoms = self.features(ops.stop_gradient(ops.concatenate([stages[0], stages[-1]], axis=1)))
        strains = self.readout(atoms + self.update(atoms))
        outputs = self.network.read_out(stages[-1], graph)
        return outputs | {"log_strain": ops.matmul(graph["pooling"], strains)[:, 0] * 0.3}

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        return weighted_mean(
            smooth_absolute(outputs["log_strain"] - targets["log_strain"]), targets["weight"]
        )


def strain_gauge_setup(network: keras.Model, train: Rows, validation: Rows) -> TrainingSetup:
    gauge = StrainGauge(network)
    graphs = distinct_atom_graphs(train)
    gauge(join_graphs(graphs[:2]))
    gauge.compile(optimizer=optimizer(weight_decay=0.01))

    def distort_all(originals: list[Graph], seed: int) -> tuple[tuple[Graph, ...], np.ndarray]:
        rng = np.random.default_rng(seed)
        copies, log_strains = zip(*(distorted(graph, rng) for graph in originals), strict=True)
        return copies, np.array(log_strains)

    def batch(rows: list[int], seed: int) -> tuple[Tensors, Tensors]:
        copies, log_strains = distort_all([graphs[row] for row in rows], seed)
        return padded_batch(copies, {"log_strain": log_strains, "weight": np.ones(len(rows))})

    def batches(rng: np.random.Generator) -> list[Batch]:
        return [partial(batch, *pack) for pack in draw_packs(graphs, rng)]

    error = partial(
        mean_error, gauge, "log_strain", *distort_all(distinct_atom_graphs(validation), 0)
    )
    return TrainingSetup(gauge, batches, error, peak_learning_rate=1e-2)
