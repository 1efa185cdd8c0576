"""What the structure network learns from: relaxed cells, and a few distorted copies of them."""

from functools import partial

import numpy as np

from hullcast.features.descriptors import Tensors
from hullcast.features.graph import join_graphs
from hullcast_training.data import Rows
from hullcast_training.fit import Batch, TrainingSetup
from hullcast_training.networks.graph_batches import (
    distinct_atom_graphs,
    distorted,
    draw_chances,
    draw_packs,
    mean_error,
    padded_batch,
)
from hullcast_training.networks.layers import optimizer
from hullcast_training.networks.structure import StructureNetwork

_DISTORTED_SHARE = 0.08
_DISTORTED_WEIGHT = 0.3


def structure_setup(train: Rows, validation: Rows) -> TrainingSetup:
    network = StructureNetwork()
    graphs, validation_graphs = distinct_atom_graphs(train), distinct_atom_graphs(validation)
    network(join_graphs(graphs[:2]))
    network.compile(optimizer=optimizer(weight_decay=0.08))
    # Makes up in part for drawing large cells less often.
    row_weights = draw_chances(graphs) ** -0.5

    def batch(rows: list[int], seed: int) -> tuple[Tensors, Tensors]:
        """Distorted copies keep the relaxed energy as their label: it is the one users want."""
        rng = np.random.default_rng(seed)
        chosen, weights, log_strains = (
            [graphs[row] for row in rows],
            row_weights[rows],
            np.zeros(len(rows)),
        )
        for place in np.flatnonzero(rng.random(len(rows)) < _DISTORTED_SHARE):
            chosen[place], log_strains[place] = distorted(chosen[place], rng)
            weights[place] *= _DISTORTED_WEIGHT
        energies = train.formation_energy[rows]
        return padded_batch(
            chosen, {"formation_energy": energies, "log_strain": log_strains, "weight": weights}
        )

    def batches(rng: np.random.Generator) -> list[Batch]:
        return [partial(batch, *pack) for pack in draw_packs(graphs, rng)]

    error = partial(
        mean_error, network, "formation_energy", validation_graphs, validation.formation_energy
    )
    return TrainingSetup(network, batches, error, peak_learning_rate=4e-3)
