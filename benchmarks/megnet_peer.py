"""Times MEGNet for ratios.py. It runs in MEGNet's own environment, which has no hullcast.

PYTHON benchmarks/megnet_peer.py WEIGHTS CELLS.json

Prints the seconds of a pass over the cells for each line that it reads.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
from megnet.models import MEGNetModel
from pymatgen.core import Structure

model = MEGNetModel.from_file(sys.argv[1])
structures = [Structure(*cell) for cell in json.loads(Path(sys.argv[2]).read_text())]
signature = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in model.model.inputs]
network = tf.function(lambda *inputs: model.model(inputs), input_signature=signature)


def energy(structure: Structure) -> float | None:
    try:
        graph = model.graph_converter.convert(structure)
    except RuntimeError:  # an atom with no neighbour in range
        return None
    inputs = model.graph_converter.graph_to_input(graph)
    tensors = (x.astype(spec.dtype.name) for x, spec in zip(inputs, signature, strict=True))
    return network(*tensors).numpy().item()


for structure in structures[:10]:
    energy(structure)
for _ in sys.stdin:
    start = time.perf_counter()
    energies = list(map(energy, structures))
    print(json.dumps({"seconds": time.perf_counter() - start, "energies": energies}), flush=True)
