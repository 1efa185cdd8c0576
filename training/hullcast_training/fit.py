"""The training loop: seeded, with a progress bar, and resumable at every epoch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from tqdm import tqdm

from hullcast.features.descriptors import Tensors

logger = logging.getLogger(__name__)

# Inputs and targets, made on demand so that an epoch is never in memory at once.
Batch = Callable[[], tuple[Tensors, Tensors]]

_WARM_UP = 0.02


@dataclass(frozen=True)
class TrainingSetup:
    """A compiled network, and what it learns from."""

    network: keras.Model
    batches: Callable[[np.random.Generator], Sequence[Batch]]
    validation_error: Callable[[], float] | None
    peak_learning_rate: float
    final_learning_rate: float = 0.0


def fit(setup: TrainingSetup, *, epochs: int, seed: int, checkpoint: Path) -> None:
    """Train with a short warm-up and linear decay, from `checkpoint` if it exists."""
    network = setup.network
    network.optimizer.build(network.trainable_variables)
    finished = restore(network, checkpoint) if checkpoint.exists() else 0
    for epoch in range(finished, epochs):
        # A generator for each epoch makes a resumed run equal to an unbroken one.
        batches = setup.batches(np.random.default_rng([seed, epoch]))
        losses = []
        title = f"{checkpoint.stem} {epoch + 1}/{epochs}"
        for step, batch in enumerate(tqdm(batches, desc=title, leave=False, disable=None)):
            progress = (epoch + (step + 0.5) / len(batches)) / epochs
            rates = (0.0, setup.peak_learning_rate, setup.final_learning_rate)
            network.optimizer.learning_rate = np.interp(progress, (0, _WARM_UP, 1), rates)
            losses.append(network.train_on_batch(*batch(), return_dict=True)["loss"])
            network.reset_metrics()
        loss = float(np.mean(losses))
        if not np.isfinite(loss):
            raise FloatingPointError(f"{title}: the loss is {loss}")
        _save(network, checkpoint, epoch + 1)
        error = f", validation MAE {setup.validation_error():.4f}" if setup.validation_error else ""
        logger.info("%s: loss %.4f%s", title, loss, error)


def _state(network: keras.Model) -> list[keras.Variable]:
    return [
        *network.trainable_variables,
        *network.non_trainable_variables,
        *network.optimizer.variables,
    ]


def _save(network: keras.Model, checkpoint: Path, epochs: int) -> None:
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".partial.npz")
    np.savez(partial, *(variable.numpy() for variable in _state(network)), epochs=epochs)
    partial.replace(checkpoint)


def restore(network: keras.Model, checkpoint: Path) -> int:
    """Load the weights and the optimizer's state. Gives the number of finished epochs."""
    network.optimizer.build(network.trainable_variables)
    with np.load(checkpoint) as saved:
        for position, variable in enumerate(_state(network)):
            variable.assign(saved[f"arr_{position}"])
        return int(saved["epochs"])
