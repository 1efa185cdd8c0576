"""The learners that Cao et al. compare, each trained from a flat table of settings."""

from dataclasses import dataclass
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import VarianceThreshold
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from hullcast.features.descriptors import Tensors
from hullcast_training.networks.papers import (
    ConvolutionalSizes,
    convolutional_network,
    feedforward_network,
)
from hullcast_training.reproduce.cao_data import Sample

Method = Literal["svr", "krr", "rf", "fnn", "cnn"]
Settings = dict[str, Any]

_FNN_WIDTHS = {"ofm": (344, 177, 344, 177, 177), "magpie": (177, 344, 177, 344, 177, 177)}
_BATCH_SIZE = 64
_WARM_UP = 0.05
_OUTPUT = "energy"


@dataclass(frozen=True)
class Learner:
    method: Method
    descriptors: tuple[str, ...]

    @property
    def name(self) -> str:
        return "hybrid" if len(self.descriptors) > 1 else f"{self.method}-{self.descriptors[0]}"

    @property
    def is_network(self) -> bool:
        return self.method in ("fnn", "cnn")


_METHODS: tuple[Method, ...] = ("svr", "krr", "rf", "fnn", "cnn")
LEARNERS = {
    learner.name: learner
    for learner in (
        *(Learner(method, (one,)) for one in ("ofm", "magpie") for method in _METHODS),
        Learner("cnn", ("ofm", "magpie")),
    )
}


@dataclass(frozen=True)
class Trained:
    predicted: NDArray[np.float64]
    first_filters: NDArray[np.float32] | None = None  # of the OFM stack, as (5, 5, 32)


def train_and_predict(
    learner: Learner, settings: Settings, train: Sample, test: Sample, seed: int
) -> Trained:
    inputs, unseen = (
        {name: sample.descriptors[name] for name in learner.descriptors} for sample in (train, test)
    )
    if not learner.is_network:
        estimator = _estimator(learner, settings, seed).fit(_flat(inputs), train.energies)
        return Trained(estimator.predict(_flat(unseen)))

    keras.utils.set_random_seed(seed)
    network = _network(learner, settings, inputs)
    _fit(network, settings, inputs, train.energies)
    predicted = keras.ops.convert_to_numpy(network(unseen)[_OUTPUT]).astype(np.float64)
    kernels = (weight.numpy() for weight in network.weights if weight.shape[:3] == (5, 5, 1))
    filters = next((kernel[:, :, 0] for kernel in kernels), None)
    # Hundreds of networks are built in one run.
    keras.utils.clear_session()
    return Trained(predicted, filters)


def _flat(inputs: Tensors) -> NDArray[np.float64]:
    (tensor,) = inputs.values()
    return tensor.reshape(len(tensor), -1).astype(np.float64)


def _estimator(learner: Learner, settings: Settings, seed: int) -> BaseEstimator:
    if learner.method == "rf":
        return RandomForestRegressor(**settings, random_state=seed)
    settings = dict(settings)
    scaling = {
        "none": "passthrough",
        "standard": StandardScaler(),
        "root": FunctionTransformer(np.sqrt),
    }[settings.pop("scaling")]
    machine = SVR(**settings) if learner.method == "svr" else KernelRidge(**settings)
    # Constant columns, which most of an OFM's are, change no distance and only cost time.
    return make_pipeline(VarianceThreshold(), scaling, machine)


def _network(learner: Learner, settings: Settings, inputs: Tensors) -> keras.Model:
    if learner.method == "fnn":
        widths = _FNN_WIDTHS[learner.descriptors[0]]
        return feedforward_network(inputs, _OUTPUT, widths, settings["dropout"])
    sizes: Settings = {"dense_widths": (settings["first_dense"], settings["second_dense"])}
    if "ofm" in inputs:
        sizes["ofm_filters"] = (settings["ofm_filters"],) * (settings["ofm_convolutions"] - 1)
        sizes["ofm_dropout"] = settings["dropout"]
        sizes["ofm_root"] = settings.get("ofm_root", True)
    if "magpie" in inputs:
        sizes["magpie_filters"] = (settings["magpie_filters"],) * settings["magpie_convolutions"]
    return convolutional_network(inputs, _OUTPUT, ConvolutionalSizes(**sizes))


def _fit(
    network: keras.Model, settings: Settings, inputs: Tensors, energies: NDArray[np.float64]
) -> None:
    """The rate decays to zero, so no scored crystal has to say when to stop."""
    steps_per_epoch = -(-len(energies) // _BATCH_SIZE)
    steps = settings["epochs"] * steps_per_epoch
    rate = keras.optimizers.schedules.CosineDecay(
        0.0,
        decay_steps=steps * (1 - _WARM_UP),
        warmup_target=settings["learning_rate"],
        warmup_steps=steps * _WARM_UP,
    )
    optimizer = keras.optimizers.Adam(rate, weight_decay=settings["weight_decay"])
    network.compile(optimizer, "mean_absolute_error", steps_per_execution=steps_per_epoch)
    # One stream of equal batches: with so few rows, Keras's work between epochs would dominate.
    examples = tf.data.Dataset.from_tensor_slices((inputs, {_OUTPUT: energies.astype(np.float32)}))
    stream = examples.shuffle(len(energies)).repeat().batch(_BATCH_SIZE, drop_remainder=True)
    network.fit(stream, steps_per_epoch=steps, shuffle=False, verbose=0)
