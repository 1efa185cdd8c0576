"""How `potential` learns: from energies, forces and virials, as their batches arrive."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from keras import ops

from hullcast.core.neighbours import bonds_of
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Frames, bond_offsets
from hullcast_training.networks.layers import Tensor, WithOwnLoss, optimizer
from hullcast_training.potentials.labels import Labelled
from hullcast_training.potentials.network import CUTOFF, potential_network

_FORCE_WEIGHT, _VIRIAL_WEIGHT, _DFT_WEIGHT = 0.3, 0.12, 0.5
# In eV/atom. A larger shift is more often a fault in DFT's row than anything to be learnt.
_USUAL_SHIFT = 0.05
_STEPS_PER_BATCH = 14
_MOST_BATCHES = 4_000  # about 12 GB, at the full size


class PotentialTrainer(WithOwnLoss):
    """The network's weights, with the sums that turn its gradient into forces and virials."""

    def __init__(self, weights: Tensors) -> None:
        super().__init__()
        self.named = {
            name: self.add_weight(shape=values.shape, initializer="zeros", name=name)
            for name, values in weights.items()
        }
        for name, values in weights.items():
            self.named[name].assign(values)
        self.built = True
        self.compile(optimizer=optimizer(weight_decay=0.05), jit_compile=False)

    def arrays(self) -> Tensors:
        return {name: variable.numpy() for name, variable in self.named.items()}

    def call(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        sizes, owners, atoms = batch["orbit_sizes"], batch["owners"], batch["atoms"]
        # Only the number of centres and of bonds varies.
        vectors = tf.ensure_shape(batch["bond_vectors"], [None, None, 3])
        weights = {name: tf.identity(variable.value) for name, variable in self.named.items()}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(vectors)
            outputs = potential_network(weights, batch | {"bond_vectors": vectors})
        slopes = tape.gradient(outputs["energies"], vectors, sizes)

        def per_atom(values: Tensor) -> Tensor:
            return tf.math.unsorted_segment_sum(values, owners, tf.size(atoms)) / atoms[:, None]

        turned_back = ops.sum(batch["bond_rotations"] * slopes[:, :, None], axis=3)
        taken = tf.math.unsorted_segment_sum(turned_back, batch["bond_centres"], tf.size(sizes))
        on_orbits = (ops.sum(slopes, axis=1) - taken) / sizes[:, None]
        virials = per_atom(tf.reshape(tf.matmul(vectors, slopes, transpose_a=True), (-1, 9)))
        return {name: per_atom((sizes * v)[:, None])[:, 0] for name, v in outputs.items()} | {
            "forces": ops.sum(on_orbits[..., None] * batch["site_projectors"], axis=1),
            "virials": ops.sum(virials[..., None] * batch["strain_projectors"], axis=1),
        }

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        error = ops.sqrt(ops.square(outputs["energies"] - targets["energies"]) + 0.002**2)
        forces, virials = (
            ops.sqrt(ops.sum(ops.square(outputs[name] - targets[name]), axis=1) + 0.01**2)
            for name in ("forces", "virials")
        )
        shifts, spreads = outputs["dft_shifts"], outputs["spreads"] + 1e-4
        shift_error = ops.sqrt(ops.square(shifts - targets["dft_shifts"]) + 0.003**2)
        by_cell = (
            error
            + _VIRIAL_WEIGHT * virials
            + _DFT_WEIGHT * targets["has_dft"] * shift_error
            + 0.01 * ops.relu(ops.abs(shifts) - _USUAL_SHIFT)
            # The Laplace likelihood teaches the spread, and leaves the energy alone.
            + 0.001 * (ops.log(spreads) + ops.stop_gradient(error) / spreads)
        )
        total = ops.sum(by_cell * targets["weights"])
        total += _FORCE_WEIGHT * ops.sum(forces * targets["centre_weights"])
        return total / ops.sum(targets["weights"])


def replayed(
    stream: Iterator[Labelled], rng: np.random.Generator
) -> Iterator[tuple[Tensors, Tensors]]:
    """Each step's inputs and targets. Labels are dear, so every batch is learnt several times."""
    kept: list[Labelled] = []
    for batch in stream:
        kept = [*kept[1 - _MOST_BATCHES :], batch]
        # Newer batches are drawn more often, so that all are seen about as much in the end.
        for draw in rng.random(_STEPS_PER_BATCH) ** 0.55:
            yield _tensors(kept[int(draw * len(kept))])


def _tensors(labelled: Labelled) -> tuple[Tensors, Tensors]:
    cells = labelled.cells
    bonds = bonds_of(cells, CUTOFF.halves(cells.numbers))
    firsts, widths = bond_offsets(cells, bonds)
    frames = Frames.of(cells, bonds, firsts, np.arange(len(cells)), widths.max())
    geometry = {
        "atoms": cells.atom_counts,
        "bond_rotations": cells.rotations[frames.sites],
        "site_projectors": cells.site_projectors,
        "strain_projectors": cells.strain_projectors,
    }
    targets = {
        "energies": labelled.energies,
        "forces": labelled.forces,
        "virials": labelled.virials.reshape(-1, 9),
        "dft_shifts": np.nan_to_num(labelled.dft_energies - labelled.energies),
        "has_dft": ~np.isnan(labelled.dft_energies),
        "weights": labelled.weights,
        "centre_weights": cells.orbit_sizes * (labelled.weights / cells.atom_counts)[cells.owners],
    }
    inputs = frames.tensors() | {"owners": cells.owners.astype(np.int32)}
    inputs |= {name: values.astype("f") for name, values in geometry.items()}
    return inputs, {name: values.astype("f") for name, values in targets.items()}
