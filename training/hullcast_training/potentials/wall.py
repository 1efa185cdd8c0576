"""A fixed repulsion for the finished potential, at distances shorter than any real bond.

Labels are scarce there, so the network alone lets some pairs attract, and a rough cell could stick.
"""

from collections.abc import Mapping

from keras import ops

from hullcast.features.radii import covalent_radii
from hullcast_training.networks.layers import Tensor, gather
from hullcast_training.potentials.gradients import Network, to_bonds, to_sites

# Where it sets in, as shares of the sum of the covalent radii. Actinides come nearest the first.
_HEAVY_ONSET, _LIGHT_ONSET = 0.61, 0.85
# In Å. The second share counts only up to here, just short of the bond in N2.
_LONGEST_LIGHT_ONSET = 1.05
# In eV. It makes the force between two oxygen atoms about Nequix's.
_STRENGTH = 275.0


def with_wall(network: Network) -> Network:
    def graph(frames: Mapping[str, Tensor]) -> dict[str, Tensor]:
        radii = ops.expand_dims(gather(covalent_radii().astype("f"), frames["numbers"]), 1)
        covalent = radii + ops.squeeze(to_bonds(to_sites(radii, frames), frames), 2)
        light = _LONGEST_LIGHT_ONSET - ops.relu(_LONGEST_LIGHT_ONSET - _LIGHT_ONSET * covalent)
        x, y, z = ops.unstack(ops.transpose(frames["bond_vectors"], (2, 0, 1)))
        distances = ops.sqrt(x * x + y * y + z * z)
        overlap = ops.relu(1.0 - distances / ops.maximum(_HEAVY_ONSET * covalent, light))
        outputs = network(frames)
        # Each pair is two bonds.
        wall = _STRENGTH / 2 * ops.sum(overlap * overlap, axis=1)
        return outputs | {"energies": outputs["energies"] + wall}

    return graph
