"""The network of `potential`. Its energy is a smooth function of every bond vector."""

from collections.abc import Callable, Mapping

import numpy as np
from keras import layers, ops

from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.features.radii import covalent_radii
from hullcast_training.networks.harmonics import harmonics
from hullcast_training.networks.layers import (
    ElementEmbedding,
    GatedUpdate,
    Head,
    Tensor,
    gather,
    gaussians,
    normalise,
)
from hullcast_training.potentials.gradients import to_bonds, to_sites
from hullcast_training.potentials.labels import STUDENT_CUTOFF

# From a row for each centre to (centres, bonds, channels): the row of the atom at each bond's end.
AtNeighbours = Callable[[Tensor], Tensor]

_WIDTH = 160
_HIDDEN = 160
_BLOCKS = 3
_CHANNELS = 32
# Keeps the first block's update from drowning the elements' own features.
_UPDATE_SCALE = 0.25
_BOND_WIDTH = 32
_RADIAL_TERMS = 8
# The degree of each set of spherical harmonics. Every set has a radial function of its own.
_DEGREES = (1, 1, 2, 2, 3)
_SET_SIZES = [2 * degree + 1 for degree in _DEGREES]
# Below this share of the sum of the covalent radii, a fixed repulsion sets in. No label is there.
_CORE = 0.6
_CORE_STRENGTH = 400.0  # eV


class PotentialNetwork(layers.Layer):
    """Message passing on features that don't turn with the crystal, which keeps it cheap."""

    def __init__(self) -> None:
        super().__init__()
        self.elements = ElementEmbedding(_WIDTH)
        self.bonds = _BondBasis()
        self.blocks = [_MessageBlock() for _ in range(_BLOCKS)]
        self.readout = Head(_WIDTH, 1, "readout")
        self.spread = Head(32, 1, "spread")

    def served(self, frames: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """On the tensors of `JoinedFrames`, with gathers whose gradients can be exported."""
        return self.atoms(frames, lambda rows: to_bonds(to_sites(rows, frames), frames))

    def atoms(self, frames: Mapping[str, Tensor], at_neighbours: AtNeighbours) -> dict[str, Tensor]:
        """Each centre's energy, and its share of the error to be expected, in eV."""
        atoms = self.elements(frames["numbers"])
        basis, pair_energies = self.bonds.describe(atoms, frames, at_neighbours)
        for block in self.blocks:
            atoms = block.updated(atoms, basis, at_neighbours)
        # Read without this, the features grow in training until whole layers fall silent.
        atoms = normalise(atoms)
        log_spreads = self.spread(ops.stop_gradient(atoms)) - 3.0
        return {
            "energies": ops.reshape(self.readout(atoms), (-1,)) + pair_energies,
            "spreads": ops.reshape(ops.exp(log_spreads), (-1,)),
        }


class _BondBasis(layers.Layer):
    """For each bond, learnt radial functions of the pair, alone and times harmonics."""

    def __init__(self) -> None:
        super().__init__()
        self.radii = covalent_radii().astype("f")
        self.half_cutoffs = STUDENT_CUTOFF.halves(np.arange(MAX_ATOMIC_NUMBER + 1)).astype("f")
        self.geometry = layers.Dense(_BOND_WIDTH, use_bias=False)
        self.centre = layers.Dense(_BOND_WIDTH)
        self.neighbour = layers.Dense(_BOND_WIDTH, use_bias=False)
        self.radial = layers.Dense(_RADIAL_TERMS + len(_DEGREES), name="radial_output")
        self.pair_energy = layers.Dense(1, kernel_initializer="zeros", name="pair_output")
        sizes = [1] * _RADIAL_TERMS + _SET_SIZES
        self.to_terms = np.repeat(np.eye(len(sizes), dtype="f"), sizes, axis=1)

    def describe(
        self, atoms: Tensor, frames: Mapping[str, Tensor], at_neighbours: AtNeighbours
    ) -> tuple[Tensor, Tensor]:
        """The basis (centres, terms, bonds), and each centre's energy from pairs alone."""

        def pair_sums(by_element: np.ndarray) -> Tensor:
            own = ops.expand_dims(gather(by_element, frames["numbers"]), 1)
            return own + ops.squeeze(at_neighbours(own), 2)

        x, y, z = ops.unstack(ops.transpose(frames["bond_vectors"], (2, 0, 1)))
        distances = ops.sqrt(x * x + y * y + z * z)
        covalent = pair_sums(self.radii)
        geometry = ops.concatenate(
            [
                gaussians(ops.log(distances), 0.0, 1.7, 8),
                gaussians(ops.log(distances / (covalent + 0.2)), -0.45, 0.75, 16),
            ],
            axis=2,
        )
        pair = ops.expand_dims(self.centre(atoms), 1) + at_neighbours(self.neighbour(atoms))
        hidden = self.geometry(geometry) * 3.0 + pair * 0.5
        hidden = hidden * ops.sigmoid(hidden)
        radial = ops.matmul(self.radial(hidden), self.to_terms)

        reach = distances / pair_sums(self.half_cutoffs)
        inside = ops.relu(1.0 - reach * reach * reach * reach)
        envelope = 0.5 * inside * inside
        by_degree = harmonics(x / distances, y / distances, z / distances)
        angular = [envelope] * _RADIAL_TERMS
        angular += [envelope * term for degree in _DEGREES for term in by_degree[degree]]
        basis = ops.transpose(radial, (0, 2, 1)) * ops.stack(angular, axis=1)

        # Hydrogen's covalent radius would leave it no core above the closest allowed contact.
        overlap = ops.relu(ops.maximum(_CORE * covalent, 0.62) / distances - 1.0)
        core = _CORE_STRENGTH / 2 * overlap * overlap * overlap
        return basis, ops.sum(core + envelope * ops.squeeze(self.pair_energy(hidden), 2), axis=1)


class _MessageBlock(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.message = layers.Dense(_CHANNELS)
        self.partner = layers.Dense(_CHANNELS, use_bias=False)
        self.update = GatedUpdate(_HIDDEN, _WIDTH)
        self.set_sums = np.repeat(np.eye(len(_DEGREES), dtype="f"), _SET_SIZES, axis=1)

    def updated(self, atoms: Tensor, basis: Tensor, at_neighbours: AtNeighbours) -> Tensor:
        own = normalise(atoms)
        moments = ops.matmul(basis, at_neighbours(self.message(own)))
        radial, angular = ops.split(moments, [_RADIAL_TERMS], axis=1)
        # Neither a set's norm nor its overlap with other channels changes under rotation, and
        # together they hold the bond angles.
        norms = ops.sqrt(self._by_set(angular * angular) + 0.04)
        overlaps = self._by_set(angular * self.partner(angular)) / norms
        features = ops.concatenate([radial, norms - 0.2, overlaps], axis=1)
        flat = ops.reshape(features, (-1, features.shape[1] * _CHANNELS))
        return atoms + _UPDATE_SCALE * self.update(ops.concatenate([own, flat], axis=1))

    def _by_set(self, products: Tensor) -> Tensor:
        return ops.matmul(self.set_sums, products)
