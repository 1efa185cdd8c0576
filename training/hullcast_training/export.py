"""Export to ONNX. A bad graph can export without an error, so each is loaded and compared."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2onnx

from hullcast.features.descriptors import Tensors
from hullcast.models.sessions import CPU, open_session
from hullcast_training.networks.serving import Graph

_OPSET = 18
_TOLERANCE = 1e-4
_THREAD_COUNTS = (1, 4)
# Inputs whose second dimension varies too.
_RAGGED = (
    *("elements", "fractions", "pooling"),
    *("part_elements", "part_shares", "part_profiles"),
    *("bond_vectors", "bond_centres", "bond_reverses", "bond_sites"),
    *("site_bonds", "site_bond_mask", "centre_sites", "centre_site_mask"),
)


def export(graph: Graph, samples: Sequence[Tensors], weights: Tensors | None = None) -> bytes:
    """The ONNX file, once it gives what Keras gives on every sample.

    `weights` become inputs of fixed shape, and stay out of the file.
    """
    signature = [_spec(name, sample) for name, sample in samples[0].items()]
    signature += [tf.TensorSpec(w.shape, w.dtype, name) for name, w in (weights or {}).items()]
    samples = [sample | (weights or {}) for sample in samples]
    names = list(samples[0])

    def run(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return graph(dict(zip(names, tensors, strict=True)))

    function = tf.function(run, input_signature=signature, autograph=False)
    model, _ = tf2onnx.convert.from_function(function, signature, opset=_OPSET)
    content: bytes = model.SerializeToString()
    expected = [function(*(sample[name] for name in names)) for sample in samples]
    check_export(content, samples, expected)
    return content


def check_export(content: bytes, samples: Sequence[Tensors], expected: Sequence[Tensors]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(content)
        sessions = [open_session(path, CPU, threads=threads) for threads in _THREAD_COUNTS]
    for session in sessions:
        for sample, outputs in zip(samples, expected, strict=True):
            for name, actual in zip(outputs, session.run(list(outputs), sample), strict=True):
                message = f"ONNX Runtime and Keras differ in {name}"
                np.testing.assert_allclose(actual, outputs[name], 0, _TOLERANCE, False, message)


def _spec(name: str, sample: np.ndarray) -> tf.TensorSpec:
    varying = 2 if name in _RAGGED else 1
    return tf.TensorSpec((None,) * varying + sample.shape[varying:], sample.dtype, name)
