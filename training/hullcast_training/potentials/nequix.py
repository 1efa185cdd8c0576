"""The Nequix network, written as dense products. Its weights are inputs of the graph.

Features of degree l have the shape (2l + 1, centres, channels). The weights act on channels alone,
so any real basis of harmonics gives the published network's energies.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
import tensorflow as tf

from hullcast.models.nequix_weights import (
    BESSEL_FUNCTIONS,
    CHANNELS,
    CUTOFF,
    LAYERS,
    Coupling,
    couplings,
    output_channels,
)
from hullcast_training.networks.harmonics import harmonics
from hullcast_training.networks.layers import Tensor
from hullcast_training.potentials.gradients import to_bonds, to_sites

# Makes SiLU's output of unit variance for a normal input, as e3nn does.
_SILU_GAIN = 1.6765647
_DEGREES = range(1, len(CHANNELS))


def nequix(inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Each centre's energy in eV, from the frames' tensors and `graph_weights`."""
    x, y, z = tf.unstack(tf.transpose(inputs["bond_vectors"], (2, 0, 1)))
    distances = tf.sqrt(x * x + y * y + z * z)
    directions = harmonics(x / distances, y / distances, z / distances)
    # (centres, 2l + 1, bonds), so that a matrix product sums over bonds.
    angular = [tf.ones_like(distances)[:, None]]
    angular += [tf.stack(directions[degree], axis=1) for degree in _DEGREES]
    bessel = _bessel_functions(distances)
    rotations = _feature_rotations(inputs["site_rotations"])

    features = [tf.gather(inputs["elements"], inputs["numbers"])[None]]
    for layer in range(LAYERS):
        prefix = f"layer{layer}_"
        weights = {k.removeprefix(prefix): v for k, v in inputs.items() if k.startswith(prefix)}
        hidden = _silu(_silu(bessel @ weights["radial1"]) @ weights["radial2"])
        radial = hidden @ weights["radial3"]
        neighbours = [
            _at_neighbours(values @ weights[f"message_{degree}"], rotations[degree], inputs)
            for degree, values in enumerate(features)
        ]
        sums: list[list[Tensor]] = [[] for _ in output_channels(layer)]
        for degree, (values, terms) in enumerate(zip(features, sums, strict=False)):
            terms.append(values @ weights[f"skip_{degree}"])
        for coupling in couplings(layer):
            weighted = neighbours[coupling.feature] * (radial @ weights[f"radial_{coupling.name}"])
            coupled = _coupled(angular[coupling.harmonic] @ weighted, coupling)
            sums[coupling.output].append(coupled @ weights[f"mixing_{coupling.name}"])
        features = _gated(_normalised([tf.add_n(terms) for terms in sums], weights))
    energies = tf.reshape(features[0] @ inputs["readout"], [-1])
    return {"energies": energies + tf.gather(inputs["offsets"], inputs["numbers"])}


def _bessel_functions(distances: Tensor) -> Tensor:
    x = 1.0 - tf.nn.relu(1.0 - distances / CUTOFF)
    cube = x * x * x
    envelope = 1.0 + cube * cube * (-28.0 + x * (48.0 - 21.0 * x))
    frequencies = np.pi * np.arange(1, BESSEL_FUNCTIONS + 1, dtype="f")
    waves = tf.sin(tf.expand_dims(x, 2) * frequencies)
    return waves * tf.expand_dims(2 / CUTOFF * envelope / distances, 2)


def _at_neighbours(values: Tensor, rotations: Tensor, frames: Mapping[str, Tensor]) -> Tensor:
    """An atom's features are those of its orbit's centre, turned as the symmetry turns it."""
    at_sites = to_sites(values, frames)
    if rotations is not None:
        at_sites = tf.transpose(rotations @ tf.transpose(at_sites, (1, 0, 2)), (1, 0, 2))
    return to_bonds(at_sites, frames)


def _feature_rotations(rotations: Tensor) -> list[Tensor]:
    """Wigner matrices for each degree, found from how the harmonics of fixed points turn."""
    points, weights, values = _quadrature(4)
    turned = harmonics(*tf.unstack(points.astype("f") @ rotations, axis=2))
    return [None] + [
        tf.stack(turned[degree], axis=1)
        @ ((2 * degree + 1) * values[degree] * weights).T.astype("f")
        for degree in _DEGREES
    ]


def _coupled(moments: Tensor, coupling: Coupling) -> Tensor:
    """From (feature's 2l + 1, centres, harmonic's 2l + 1, channels) to features of one degree."""
    coefficients = _clebsch_gordan(coupling)
    flat = tf.reshape(tf.transpose(moments, (0, 2, 1, 3)), [coefficients.shape[1], -1])
    return tf.reshape(coefficients @ flat, [len(coefficients), -1, moments.shape[-1]])


def _clebsch_gordan(coupling: Coupling) -> np.ndarray:
    """For these parities the coefficients are integrals of three harmonics, scaled as in e3nn."""
    _, weights, values = _quadrature(5)
    integrals = np.einsum("p,ap,bp,cp->cab", weights, *(values[degree] for degree in coupling))
    scale = np.sqrt((2 * coupling.output + 1) * (2 * coupling.harmonic + 1)) / np.linalg.norm(
        integrals
    )
    return np.asarray(scale * integrals, "f").reshape(len(integrals), -1)


@cache
def _quadrature(rings: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Points on the sphere, weights and harmonics. It averages degrees below 2 * rings exactly."""
    heights, ring_weights = np.polynomial.legendre.leggauss(rings)
    z, angle = (a.ravel() for a in np.meshgrid(heights, np.arange(2 * rings) * np.pi / rings))
    x, y = np.sqrt(1 - z * z) * (np.cos(angle), np.sin(angle))
    values = [np.ones((1, len(z))), *map(np.array, harmonics(x, y, z).values())]
    return np.column_stack([x, y, z]), np.tile(ring_weights, 2 * rings) / (4 * rings), values


def _normalised(features: list[Tensor], weights: Mapping[str, Tensor]) -> list[Tensor]:
    squares = [
        tf.reduce_sum(tf.reduce_sum(values * values, 2, keepdims=True), 0)
        / (len(features) * (2 * degree + 1) ** 2)
        for degree, values in enumerate(features)
    ]
    scale = tf.math.rsqrt(tf.add_n(squares) + 1e-12)
    return [values * scale * weights[f"gain_{degree}"] for degree, values in enumerate(features)]


def _gated(features: list[Tensor]) -> list[Tensor]:
    """The scalars beyond the first 128 each scale one feature of a higher degree."""
    scalars = _SILU_GAIN * _silu(features[0])
    if len(features) == 1:
        return [scalars]
    kept, *gates = tf.split(scalars, CHANNELS, axis=2)
    return [kept, *(values * gate for values, gate in zip(features[1:], gates, strict=True))]


def _silu(values: Tensor) -> Tensor:
    return values * tf.sigmoid(values)
