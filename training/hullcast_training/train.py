"""From a recipe and the data to a model's folder."""

import hashlib
from collections import Counter
from pathlib import Path

import keras
import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.models.cards import NETWORK_FILE, Card, TrainingData
from hullcast_training.data import (
    ENERGY_SCALE,
    Rows,
    check_row_count,
    element_rows,
    read_rows,
    read_source,
    supported_elements,
)
from hullcast_training.export import export
from hullcast_training.fit import fit
from hullcast_training.recipes import Recipe

_COMPARED_ROWS = 200
_SECOND_STAGE_EPOCHS = 3


def train_model(
    recipe: Recipe, *, data: Path, models: Path, checkpoints: Path, epochs: int, seed: int
) -> Card:
    train, validation = (
        recipe.examples(read_rows(data, split, structures=recipe.requires == "structure"))
        for split in ("train", "validation")
    )
    for split, rows in (("train", train), ("validation", validation)):
        check_row_count(len(rows), recipe.name, split)
    # A checkpoint is only resumed by the same run on the same labels.
    labels = hashlib.sha256(train.formation_energy.tobytes()).hexdigest()[:8]
    keras.utils.set_random_seed(seed)
    setup = recipe.setup(recipe, train, validation)
    checkpoint = checkpoints / f"{recipe.name}-seed{seed}-{epochs}epochs-{labels}.npz"
    fit(setup, epochs=epochs, seed=seed, checkpoint=checkpoint)
    if recipe.second_stage:
        keras.utils.set_random_seed(seed)
        setup = recipe.second_stage(setup.network, train, validation)
        checkpoint = checkpoint.with_stem(f"{checkpoint.stem}-stage2")
        fit(setup, epochs=min(epochs, _SECOND_STAGE_EPOCHS), seed=seed, checkpoint=checkpoint)

    compared = np.random.default_rng(0).permutation(len(validation))[:_COMPARED_ROWS]
    samples = [recipe.inputs(validation.take(rows)) for rows in (compared, compared[:1])]
    network = export(recipe.graph(setup.network), samples)
    card = Card(
        name=recipe.name,
        description=recipe.description,
        predicts=recipe.predicts,
        requires=recipe.requires,
        descriptors=recipe.descriptors,
        supported_elements=tuple(SYMBOLS[z] for z in supported_elements(train)),
        data=describe(train, read_source(data)),
        training_command=f"hullcast-train fit {recipe.name} --data DATA "
        f"--epochs {epochs} --seed {seed}",
        sha256=hashlib.sha256(network).hexdigest(),
    )
    return write_model(card, network, models)


def write_model(card: Card, network: bytes, models: Path) -> Card:
    folder = models / card.name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NETWORK_FILE).write_bytes(network)
    card.write_to(folder)
    return card


def describe(train: Rows, source: str) -> TrainingData:
    groups = Counter(group for material in train if (group := material.symmetry.space_group))
    return TrainingData(
        source=source,
        energy_scale=ENERGY_SCALE,
        rows=len(train),
        element_rows={SYMBOLS[z]: rows for z, rows in element_rows(train).items()},
        space_group_rows=dict(sorted(groups.items())),
    )
