"""The ONNX files of the two potentials."""

from pathlib import Path

import numpy as np
import onnx

from hullcast.core.batch import CrystalBatch
from hullcast.core.material import Crystal
from hullcast.core.neighbours import bonds_of
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff, Frames, bond_offsets
from hullcast.models import nequix_weights
from hullcast_training.export import export
from hullcast_training.potentials.gradients import with_bond_gradients
from hullcast_training.potentials.nequix import nequix
from hullcast_training.potentials.network import CUTOFF, potential_network

NEQUIX_CUTOFF = Cutoff(base=nequix_weights.CUTOFF)
_WEIGHT = "weight_"


def export_potential(weights: Tensors) -> bytes:
    """The weights are stored once and as they were trained, so that training can go on from them.

    ONNX Runtime works out the tables and the transposes as it loads the file.
    """
    named = {_WEIGHT + name: values for name, values in weights.items()}
    graph = with_bond_gradients(
        lambda inputs: potential_network({name: inputs[_WEIGHT + name] for name in weights}, inputs)
    )
    model = onnx.load_from_string(export(graph, [f.tensors() for f in _samples(CUTOFF)], named))
    for tensor in [tensor for tensor in model.graph.input if tensor.name in named]:
        model.graph.input.remove(tensor)
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(named[tensor.name], tensor.name)
        )
    content: bytes = model.SerializeToString()
    return content


def stored_weights(network: Path) -> Tensors:
    """Those of a file that `export_potential` wrote. Any other has none."""
    return {
        tensor.name.removeprefix(_WEIGHT): onnx.numpy_helper.to_array(tensor)
        for tensor in onnx.load(network).graph.initializer
        if tensor.name.startswith(_WEIGHT)
    }


def export_nequix(weights: Tensors) -> bytes:
    """The graph alone. The weights give the shapes of its inputs, and check the export."""
    samples = [frames.tensors() | frames.site_tensors() for frames in _samples(NEQUIX_CUTOFF)]
    for sample in samples:
        del sample["bond_centres"], sample["bond_reverses"]
    return export(with_bond_gradients(nequix), samples, weights)


def _samples(cutoff: Cutoff) -> list[Frames]:
    """Two cells together and one alone, so that no size is fixed into the graph."""
    sites = np.array([[0, 0, 0], [1, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]) / 2
    perovskite = Crystal(3.9 * np.eye(3), np.array([38, 22, 8, 8, 8]), sites)
    rng = np.random.default_rng(0)
    rough = Crystal(
        perovskite.lattice + rng.normal(0, 0.1, (3, 3)),
        np.array([19, 30, 9, 9, 17]),
        sites + rng.normal(0, 0.02, sites.shape),
    )
    batch = CrystalBatch.of([perovskite, rough])
    bonds = bonds_of(batch, cutoff.halves(batch.numbers))
    firsts, widths = bond_offsets(batch, bonds)
    return [Frames.of(batch, bonds, firsts, np.arange(n), widths[:n].max()) for n in (2, 1)]
