"""The ONNX files of the two potentials."""

import numpy as np

from hullcast.core.material import Crystal
from hullcast.core.orbits import symmetrized
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff, JoinedFrames, frame_of
from hullcast.models.nequix_weights import CUTOFF
from hullcast_training.export import export
from hullcast_training.potentials.gradients import with_bond_gradients
from hullcast_training.potentials.labels import STUDENT_CUTOFF
from hullcast_training.potentials.nequix import nequix
from hullcast_training.potentials.network import PotentialNetwork
from hullcast_training.potentials.wall import with_wall

NEQUIX_CUTOFF = Cutoff(base=CUTOFF)


def export_student(network: PotentialNetwork) -> bytes:
    return export(with_bond_gradients(network.served), _samples(STUDENT_CUTOFF))


def export_potential(network: PotentialNetwork) -> bytes:
    """Students go without the wall, so that the teacher gets to label the minima they stick in."""
    return export(with_bond_gradients(with_wall(network.served)), _samples(STUDENT_CUTOFF))


def export_nequix(weights: Tensors) -> bytes:
    """The graph alone. The weights give the shapes of its inputs, and check the export."""
    return export(with_bond_gradients(nequix), _samples(NEQUIX_CUTOFF), weights)


def _samples(cutoff: Cutoff) -> list[Tensors]:
    """Two cells together and one alone, so that no size is fixed into the graph."""
    sites = np.array([[0, 0, 0], [1, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]) / 2
    perovskite = Crystal(3.9 * np.eye(3), np.array([38, 22, 8, 8, 8]), sites)
    rng = np.random.default_rng(0)
    rough = Crystal(
        perovskite.lattice + rng.normal(0, 0.1, (3, 3)),
        np.array([19, 30, 9, 9, 17]),
        sites + rng.normal(0, 0.02, sites.shape),
    )
    frames = [
        frame_of(cell, cutoff, orbits) for cell, orbits in map(symmetrized, (perovskite, rough))
    ]
    return [JoinedFrames.of(part).tensors()[0] for part in (frames, frames[:1])]
