"""From labels and weights to the model folders of the two potentials."""

import hashlib
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hullcast.core.elements import SYMBOLS, WITH_STAND_INS
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff
from hullcast.models.cards import Card, TrainingData
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import NEQUIX_MODEL, POTENTIAL_MODEL
from hullcast_training.data import (
    ENERGY_SCALE,
    STRUCTURES_FILE,
    Rows,
    held_out_compositions,
    read_source,
    read_structures,
    supported_elements,
)
from hullcast_training.fit import Batch, TrainingSetup, fit
from hullcast_training.potentials.candidates import Substitutions
from hullcast_training.potentials.graphs import (
    NEQUIX_CUTOFF,
    export_nequix,
    export_potential,
    stored_weights,
)
from hullcast_training.potentials.labels import labelled_batches
from hullcast_training.potentials.network import CUTOFF, initial_weights
from hullcast_training.potentials.trainer import PotentialTrainer, replayed
from hullcast_training.train import write_model

_NEQUIX_CREDIT = (
    "Nequix-OAM (Koker, Kotak and Smidt, arXiv 2508.16067; Koker et al., arXiv 2601.07742; MIT)"
)
# Weights that are trained already would lose what they know at the first.
_LEARNING_RATE, _TUNING_RATE = 2.5e-3, 1e-4
_STEPS_PER_CHECKPOINT = 1_000


class PotentialRun(NamedTuple):
    steps: int
    batch_centres: int
    from_shipped: bool
    seed: int

    @property
    def command(self) -> str:
        options = f"--steps {self.steps} --batch-centres {self.batch_centres} --seed {self.seed}"
        start = " --from-shipped" * self.from_shipped
        return f"hullcast-train fit {POTENTIAL_MODEL} --data DATA {options}{start}"


def make_potential(
    run: PotentialRun, teacher: PotentialModel, data: Path, models: Path, checkpoints: Path
) -> Card:
    """Cells are drawn, labelled and learnt as one stream. The shipped weights find the minima."""
    train = read_structures(data, "train")
    shipped = teacher.peers.get(POTENTIAL_MODEL, PotentialModel)
    elements = [z for z in _elements(train) if shipped.card.supports([z])]
    substitutions = Substitutions(train, elements, held_out_compositions(data))
    start = stored_weights(shipped.network) if run.from_shipped else None
    trainer = PotentialTrainer(start or initial_weights(np.random.default_rng(run.seed)))
    epochs = -(-run.steps // _STEPS_PER_CHECKPOINT)
    steps = None

    def batches(rng: np.random.Generator) -> list[Batch]:
        nonlocal steps
        # A run that resumes starts a new stream, from the seed of its first epoch.
        stream = labelled_batches(substitutions, teacher, shipped, run.batch_centres, rng)
        steps = steps or replayed(stream, rng)
        return [partial(next, steps)] * (run.steps // epochs)

    facts = (data / STRUCTURES_FILE).read_bytes() + run.command.encode()
    checkpoint = checkpoints / f"{POTENTIAL_MODEL}-{hashlib.sha256(facts).hexdigest()[:8]}.npz"
    setup = TrainingSetup(trainer, batches, None, _TUNING_RATE if start else _LEARNING_RATE)
    fit(setup, epochs=epochs, seed=run.seed, checkpoint=checkpoint)

    origin = f" It started from the weights of {shipped.card.version}." if start else ""
    source = (
        f"Cells made by swapping the elements of the train split, model-labelled by "
        f"{_NEQUIX_CREDIT}, and the train split's own cells.{origin} {read_source(data)}"
    )
    description = "The default for structures: a fast potential, which relaxes the cell."
    network = export_potential(trainer.arrays())
    card = _card(POTENTIAL_MODEL, description, CUTOFF, elements, source, run.command, network)
    card = card.model_copy(update={"descriptors": ("bonds", "reverse_bonds")})
    return write_model(card, network, models)


def make_nequix(weights: Tensors, data: Path, models: Path) -> Card:
    """The graph and its card. Nothing is trained, and the weights stay out."""
    source = (
        f"The published weights of {_NEQUIX_CREDIT}, which learnt from OMat24, sAlex and MPtrj. "
        "MPtrj holds the Materials Project's test split, so only new compounds score it fairly."
    )
    description = (
        "A foundation potential, and the teacher of `potential`. Once `hullcast models fetch` has "
        "installed its weights, it answers when it is named."
    )
    network, command = export_nequix(weights), f"hullcast-train fit {NEQUIX_MODEL} --data DATA"
    elements = _elements(read_structures(data, "train"))
    card = _card(NEQUIX_MODEL, description, NEQUIX_CUTOFF, elements, source, command, network)
    return write_model(card, network, models)


def _elements(train: Rows) -> list[int]:
    """The teacher also knows those that the data lack, and for which they have a stand-in."""
    known = supported_elements(train)
    return [z for z in SYMBOLS if WITH_STAND_INS[z] in known]


def _card(
    name: str,
    description: str,
    cutoff: Cutoff,
    elements: Collection[int],
    source: str,
    command: str,
    network: bytes,
) -> Card:
    # A stream keeps no rows to count.
    data = TrainingData(
        source=source, energy_scale=ENERGY_SCALE, rows=0, element_rows={}, space_group_rows={}
    )
    return Card(
        name=name,
        description=description,
        predicts="energy_forces_stress",
        requires="structure",
        descriptors=("bonds",),
        cutoff=cutoff,
        supported_elements=tuple(SYMBOLS[z] for z in elements),
        data=data,
        training_command=command,
        sha256=hashlib.sha256(network).hexdigest(),
    )
