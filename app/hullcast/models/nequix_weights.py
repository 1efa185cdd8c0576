"""Reads the published Nequix-OAM weights into the inputs of hullcast's own graph of that network.

Koker, Kotak and Smidt, arXiv 2508.16067, and Koker et al., arXiv 2601.07742. The weights are
under the MIT licence, © 2025 Teddy Koker.
"""

import io
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.features.descriptors import Tensors
from hullcast.models.elemental_energies import ELEMENTAL_ENERGIES

CUTOFF = 6.0  # Å
LAYERS = 4
ELEMENTS = 89
# Features of each degree, from scalars to octupoles.
CHANNELS = (128, 64, 32, 32)
BESSEL_FUNCTIONS = 8
# A layer's radial functions, of which there are up to 1,312, are mixtures of this many.
RADIAL_RANK = 28


class Coupling(NamedTuple):
    """The degrees in one product of a neighbour's features with a bond's spherical harmonics."""

    feature: int
    harmonic: int
    output: int

    @property
    def name(self) -> str:
        return "".join(map(str, self))


def input_channels(layer: int) -> tuple[int, ...]:
    return CHANNELS if layer else (ELEMENTS,)


def output_channels(layer: int) -> tuple[int, ...]:
    return CHANNELS if layer < LAYERS - 1 else CHANNELS[:1]


def couplings(layer: int) -> list[Coupling]:
    """Those that parity and the triangle rule allow, in the order of the published weights."""
    return [
        Coupling(feature, harmonic, output)
        for output in range(len(output_channels(layer)))
        for feature in range(len(input_channels(layer)))
        for harmonic in range(len(CHANNELS))
        if output in range(abs(feature - harmonic), feature + harmonic + 1, 2)
    ]


def graph_weights(content: bytes) -> Tensors:
    """From the published file, which is a line of JSON and then NumPy arrays."""
    file = io.BytesIO(content)
    config = json.loads(file.readline())

    def arrays() -> Iterator[Floats]:
        while file.tell() < len(content):
            yield np.load(file).astype(np.float64)

    stored = arrays()
    one_hot = np.eye(MAX_ATOMIC_NUMBER + 1)[:, config["atomic_numbers"]]
    weights = {
        "elements": one_hot,
        "offsets": one_hot @ next(stored) + config["shift"] - ELEMENTAL_ENERGIES,
    }
    for layer in range(LAYERS):
        for name, values in _layer_weights(stored, layer, config["avg_n_neighbors"]):
            weights[f"layer{layer}_{name}"] = values
    weights["readout"] = _linear(next(stored)) * config["scale"]
    return {name: np.ascontiguousarray(values, np.float32) for name, values in weights.items()}


def _layer_weights(
    stored: Iterator[Floats], layer: int, neighbours: float
) -> Iterator[tuple[str, Floats]]:
    """Cut up by coupling and degree, with constant factors folded in, so that the graph needn't."""
    inputs, outputs = input_channels(layer), output_channels(layer)
    first, second, last = next(stored), next(stored), next(stored)
    messages = [_linear(next(stored)) for _ in inputs]
    mixings = [_linear(next(stored)) / np.sqrt(neighbours) for _ in outputs]
    skips = [_linear(next(stored)) for _ in range(min(len(inputs), len(outputs)))]
    gains = [next(stored) for _ in outputs]

    basis = _radial_basis(first, second, last)
    yield from (("radial1", first), ("radial2", second), ("radial3", last @ basis.T))
    ends = np.cumsum([inputs[coupling.feature] for coupling in couplings(layer)])[:-1]
    for coupling, radial, mixing in zip(
        couplings(layer),
        np.split(basis, ends, axis=1),
        np.split(_stacked(mixings), ends),
        strict=True,
    ):
        yield f"radial_{coupling.name}", radial
        yield f"mixing_{coupling.name}", mixing[:, : mixings[coupling.output].shape[1]]
    for kind, by_degree in (("message", messages), ("skip", skips), ("gain", gains)):
        yield from ((f"{kind}_{degree}", values) for degree, values in enumerate(by_degree))


def _stacked(matrices: list[Floats]) -> Floats:
    width = max(matrix.shape[1] for matrix in matrices)
    return np.vstack([np.pad(m, ((0, 0), (0, width - m.shape[1]))) for m in matrices])


def _linear(weights: Floats) -> Floats:
    """e3nn stores weights of unit variance, and scales them when it runs."""
    return np.asarray(weights / np.sqrt(len(weights)))


def _radial_basis(first: Floats, second: Floats, last: Floats) -> Floats:
    """The (rank, functions) mixtures that best span a radial network's outputs."""
    r = np.linspace(0.5, CUTOFF, 300)[:, None]
    x = r / CUTOFF
    envelope = 1 - 28 * x**6 + 48 * x**7 - 21 * x**8
    values = 2 / CUTOFF * np.sin(np.pi * np.arange(1, BESSEL_FUNCTIONS + 1) * x) / r * envelope
    for matrix in (first, second):
        values = values @ matrix
        values = values / (1 + np.exp(-values))
    # Far neighbours are many, so their errors count for more.
    triangle = np.linalg.qr(values * r**2, mode="r")
    return np.asarray(np.linalg.svd(triangle @ last, full_matrices=False)[2][:RADIAL_RANK])
