"""Parts that the composition and structure networks share."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops
from pymatgen.core import Element

from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.features.magpie import element_properties
from hullcast.features.orbital_field import orbital_vectors

Tensor = Any  # whichever backend Keras runs on

_OXIDATION_STATES = range(-4, 8)


def element_priors() -> np.ndarray:
    """What the periodic table says of each element, so that rare ones borrow from their kin."""
    properties = element_properties()
    standardised = (properties - properties[1:].mean(axis=0)) / properties[1:].std(axis=0)
    elements = [Element.from_Z(max(z, 1)) for z in range(MAX_ATOMIC_NUMBER + 1)]
    states = [[s in e.common_oxidation_states for s in _OXIDATION_STATES] for e in elements]
    groups = np.eye(19)[[3 if e.block == "f" else e.group for e in elements]]
    return np.hstack([standardised.clip(-3, 3), orbital_vectors(), states, groups]).astype("f")


class WithOwnLoss(keras.Model):
    """A model whose loss joins several outputs and targets."""

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    def compute_loss(
        self,
        x: object = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: object = None,
        training: bool = True,
    ) -> Tensor:
        return self.loss_of(y, y_pred)


class ElementEmbedding(layers.Layer):
    """A projection of the element's known properties, plus a free vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.priors = element_priors()
        self.projection = layers.Dense(width)
        self.free = self.add_weight(shape=(len(self.priors), width), initializer="zeros")

    def call(self, numbers: Tensor) -> Tensor:
        return gather(self.projection(ops.convert_to_tensor(self.priors)) + self.free, numbers)


class GatedUpdate(layers.Layer):
    """A SiLU-gated hidden layer whose output starts at zero, for adding to a residual stream."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.gate = layers.Dense(hidden, activation="silu")
        self.value = layers.Dense(hidden)
        self.out = layers.Dense(width, kernel_initializer="zeros", use_bias=False)

    def call(self, features: Tensor) -> Tensor:
        return self.out(self.gate(features) * self.value(features))


class Head(layers.Layer):
    """A small network to a few outputs. `optimizer` knows its last layer by name."""

    def __init__(self, hidden: int, outputs: int, name: str) -> None:
        super().__init__()
        self.hidden = layers.Dense(hidden, activation="silu")
        self.last = layers.Dense(outputs, kernel_initializer="zeros", name=f"{name}_output")

    def call(self, features: Tensor) -> Tensor:
        return self.last(self.hidden(features))


def gather(table: Tensor, rows: Tensor) -> Tensor:
    return ops.take(table, rows, axis=0)


def normalise(features: Tensor) -> Tensor:
    return features * ops.rsqrt(ops.mean(features * features, axis=-1, keepdims=True) + 1e-6)


def gaussians(values: Tensor, low: float, high: float, count: int) -> Tensor:
    """Overlapping Gaussians spread from `low` to `high`, along a new last axis."""
    centres = np.linspace(low, high, count, dtype="f")
    offsets = (ops.expand_dims(values, -1) - centres) * ((count - 1) / (high - low))
    # The floor keeps denormal numbers, which are slow, out of the products that follow.
    return ops.exp(ops.maximum(-0.5 * offsets * offsets, -20.0))


def smooth_absolute(error: Tensor) -> Tensor:
    """|error|, rounded off below the labels' own noise of a few meV."""
    return ops.sqrt(error * error + 0.003**2)


def spread_loss(log_spread: Tensor, error: Tensor) -> Tensor:
    """Laplace likelihood of the error, which teaches the spread and leaves the estimate alone."""
    return log_spread + ops.stop_gradient(smooth_absolute(error)) * ops.exp(-log_spread)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return ops.sum(values * weights) / ops.maximum(ops.sum(weights), 1.0)


def optimizer(weight_decay: float, orthogonalising_steps: int = 5) -> keras.optimizers.Optimizer:
    """Muon for the hidden matrices, and AdamW for embeddings, biases and output layers."""
    return keras.optimizers.Muon(
        ns_steps=orthogonalising_steps,
        weight_decay=weight_decay,
        adam_weight_decay=0.01,
        adam_beta_2=0.99,
        exclude_layers=["_output", "element_free"],
        global_clipnorm=1.0,
    )
