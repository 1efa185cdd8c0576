"""What each shipped model is, and how it is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import keras
import numpy as np

from hullcast.core.symmetry import CLASS_COUNTS, SymmetryLevel
from hullcast.features.descriptors import Tensors, featurize
from hullcast.models.cards import Requirement
from hullcast_training.data import Rows
from hullcast_training.fit import TrainingSetup
from hullcast_training.networks.composition_training import composition_setup
from hullcast_training.networks.papers import (
    convolutional_network,
    dense_network,
    regression_setup,
)
from hullcast_training.networks.serving import (
    Graph,
    composition_graph,
    plain_graph,
    structure_graph,
)
from hullcast_training.networks.strain_gauge import strain_gauge_setup
from hullcast_training.networks.structure_training import structure_setup

Target = Literal["formation_energy", "hull_distance"]


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    requires: Requirement
    descriptors: tuple[str, ...]
    epochs: int
    setup: Callable[["Recipe", Rows, Rows], TrainingSetup]
    graph: Callable[[keras.Model], Graph] = plain_graph
    # A short second training, of a network that wraps the trained one.
    second_stage: Callable[[keras.Model, Rows, Rows], TrainingSetup] | None = None
    predicts: Target = "formation_energy"

    def inputs(self, rows: Rows) -> Tensors:
        inputs = featurize(self.descriptors, rows.materials)
        if self.predicts == "hull_distance":
            inputs["formation_energy"] = rows.formation_energy.astype(np.float32)
        return inputs

    def examples(self, rows: Rows) -> Rows:
        """Of rows that the model can't tell apart, the lowest in energy."""
        levels = [level for level in CLASS_COUNTS if level in self.descriptors]
        return rows if self.requires == "structure" else rows.lowest(levels[-1] if levels else None)


def _paper_setup(
    build: Callable[[Tensors, str], keras.Model], batch_size: int
) -> Callable[[Recipe, Rows, Rows], TrainingSetup]:
    def setup(recipe: Recipe, train: Rows, validation: Rows) -> TrainingSetup:
        def tensors(rows: Rows) -> tuple[Tensors, Tensors]:
            is_hull = recipe.predicts == "hull_distance"
            labels = rows.energy_above_hull if is_hull else rows.formation_energy
            return recipe.inputs(rows), {recipe.predicts: labels.astype(np.float32)}

        examples = tensors(train)
        network = build(examples[0], recipe.predicts)
        return regression_setup(network, examples, tensors(validation), batch_size=batch_size)

    return setup


_DENSE = _paper_setup(dense_network, batch_size=256)
_CONVOLUTIONAL = _paper_setup(convolutional_network, batch_size=128)
_CAO = "Cao et al.'s convolutional network on "
_TORLAO = "Torlao and Fajardo's dense network on element fractions"


def _dense_with(level: SymmetryLevel, epochs: int) -> Recipe:
    description = f"{_TORLAO} and the {level.replace('_', ' ')}."
    name = f"dnn-{level.replace('_', '-')}"
    return Recipe(name, description, level, ("element_fractions", level), epochs, _DENSE)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "composition",
            "The default for formulas, with or without symmetry: an attention network "
            "over elements. Also gives the learned hull and the likely space groups.",
            "formula",
            ("element_lists", *CLASS_COUNTS),
            epochs=80,
            setup=lambda _, train, validation: composition_setup(train, validation),
            graph=composition_graph,
        ),
        Recipe(
            "structure",
            "A graph network over each atom's 20 nearest neighbours, for relaxed cells.",
            "structure",
            ("graph",),
            epochs=54,
            setup=lambda _, train, validation: structure_setup(train, validation),
            graph=structure_graph,
            second_stage=strain_gauge_setup,
        ),
        Recipe(
            "cnn-ofm", f"{_CAO}the orbital-field matrix.", "structure", ("ofm",), 12, _CONVOLUTIONAL
        ),
        Recipe(
            "cnn-magpie", f"{_CAO}Magpie statistics.", "formula", ("magpie",), 12, _CONVOLUTIONAL
        ),
        Recipe(
            "hybrid", f"{_CAO}both descriptors.", "structure", ("ofm", "magpie"), 24, _CONVOLUTIONAL
        ),
        Recipe("dnn-formula", f"{_TORLAO}.", "formula", ("element_fractions",), 25, _DENSE),
        _dense_with("crystal_system", epochs=25),
        _dense_with("point_group", epochs=25),
        _dense_with("space_group", epochs=30),
        Recipe(
            "dnn-ehull",
            f"{_TORLAO}, the space group and a formation energy. Gives the hull distance.",
            "space_group",
            ("element_fractions", "space_group"),
            epochs=25,
            setup=_DENSE,
            predicts="hull_distance",
        ),
    )
}
