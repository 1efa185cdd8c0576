"""From the train split to the model folder of `structure-types`."""

import hashlib
from itertools import islice
from pathlib import Path

import keras

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
from hullcast.models.assignments import Assignments
from hullcast.models.cards import LIBRARY_FILE, Card
from hullcast.models.registry import TYPES_MODEL
from hullcast.models.type_ranker import ranker_inputs
from hullcast_training.data import read_source, read_structures, supported_elements
from hullcast_training.export import export
from hullcast_training.fit import fit
from hullcast_training.networks.serving import plain_graph
from hullcast_training.structure_types.averaging import fit_library
from hullcast_training.structure_types.grouping import FEWEST_MEMBERS, families_of
from hullcast_training.structure_types.profiles import element_vectors
from hullcast_training.structure_types.ranker import ranker_setup
from hullcast_training.train import describe, write_model

EPOCHS = 12
_COMPARED_ROWS = 200


def make_structure_types(
    *, data: Path, models: Path, checkpoints: Path, epochs: int, seed: int
) -> Card:
    train = read_structures(data, "train")
    if not (families := families_of(train)):
        detail = f"No structure type has {FEWEST_MEMBERS} crystals in the train split. Add data."
        raise InputError("invalid_file", detail)
    vectors = element_vectors(train.materials)
    library, types = fit_library(train, families, vectors)
    content = library.to_bytes()

    keras.utils.set_random_seed(seed)
    setup = ranker_setup(train, library, types, vectors)
    # A checkpoint is only resumed by the same run on the same types.
    learnt_from = hashlib.sha256(library.profiles.tobytes()).hexdigest()[:8]
    checkpoint = checkpoints / f"{TYPES_MODEL}-seed{seed}-{epochs}epochs-{learnt_from}.npz"
    fit(setup, epochs=epochs, seed=seed, checkpoint=checkpoint)
    composition, assignments = (
        train.materials[families[0].rows[0]].composition,
        Assignments(library),
    )
    compared = [*islice(assignments.direct(composition), _COMPARED_ROWS)]
    samples = [
        ranker_inputs(rows, library.profiles)
        for rows in (compared[:1], [*compared, *islice(assignments.derived(composition), 9)])
    ]
    network = export(plain_graph(setup.network), samples)

    card = Card(
        name=TYPES_MODEL,
        description=f"{len(library):,} structure types, each an average of {FEWEST_MEMBERS} or "
        "more crystals, and a network that ranks them for a formula. Structure searches use it.",
        predicts="structure_types",
        requires="formula",
        descriptors=("assignments",),
        supported_elements=tuple(SYMBOLS[z] for z in supported_elements(train)),
        data=describe(train.take([row for f in families for row in f.rows]), read_source(data)),
        training_command=f"hullcast-train fit {TYPES_MODEL} --data DATA "
        f"--epochs {epochs} --seed {seed}",
        sha256=hashlib.sha256(network).hexdigest(),
        library_sha256=hashlib.sha256(content).hexdigest(),
    )
    write_model(card, network, models)
    (models / TYPES_MODEL / LIBRARY_FILE).write_bytes(content)
    return card
