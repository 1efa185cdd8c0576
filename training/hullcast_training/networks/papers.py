"""The networks of Cao et al. (2019) and of Torlao and Fajardo."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from hullcast.core.symmetry import CLASS_COUNTS
from hullcast.features.descriptors import Tensors
from hullcast.features.magpie import MAGPIE_FEATURES
from hullcast_training.data import take_rows
from hullcast_training.fit import Batch, TrainingSetup

_MAGPIE_SIDE = 12


@dataclass(frozen=True)
class ConvolutionalSizes:
    """What Cao et al. leave unsaid. The defaults are the shipped models'."""

    ofm_filters: tuple[int, ...] = (32, 64)  # after the published 32 of 5×5
    magpie_filters: tuple[int, ...] = (32, 32, 32)
    dense_widths: tuple[int, ...] = (384, 128)
    ofm_dropout: float = 0.02
    ofm_root: bool = True  # or the matrix as it is


SHIPPED_SIZES = ConvolutionalSizes()


def dense_network(sample: Tensors, output: str) -> keras.Model:
    """Torlao and Fajardo's six dense layers, over fractions, one-hot classes and energies."""
    inputs = _inputs_like(sample)
    parts = []
    for name, tensor in inputs.items():
        if name in CLASS_COUNTS:
            parts.append(ops.one_hot(tensor - 1, CLASS_COUNTS[name]))
        elif name == "element_fractions":
            # Brings a typical fraction to the size of a one-hot class, so both are learnt as fast.
            parts.append(tensor * 4.0)
        else:
            parts.append(ops.expand_dims(tensor, 1))
    head = _dense_head(ops.concatenate(parts, axis=1), (512, 512, 256, 128, 64, 32))
    return keras.Model(inputs, {output: head})


def convolutional_network(
    sample: Tensors, output: str, sizes: ConvolutionalSizes = SHIPPED_SIZES
) -> keras.Model:
    """Cao et al.'s CNN over the descriptors that `sample` holds. Both make the hybrid."""
    inputs = _inputs_like(sample)
    stacks = []
    if "ofm" in inputs:
        stacks.append(_orbital_field_stack(inputs["ofm"], sizes))
    if "magpie" in inputs:
        stacks.append(_magpie_stack(inputs["magpie"], sample["magpie"], sizes))
    head = _dense_head(ops.concatenate(stacks, axis=1), sizes.dense_widths)
    return keras.Model(inputs, {output: head})


def feedforward_network(
    sample: Tensors, output: str, widths: Sequence[int], dropout: float
) -> keras.Model:
    """Cao et al.'s FNN baseline, over one descriptor scaled as for their CNN."""
    ((name, tensor),) = (inputs := _inputs_like(sample)).items()
    scaled = _compressed(tensor) if name == "ofm" else _standardised(tensor, sample[name])
    features = layers.Dense(widths[0], activation="relu")(layers.Flatten()(scaled))
    return keras.Model(inputs, {output: _dense_head(layers.Dropout(dropout)(features), widths[1:])})


def _compressed(matrix: KerasTensor) -> KerasTensor:
    # Entries span orders of magnitude, and the small ones name the minority elements.
    return ops.sqrt(matrix) * 2.0


def _standardised(features: KerasTensor, training_features: np.ndarray) -> KerasTensor:
    spread = training_features.std(axis=0)
    return (features - training_features.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _orbital_field_stack(matrix: KerasTensor, sizes: ConvolutionalSizes) -> KerasTensor:
    image = ops.expand_dims(_compressed(matrix) if sizes.ofm_root else matrix * 0.4, 3)
    # Early pooling would blur neighbouring orbitals, and so elements. Strides keep them apart.
    image = layers.Conv2D(32, 5, strides=2, padding="same", activation="relu")(image)
    second, *later = sizes.ofm_filters
    image = layers.Conv2D(second, 3, strides=2, padding="same", activation="relu")(image)
    for filters in later:
        image = layers.Conv2D(filters, 3, activation="relu")(image)
    image = layers.MaxPooling2D()(image)
    return layers.Dropout(sizes.ofm_dropout)(layers.Flatten()(image))


def _magpie_stack(
    features: KerasTensor, training_features: np.ndarray, sizes: ConvolutionalSizes
) -> KerasTensor:
    scaled = _standardised(features, training_features)
    padded = ops.pad(scaled, ((0, 0), (0, _MAGPIE_SIDE**2 - MAGPIE_FEATURES)))
    image = layers.Reshape((_MAGPIE_SIDE, _MAGPIE_SIDE, 1))(padded)
    for filters in sizes.magpie_filters:
        image = layers.Conv2D(filters, 3, activation="relu")(image)
    return layers.Flatten()(image)


def _dense_head(features: KerasTensor, widths: Sequence[int]) -> KerasTensor:
    for width in widths:
        features = layers.Dense(width, activation="relu")(features)
    return ops.squeeze(layers.Dense(1)(features), 1)


def _inputs_like(sample: Tensors) -> dict[str, KerasTensor]:
    return {
        name: keras.Input(tensor.shape[1:], dtype=str(tensor.dtype), name=name)
        for name, tensor in sample.items()
    }


def regression_setup(
    network: keras.Model,
    train: tuple[Tensors, Tensors],
    validation: tuple[Tensors, Tensors],
    *,
    batch_size: int,
) -> TrainingSetup:
    """Both papers' recipe: Adam on the mean absolute error."""
    network.compile(optimizer=keras.optimizers.Adam(), loss="mean_absolute_error")
    inputs, targets = train
    ((output, labels),) = validation[1].items()

    def batch(rows: np.ndarray) -> Batch:
        return lambda: (take_rows(inputs, rows), take_rows(targets, rows))

    def batches(rng: np.random.Generator) -> list[Batch]:
        order = rng.permutation(len(targets[output]))
        return [batch(rows) for rows in np.array_split(order, -(-len(order) // batch_size))]

    def validation_error() -> float:
        predicted = network.predict(validation[0], batch_size=512, verbose=0)[output]
        return float(np.abs(predicted - labels).mean())

    return TrainingSetup(network, batches, validation_error, peak_learning_rate=1.5e-3)
