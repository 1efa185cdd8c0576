"""The network of `potential`. Its energy is a smooth function of every bond vector.

It is laid out for ONNX Runtime, which is quick at matrix products and long rows, and slow at
anything small that is done for each bond.
"""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff
from hullcast.features.radii import covalent_radii
from hullcast_training.networks.harmonics import HARMONIC_FACTORS
from hullcast_training.networks.layers import Tensor, element_priors
from hullcast_training.potentials.gradients import along_bonds, bells, normalised, silu

# About 30 neighbours. A cutoff at the nearest so many would have kinks just where symmetric cells
# sit, with neighbours tied.
CUTOFF = Cutoff(base=3.1, per_radius=0.7)

_WIDTH, _HIDDEN, _BLOCKS = 192, 384, 4
_CHANNELS = 48
# Channels whose message depends on the direction in which it leaves its atom.
_LOBED = 16
_BOND_WIDTH, _PAIR_WIDTH = 48, 128
_HEADS = {"energy": _WIDTH, "dft": 96, "spread": 32}
_RADIAL_TERMS = 8
# The degree of each set of spherical harmonics. Every set has a radial function of its own.
_DEGREES = (1, 1, 2, 2, 3)
_SET_SIZES = [2 * degree + 1 for degree in _DEGREES]
_FEATURES = _RADIAL_TERMS + 2 * len(_DEGREES)
_TO_TERMS = np.repeat(
    np.eye(_RADIAL_TERMS + len(_DEGREES), dtype="f"), [1] * _RADIAL_TERMS + _SET_SIZES, axis=1
)
_SET_SUMS = np.repeat(np.eye(len(_DEGREES), dtype="f"), _SET_SIZES, axis=1)
# Gaussians of the logarithm of a bond's length, in Å and over its covalent length: from, to, count.
_BELLS = ((-0.3, 1.8, 10), (-0.55, 0.8, 22))
_WALL_STRENGTH = 137.5  # eV for each bond

Weights = Mapping[str, Tensor]


def initial_weights(rng: np.random.Generator) -> Tensors:
    def dense(rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        return rng.normal(0, gain / rows**0.5, (rows, columns))

    elements, properties = element_priors().shape
    weights = {
        "element_projection": dense(properties, _WIDTH, 1.5),
        "element_free": np.zeros((elements, _WIDTH)),
        "pair_centre": dense(_WIDTH, _PAIR_WIDTH),
        "pair_neighbour": dense(_WIDTH, _PAIR_WIDTH),
        "pair_mix": dense(_PAIR_WIDTH, 2 * _PAIR_WIDTH),
        "pair_last": dense(2 * _PAIR_WIDTH, 2 * _BOND_WIDTH),
        "geometry": dense(sum(count for *_, count in _BELLS), _BOND_WIDTH),
        "radial_output": dense(_BOND_WIDTH, len(_TO_TERMS)),
        "radial_bias": np.zeros(len(_TO_TERMS)),
        "pair_output": np.zeros((_BOND_WIDTH, 1)),
    }
    for block in range(_BLOCKS):
        weights |= {
            f"message{block}": dense(_WIDTH, 2 * _CHANNELS),
            f"message_bias{block}": np.zeros(2 * _CHANNELS),
            f"partner{block}": dense(_CHANNELS, _CHANNELS),
            f"mixing{block}": dense(_FEATURES * _CHANNELS, _WIDTH),
            f"up{block}": dense(_WIDTH, 2 * _HIDDEN),
            f"up_bias{block}": np.zeros(2 * _HIDDEN),
            f"up_element{block}": dense(_WIDTH, 2 * _HIDDEN, 0.3),
            f"down{block}": dense(_HIDDEN, _WIDTH, 0.1),
        }
        if block < _BLOCKS - 1:
            weights |= {f"lobe{block}_{s}": dense(_CHANNELS, _LOBED) for s in range(4)}
            weights[f"lobe_gate{block}"] = dense(_WIDTH, 2 * _LOBED, 0.3)
    for head, units in _HEADS.items():
        weights |= {
            f"{head}_hidden": dense(_WIDTH, units),
            f"{head}_bias": np.zeros(units),
            f"{head}_output": np.zeros((units, 1)),
            f"{head}_offset": np.zeros(1),
        }
    return {name: values.astype("f") for name, values in weights.items()}


def potential_network(w: Weights, frames: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """For each centre of `Frames.tensors`, in eV.

    `energies` are uncorrected PBE(+U), from the element's ground state. `dft_shifts` are what the
    Materials Project's own energies add to the teacher's, and `spreads` the error to be expected.
    """
    numbers, width = frames["numbers"], tf.shape(frames["bond_centres"])[1]

    def by_centre(by_bond: Tensor) -> Tensor:
        return tf.reshape(by_bond, [-1, width, by_bond.shape[1]])

    embedding = element_priors() @ w["element_projection"] + w["element_free"]
    elements = normalised(embedding)
    basis, leaving, pair_energies = map(by_centre, _bonds(w, elements, frames))
    atoms, own, lobes = tf.gather(embedding, numbers), tf.gather(elements, numbers), None
    for block in range(_BLOCKS):
        parts = _named(w, block)
        # The first block's messages depend on the elements alone, and so are a table.
        message, gain = (
            _dense(own, *pair) if block else tf.gather(_dense(elements, *pair), numbers)
            for pair in zip(_halves(parts("message")), _halves(parts("message_bias")), strict=True)
        )
        if lobes is None:
            arriving = tf.gather(message, frames["bond_centres"])
        else:
            # Each message is worked out where it starts, and then changes places with its reverse.
            padded = lobes @ np.eye(_LOBED, _CHANNELS, dtype="f")
            sent = leaving @ tf.concat([tf.expand_dims(message, 1), padded], axis=1)
            arriving = along_bonds(sent, frames["bond_reverses"])
        moments = tf.matmul(basis, arriving, transpose_a=True)
        radial, sets = tf.split(moments, [_RADIAL_TERMS, sum(_SET_SIZES)], axis=1)
        # Neither a set's norm nor its overlap with other channels changes under rotation, and
        # together they hold the bond angles.
        norms = tf.sqrt(_SET_SUMS @ (sets * sets) + 0.04)
        overlaps = _SET_SUMS @ (sets * (sets @ parts("partner"))) / norms
        features = tf.concat([radial, norms - 0.2, overlaps], axis=1)
        gated = features * tf.expand_dims(tf.sigmoid(gain), 1)
        atoms += tf.reshape(gated, [-1, _FEATURES * _CHANNELS]) @ parts("mixing")

        biases = _halves(_dense(elements, parts("up_element"), parts("up_bias")))
        mixed = normalised(atoms)
        gate, value = (
            mixed @ matrix + tf.gather(bias, numbers)
            for matrix, bias in zip(_halves(parts("up")), biases, strict=True)
        )
        atoms += (silu(gate) * value) @ (0.5 * parts("down"))
        own = normalised(atoms)
        lobes = _lobes(w, block, sets, own) if block < _BLOCKS - 1 else None

    def head(name: str, features: Tensor) -> Tensor:
        units = silu(_dense(features, w[f"{name}_hidden"], w[f"{name}_bias"]))
        return tf.reshape(_dense(units, w[f"{name}_output"], w[f"{name}_offset"]), [-1])

    return {
        "energies": head("energy", own) + tf.reduce_sum(tf.squeeze(pair_energies, 2), axis=1),
        "dft_shifts": 0.1 * head("dft", own),
        "spreads": tf.exp(head("spread", tf.stop_gradient(own)) - 4.0),
    }


def _bonds(
    w: Weights, elements: Tensor, frames: Mapping[str, Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """A row for each bond: its basis functions, the harmonics that it sends by, and its energy."""
    radii = covalent_radii().astype("f")
    far = tf.gather(frames["numbers"], frames["bond_centres"])
    pairs = tf.reshape(tf.expand_dims(frames["numbers"], 1) * len(radii) + far, [-1])
    covalent = tf.gather((radii[:, None] + radii).ravel(), pairs)
    x, y, z = tf.unstack(tf.transpose(tf.reshape(frames["bond_vectors"], [-1, 3])))
    lengths = tf.sqrt(x * x + y * y + z * z)
    ones = tf.stop_gradient(tf.ones_like(covalent))

    def mixed(rows: list[Tensor], matrix: np.ndarray) -> Tensor:
        return tf.matmul(tf.stack(rows), matrix.astype("f"), transpose_a=True)

    logs = [tf.math.log(lengths), tf.math.log(covalent + 0.2), ones]
    shifts, gains = _pair_tables(w, elements)
    hidden = bells(mixed(logs, _bell_offsets())) @ (3.0 * w["geometry"]) + tf.gather(shifts, pairs)
    hidden = silu(hidden) * tf.gather(1.0 + gains, pairs)

    reach = lengths / (CUTOFF.base + CUTOFF.per_radius * covalent)
    reach *= reach
    inside = tf.nn.relu(1.0 - reach * reach)
    envelope = 0.5 * inside * inside
    direction = [x / lengths, y / lengths, z / lengths, ones]

    def harmonics(degrees: list[int], last: list[Tensor], signs: np.ndarray | int = 1) -> Tensor:
        first, second, third = np.concatenate([HARMONIC_FACTORS[d] for d in degrees], axis=2)
        return mixed(direction, first * signs) * mixed(direction, second) * mixed(last, third)

    angular = harmonics([0] * _RADIAL_TERMS + list(_DEGREES), [envelope * d for d in direction])
    radial = _dense(hidden, w["radial_output"] @ _TO_TERMS, w["radial_bias"][None] @ _TO_TERMS)
    # A message is weighed by its bond as the receiver sees it, which turns the odd harmonics.
    leaving = harmonics([0, 1, 2], direction, np.repeat([1, -1, 1], [1, 3, 5]))

    # The wall sets in below the shortest real bonds, and the network trains with it in place.
    onset = tf.maximum(0.61 * covalent, tf.minimum(0.85 * covalent, 1.05))
    overlap = tf.nn.relu(1.0 - lengths / onset)
    learnt = envelope * tf.reshape(hidden @ w["pair_output"], [-1])
    return radial * angular, leaving, tf.expand_dims(_WALL_STRENGTH * overlap * overlap + learnt, 1)


def _pair_tables(w: Weights, elements: Tensor) -> list[Tensor]:
    """A row for each ordered pair of elements."""
    pairs = tf.expand_dims(elements @ w["pair_centre"], 1) + elements @ w["pair_neighbour"]
    hidden = silu(silu(tf.reshape(pairs, [-1, _PAIR_WIDTH])) @ w["pair_mix"])
    return _halves(hidden @ w["pair_last"])


def _bell_offsets() -> np.ndarray:
    """From the two logarithms and 1, the distance to each Gaussian's middle, in √2 of its width."""
    columns = []
    for is_relative, (low, high, count) in enumerate(_BELLS):
        middles, slope = np.linspace(low, high, count), (count - 1) / (high - low) / 2**0.5
        columns.append(slope * np.array([np.ones(count), np.full(count, -is_relative), -middles]))
    return np.hstack(columns)


def _lobes(w: Weights, block: int, sets: Tensor, own: Tensor) -> Tensor:
    """(centres, 8, channels): how the next block's messages vary with their direction."""
    parts = tf.split(sets, _SET_SIZES, axis=1)
    gates = (tf.expand_dims(1.0 + own @ half, 1) for half in _halves(w[f"lobe_gate{block}"]))
    by_degree = [
        (parts[s] @ w[f"lobe{block}_{s}"] + parts[s + 1] @ w[f"lobe{block}_{s + 1}"]) * gate
        for s, gate in zip((0, 2), gates, strict=True)
    ]
    lobes = tf.concat(by_degree, axis=1)
    return lobes * tf.math.rsqrt(1.0 + np.full((1, 8), 0.25, "f") @ (lobes * lobes))


def _named(w: Weights, block: int) -> Callable[[str], Tensor]:
    return lambda name: w[f"{name}{block}"]


def _halves(values: Tensor) -> list[Tensor]:
    return list(tf.split(values, 2, axis=-1))


def _dense(features: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return features @ matrix + bias
