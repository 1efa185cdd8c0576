"""The default network for crystal structures."""

import numpy as np
from keras import layers, ops

from hullcast.features.radii import covalent_radii
from hullcast_training.networks.harmonics import harmonics
from hullcast_training.networks.layers import (
    ElementEmbedding,
    GatedUpdate,
    Head,
    Tensor,
    WithOwnLoss,
    gather,
    gaussians,
    normalise,
    smooth_absolute,
    spread_loss,
    weighted_mean,
)

_WIDTH = 128
_HIDDEN = 128
_BLOCKS = 4
_CHANNELS = 32
_BOND_WIDTH = 32
_RADIAL_TERMS = 6
# The order of each set of spherical harmonics. Every set has a radial function of its own.
_ORDERS = (1, 1, 2, 2, 3)


class StructureNetwork(WithOwnLoss):
    """Message passing with one small network for each bond, shared by all blocks.

    Besides the energy it gives the spread of its own error. As a side task in training, it also
    guesses the logarithm of the cell's volume over the relaxed volume.
    """

    def __init__(self) -> None:
        super().__init__()
        self.elements = ElementEmbedding(_WIDTH)
        self.reach = layers.Dense(_WIDTH)
        self.bonds = BondBasis()
        self.blocks = [MessageBlock() for _ in range(_BLOCKS)]
        self.readout = Head(_WIDTH, 2, "readout")
        self.spread = Head(32, 1, "spread")

    def call(self, graph: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.read_out(self.describe_atoms(graph)[-1], graph)

    def describe_atoms(self, graph: dict[str, Tensor]) -> list[Tensor]:
        """The atoms' features after each block."""
        atoms = self.elements(graph["atoms"])
        basis = self.bonds(atoms, graph)
        atoms = atoms + self.reach(gaussians(ops.log(graph["cutoffs"]), 0.9, 2.2, 12))
        stages = []
        for block in self.blocks:
            atoms = block(atoms, basis, graph)
            stages.append(normalise(atoms))
        return stages

    def read_out(self, atoms: Tensor, graph: dict[str, Tensor]) -> dict[str, Tensor]:
        means = ops.matmul(graph["pooling"], self.readout(atoms))
        summary = ops.stop_gradient(ops.matmul(graph["pooling"], atoms))
        return {
            "formation_energy": means[:, 0] - 1.4,
            "log_strain": means[:, 1] * 0.3,
            "log_spread": self.spread(summary)[:, 0] - 3.0,
        }

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        error = outputs["formation_energy"] - targets["formation_energy"]
        losses = (
            smooth_absolute(error)
            + 0.2 * smooth_absolute(outputs["log_strain"] - targets["log_strain"])
            + 0.002 * spread_loss(outputs["log_spread"], error)
        )
        return weighted_mean(losses, targets["weight"])


class BondBasis(layers.Layer):
    """For each neighbour, learnt radial functions of the pair, alone and times harmonics."""

    def __init__(self) -> None:
        super().__init__()
        self.radii = (covalent_radii() + 0.1).astype("f")
        self.geometry = layers.Dense(_BOND_WIDTH)
        self.centre = layers.Dense(_BOND_WIDTH, use_bias=False)
        self.neighbour = layers.Dense(_BOND_WIDTH, use_bias=False)
        self.radial = layers.Dense(_RADIAL_TERMS + len(_ORDERS), name="radial_output")
        sizes = [1] * _RADIAL_TERMS + [2 * order + 1 for order in _ORDERS]
        self.to_terms = np.repeat(np.eye(len(sizes), dtype="f"), sizes, axis=1)

    def call(self, atoms: Tensor, graph: dict[str, Tensor]) -> Tensor:
        vectors, neighbours = graph["vectors"], graph["neighbours"]
        distances = ops.sqrt(ops.sum(vectors * vectors, axis=2))
        stretch = ops.log(self.over_covalent_lengths(distances, graph))
        beyond_nearest = ops.log(distances / ops.min(distances, axis=1, keepdims=True))
        geometry = ops.concatenate(
            [
                gaussians(ops.log(distances), 0.0, 1.9, 12),
                gaussians(stretch, -0.35, 0.75, 14),
                gaussians(beyond_nearest, 0.0, 0.75, 6),
            ],
            axis=2,
        )
        pair = ops.expand_dims(self.centre(atoms), 1) + gather(self.neighbour(atoms), neighbours)
        radial = self.radial(ops.silu(self.geometry(geometry * 3.0) + pair * 0.5))
        reach = ops.minimum(distances / ops.expand_dims(graph["cutoffs"], 1), 1.0)
        envelope = 1.0 - ops.square(ops.square(ops.square(reach)))
        directions = vectors / ops.expand_dims(distances, 2)
        by_order = harmonics(*(directions[:, :, axis] for axis in range(3)))
        angular = [ops.ones_like(distances)] * _RADIAL_TERMS
        angular += [term for order in _ORDERS for term in by_order[order]]
        weights = ops.stack(angular, axis=2) * ops.expand_dims(envelope * 0.3, 2)
        return ops.matmul(radial, self.to_terms) * weights

    def over_covalent_lengths(self, distances: Tensor, graph: dict[str, Tensor]) -> Tensor:
        radii = gather(self.radii, graph["atoms"])
        return distances / (ops.expand_dims(radii, 1) + gather(radii, graph["neighbours"]))


class MessageBlock(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.message = layers.Dense(_CHANNELS)
        self.context = layers.Dense(_WIDTH, kernel_initializer="zeros", use_bias=False)
        self.update = GatedUpdate(_HIDDEN, _WIDTH)

    def call(self, atoms: Tensor, basis: Tensor, graph: dict[str, Tensor]) -> Tensor:
        own = normalise(atoms)
        messages = gather(self.message(own), graph["neighbours"])
        moments = ops.einsum("nkb,nkc->nbc", basis, messages)
        ends = np.cumsum([_RADIAL_TERMS] + [2 * order + 1 for order in _ORDERS])
        radial, *angular = ops.split(moments, ends[:-1].tolist(), axis=1)
        # A harmonic's norm doesn't change under rotation, and holds the bond angles.
        norms = [ops.sqrt(ops.sum(part * part, axis=1) + 0.04) - 0.2 for part in angular]
        # The whole crystal matters: its anions decide which energy corrections apply.
        context = gather(self.context(ops.matmul(graph["pooling"], own)), graph["owners"])
        radial = ops.reshape(radial, (-1, _RADIAL_TERMS * _CHANNELS))
        features = ops.concatenate([own + context, radial, *norms], axis=1)
        return atoms + self.update(features)
