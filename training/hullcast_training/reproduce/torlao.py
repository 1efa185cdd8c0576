"""Torlao and Fajardo's networks, trained their way on a random 80/20 split."""

import logging
from dataclasses import dataclass
from pathlib import Path

import joblib
import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from hullcast.core.symmetry import CLASS_COUNTS, SymmetryLevel
from hullcast.features.descriptors import Tensors, featurize
from hullcast_training.data import Rows, take_rows
from hullcast_training.networks.papers import dense_network

logger = logging.getLogger(__name__)

_OUTLIER_DEVIATIONS = 7
_PATIENCE = 10
_BATCH_SIZE = 512
_OUTPUT = "energy"


@dataclass(frozen=True)
class Outcome:
    """What one network said of the held-out fifth."""

    rows: int
    epochs: int
    actual: NDArray[np.float64]
    predicted: NDArray[np.float64]


@dataclass(frozen=True)
class Experiment:
    outcomes: dict[str, Outcome]
    energy_network: keras.Model  # from the space group
    hull_network: keras.Model


def run_experiment(phases: Rows, *, checkpoints: Path, max_epochs: int, seed: int) -> Experiment:
    train_weights = joblib.Memory(checkpoints, verbose=0).cache(_train_weights)
    outcomes = {}

    def learn(name: str, inputs: Tensors, labels: NDArray[np.float64]) -> keras.Model:
        train, test = split_rows(len(labels), seed)
        logger.info("%s: %d rows", name, len(labels))
        weights, epochs = train_weights(take_rows(inputs, train), labels[train], max_epochs, seed)
        network = dense_network(inputs, _OUTPUT)
        network.set_weights(weights)
        predicted = predict(network, take_rows(inputs, test))
        outcomes[name] = Outcome(len(labels), epochs, labels[test], predicted)
        return network

    def learn_energy(name: str, rows: Rows, *levels: SymmetryLevel) -> keras.Model:
        inputs = featurize(("element_fractions", *levels), rows.materials)
        return learn(name, inputs, rows.formation_energy)

    phases = without_outliers(phases)
    learn_energy("formula, duplicates kept", phases)
    learn_energy("formula", phases.lowest(None))
    for level in CLASS_COUNTS:
        rows = phases.lowest(level)
        energy_network = learn_energy(level.replace("_", " "), rows, level)

    # The same rows and split as the last network, which so has seen none of the test rows.
    inputs = featurize(("element_fractions", "space_group"), rows.materials)
    inputs["formation_energy"] = rows.formation_energy.astype(np.float32)
    hull_network = learn("hull, DFT energy", inputs, rows.energy_above_hull)
    given = outcomes["hull, DFT energy"]
    test_inputs = take_rows(inputs, split_rows(len(rows), seed)[1])
    test_inputs["formation_energy"] = outcomes["space group"].predicted.astype(np.float32)
    outcomes["hull, predicted energy"] = Outcome(
        given.rows, given.epochs, given.actual, predict(hull_network, test_inputs)
    )
    return Experiment(outcomes, energy_network, hull_network)


def without_outliers(phases: Rows) -> Rows:
    energy = phases.formation_energy
    return phases.take(
        np.flatnonzero(abs(energy - energy.mean()) <= _OUTLIER_DEVIATIONS * energy.std())
    )


def split_rows(count: int, seed: int) -> list[NDArray[np.intp]]:
    return list(train_test_split(np.arange(count), test_size=0.2, random_state=seed))


def predict(network: keras.Model, inputs: Tensors) -> NDArray[np.float64]:
    return np.asarray(network(inputs)[_OUTPUT], np.float64)


def _train_weights(
    inputs: Tensors, labels: NDArray[np.float64], max_epochs: int, seed: int
) -> tuple[list[np.ndarray], int]:
    keras.utils.set_random_seed(seed)
    network = dense_network(inputs, _OUTPUT)
    network.compile(optimizer="adam", loss="mean_absolute_error")
    history = network.fit(
        inputs,
        {_OUTPUT: labels.astype(np.float32)},
        batch_size=_BATCH_SIZE,
        epochs=max_epochs,
        validation_split=0.1,  # the last rows, which are already shuffled
        callbacks=[
            keras.callbacks.EarlyStopping(patience=_PATIENCE, restore_best_weights=True),
            keras.callbacks.LambdaCallback(on_epoch_end=_log_epoch),
        ],
        verbose=0,
    )
    return network.get_weights(), len(history.epoch)


def _log_epoch(epoch: int, losses: dict[str, float]) -> None:
    logger.info("epoch %d: validation MAE %.4f", epoch + 1, losses["val_loss"])
