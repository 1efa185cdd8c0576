"""From labels and weights to the model folders of the two potentials."""

import hashlib
from functools import partial
from pathlib import Path

import keras
import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff
from hullcast.models.cards import Card, TrainingData
from hullcast.models.potentials import Potential
from hullcast.models.registry import NEQUIX_MODEL, POTENTIAL_MODEL
from hullcast_training.data import ENERGY_SCALE, read_source, read_structures, supported_elements
from hullcast_training.fit import TrainingSetup, fit, restore
from hullcast_training.potentials.examples import Examples
from hullcast_training.potentials.graphs import (
    NEQUIX_CUTOFF,
    export_nequix,
    export_potential,
    export_student,
)
from hullcast_training.potentials.label_folder import LabelFolder
from hullcast_training.potentials.labels import STUDENT_CUTOFF
from hullcast_training.potentials.trainer import Batches, PotentialTrainer, energy_error
from hullcast_training.train import write_model

_NEQUIX_CREDIT = (
    "Nequix-OAM (Koker, Kotak and Smidt, arXiv 2508.16067; Koker et al., arXiv 2601.07742; MIT)"
)


def make_potential(labels: LabelFolder, teacher: Potential, models: Path, command: str) -> Card:
    last = len(labels.rounds)
    for number in range(1, last + 1):
        labels.label(number, teacher)
        _train_round(labels, number)
    examples = Examples.read(_training_files(labels, last))
    data = TrainingData(
        source=f"Cells made by swapping the elements of the train split, model-labelled by "
        f"{_NEQUIX_CREDIT}, and the train split's own cells. {read_source(labels.data)}",
        energy_scale=ENERGY_SCALE,
        rows=len(examples),
        element_rows=_element_rows(examples),
        space_group_rows={},
    )
    description = (
        "The default for structures: a small, fast potential that relaxes the cell. Its energy "
        "for the relaxed cell is averaged with that of `structure`."
    )
    trainer = PotentialTrainer()
    restore(trainer, _checkpoint(labels, last))
    network = export_potential(trainer.network)
    card = _card(POTENTIAL_MODEL, description, STUDENT_CUTOFF, labels.data, data, command, network)
    return write_model(card, network, models)


def make_nequix(weights: Tensors, folder: Path, models: Path) -> Card:
    """The graph and its card. Nothing is trained, and the weights stay out."""
    data = TrainingData(
        source=f"The published weights of {_NEQUIX_CREDIT}, which learnt from OMat24, sAlex and "
        "MPtrj. MPtrj holds the Materials Project's test split, so only new compounds "
        "score it fairly.",
        energy_scale=ENERGY_SCALE,
        rows=0,
        element_rows={},
        space_group_rows={},
    )
    description = (
        "A foundation potential, slower and more accurate. Once `hullcast models fetch` has "
        "installed its weights, it finishes each relaxation and gives the energy."
    )
    network, command = export_nequix(weights), f"hullcast-train fit {NEQUIX_MODEL} --data DATA"
    card = _card(NEQUIX_MODEL, description, NEQUIX_CUTOFF, folder, data, command, network)
    return write_model(card, network, models)


def _train_round(labels: LabelFolder, number: int) -> None:
    """Go on from the last round's weights, and export the network."""
    checkpoint = _checkpoint(labels, number)
    plan, exported = labels.rounds[number - 1], checkpoint.with_suffix(".onnx")
    if not exported.exists():
        keras.utils.set_random_seed(labels.seed)
        trainer = PotentialTrainer()
        if number > 1:
            restore(trainer, _checkpoint(labels, number - 1))
        if plan.starts_afresh:
            trainer.renew_optimizer()
        setup = TrainingSetup(
            trainer,
            _batches(labels, number).epoch,
            partial(energy_error, trainer, Examples.read([labels.dft_labels("validation")])),
            plan.peak_learning_rate,
            plan.final_learning_rate,
        )
        fit(setup, epochs=plan.epochs, seed=labels.seed + number, checkpoint=checkpoint)
        _write_whole(exported, export_student(trainer.network))
    _write_whole(labels.student_file(number), exported.read_bytes())


def _checkpoint(labels: LabelFolder, number: int) -> Path:
    """Named after all the training that leads to it."""
    plan = hashlib.sha256(repr(list(labels.rounds[:number])).encode()).hexdigest()[:8]
    return labels.path / f"round{number}-{plan}.npz"


def _training_files(labels: LabelFolder, number: int) -> list[Path]:
    """All labels since the last fresh start, with any of DFT's last."""
    shards: list[Path] = []
    for earlier, plan in enumerate(labels.rounds[:number], 1):
        shards = ([] if plan.starts_afresh else shards) + labels.shards(earlier)
    return shards + ([labels.dft_labels("train")] if labels.rounds[number - 1].dft_share else [])


def _batches(labels: LabelFolder, number: int) -> Batches:
    examples = Examples.read(_training_files(labels, number))
    shares = np.ones(len(examples))
    if dft_share := labels.rounds[number - 1].dft_share:
        shares[-len(Examples.read([labels.dft_labels("train")])) :] = dft_share
    return Batches(examples, shares)


def _write_whole(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".partial")
    draft.write_bytes(content)
    draft.replace(path)


def _element_rows(examples: Examples) -> dict[str, int]:
    is_held = np.zeros((len(examples), len(SYMBOLS) + 1), dtype=bool)
    is_held[np.arange(len(examples)).repeat(examples.centre_counts), examples.numbers] = True
    return {SYMBOLS[z]: rows for z, rows in enumerate(is_held.sum(axis=0).tolist()) if rows}


def _card(
    name: str,
    description: str,
    cutoff: Cutoff,
    folder: Path,
    data: TrainingData,
    command: str,
    network: bytes,
) -> Card:
    elements = supported_elements(read_structures(folder, "train"))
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
