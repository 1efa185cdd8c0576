"""How `potential` learns: from energies, forces and virials, in batches of a few fixed shapes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from hullcast.features.descriptors import Tensors
from hullcast.features.frames import PADDING_VECTOR, row_places, starts
from hullcast_training.fit import Batch
from hullcast_training.networks.layers import (
    Tensor,
    WithOwnLoss,
    gather,
    optimizer,
    smooth_absolute,
)
from hullcast_training.potentials.examples import Examples, runs
from hullcast_training.potentials.network import PotentialNetwork

_BATCH_CENTRES = 1024
_BATCH_FRAMES = 288
# Bonds in a row. A frame goes with the narrowest that it fits, to save on padding.
_WIDTHS = (16, 20, 24, 28, 34, 44, 72)
_FORCE_WEIGHT = 0.25
_VIRIAL_WEIGHT = 0.1
# Large frames cost the most and err the least, so an epoch draws only some of them.
_CHEAP_CENTRES = 8


class PotentialTrainer(WithOwnLoss):
    """The network, with the sums that turn its gradient into forces and virials."""

    def __init__(self) -> None:
        super().__init__()
        self.network = PotentialNetwork()
        # Builds the weights, on one atom that is its own neighbour.
        lone = {"numbers": tf.ones(1, tf.int32), "bond_vectors": tf.ones((1, 1, 3))}
        self.network.atoms(lone, lambda rows: rows[:, None])
        self.network.built = self.built = True
        self.renew_optimizer()

    def renew_optimizer(self) -> None:
        self.compile(optimizer=optimizer(0.1, orthogonalising_steps=4), jit_compile=False)

    def call(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        vectors, sizes, owners = batch["bond_vectors"], batch["orbit_sizes"], batch["owners"]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(vectors)
            atoms = self.network.atoms(batch, lambda rows: tf.gather(rows, batch["neighbours"]))
        slopes = tape.gradient(atoms["energies"], vectors, sizes)

        turned_back = ops.sum(batch["bond_rotations"] * slopes[:, :, None], axis=3)
        taken = tf.math.unsorted_segment_sum(turned_back, batch["neighbours"], _BATCH_CENTRES)
        on_orbits = (ops.sum(slopes, axis=1) - taken) / ops.maximum(sizes, 1.0)[:, None]
        virials = ops.reshape(ops.sum(vectors[..., None] * slopes[:, :, None], axis=1), (-1, 9))

        def per_atom(values: Tensor) -> Tensor:
            shares = values / gather(batch["site_counts"], owners)[:, None]
            return tf.math.unsorted_segment_sum(shares, owners, _BATCH_FRAMES)

        energy, spread = (per_atom((sizes * atoms[k])[:, None])[:, 0] for k in atoms)
        return {
            "energy": energy,
            "spread": spread,
            "forces": ops.sum(on_orbits[..., None] * batch["site_projectors"], axis=1),
            "virial": ops.sum(per_atom(virials)[..., None] * batch["strain_projectors"], axis=1),
        }

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        energy = smooth_absolute(outputs["energy"] - targets["energy"])
        forces, virial = (
            ops.sqrt(ops.sum(ops.square(outputs[name] - targets[name]), axis=1) + 0.02**2)
            for name in ("forces", "virial")
        )
        spread = outputs["spread"] + 1e-4
        # The Laplace likelihood teaches the spread, and leaves the energy alone.
        surprise = ops.log(spread) + ops.stop_gradient(energy) / spread
        frames = (energy + _VIRIAL_WEIGHT * virial + 0.002 * surprise) * targets["weights"]
        return (ops.sum(frames) + _FORCE_WEIGHT * ops.sum(forces * targets["centre_weights"])) / 100


class Batches:
    """Cuts examples into padded batches. `shares` scale each one's chance of being in an epoch."""

    def __init__(self, examples: Examples, shares: NDArray[np.float64] | float = 1.0) -> None:
        self._examples = examples
        self._first_centres = starts(examples.centre_counts)
        self._first_sites = starts(examples.site_counts)
        self._first_bonds = starts(examples.bond_counts)
        longest = np.maximum.reduceat(examples.bond_counts, self._first_centres)
        self._width_classes = np.searchsorted(_WIDTHS, longest)
        by_size = np.minimum(_CHEAP_CENTRES / examples.centre_counts, 1.0)
        self._chances = by_size * shares
        # Relaxations end near minima, so errors far from one count for less.
        pulls = np.linalg.norm(examples.forces, axis=1) * examples.orbit_sizes
        tension = np.add.reduceat(pulls, self._first_centres) / examples.site_counts
        tension += 0.3 * np.linalg.norm(examples.virials, axis=1)
        self._weights = by_size**-0.5 / (1 + tension)

    def epoch(self, rng: np.random.Generator) -> list[Batch]:
        drawn = np.flatnonzero(rng.random(len(self._chances)) < self._chances)
        batches = list(self.of(rng.permutation(drawn)))
        return [batches[row] for row in rng.permutation(len(batches))]

    def of(self, rows: NDArray[np.int64]) -> Iterator[Batch]:
        for number, width in enumerate(_WIDTHS):
            alike = rows[self._width_classes[rows] == number]
            ends = self._examples.centre_counts[alike].cumsum()
            start = 0
            while start < len(alike):
                limit = _BATCH_CENTRES + (ends[start - 1] if start else 0)
                end = min(int(np.searchsorted(ends, limit, "right")), start + _BATCH_FRAMES)
                if end > start:
                    yield partial(self._batch, alike[start:end], width)
                start = max(end, start + 1)

    def _batch(self, rows: NDArray[np.int64], width: int) -> tuple[Tensors, Tensors]:
        examples = self._examples
        counts = examples.centre_counts[rows]
        centres = runs(self._first_centres[rows], counts)
        owners = np.arange(len(rows), dtype=np.int32).repeat(counts)
        bonds = runs(self._first_bonds[centres], examples.bond_counts[centres])
        bond_centres = np.arange(len(centres)).repeat(examples.bond_counts[centres])
        places, _ = row_places(bond_centres, _BATCH_CENTRES, width)
        sites = self._first_sites[rows][owners][bond_centres] + examples.bond_sites[bonds]
        neighbours = starts(counts)[owners][bond_centres] + examples.site_centres[sites]

        def by_bond(values: np.ndarray, padding: object = 0) -> np.ndarray:
            table = np.full((_BATCH_CENTRES * width, *values.shape[1:]), padding, values.dtype)
            table[places] = values
            return table.reshape(_BATCH_CENTRES, width, *values.shape[1:])

        sizes, atoms = examples.orbit_sizes[centres].astype("f"), examples.site_counts[rows]
        weights = self._weights[rows].astype("f")
        by_centre, by_frame = partial(_padded, _BATCH_CENTRES), partial(_padded, _BATCH_FRAMES)
        inputs = {
            "numbers": by_centre(examples.numbers[centres].astype(np.int32), 1),
            "orbit_sizes": by_centre(sizes),
            "owners": by_centre(owners),
            "site_projectors": by_centre(examples.site_projectors[centres]),
            "site_counts": by_frame(atoms.astype("f"), 1),
            "strain_projectors": by_frame(examples.strain_projectors[rows]),
            "bond_vectors": by_bond(examples.bond_vectors.take(bonds, axis=0), PADDING_VECTOR),
            "bond_rotations": by_bond(examples.site_rotations.take(sites, axis=0)),
            "neighbours": by_bond(neighbours.astype(np.int32)),
        }
        targets = {
            "energy": by_frame(examples.energies[rows]),
            "virial": by_frame(examples.virials[rows]),
            "weights": by_frame(weights),
            "forces": by_centre(examples.forces[centres]),
            "centre_weights": by_centre((sizes * (weights / atoms)[owners]).astype("f")),
        }
        return inputs, targets


def energy_error(trainer: PotentialTrainer, examples: Examples) -> float:
    """The mean absolute error in eV/atom."""
    errors = []
    for batch in Batches(examples).of(np.arange(len(examples))):
        inputs, targets = batch()
        error = trainer.predict_on_batch(inputs)["energy"] - targets["energy"]
        errors.append(error[targets["weights"] > 0])
    return float(np.abs(np.concatenate(errors)).mean())


def _padded(rows: int, values: np.ndarray, padding: float = 0) -> np.ndarray:
    table = np.full((rows, *values.shape[1:]), padding, values.dtype)
    table[: len(values)] = values
    return table
