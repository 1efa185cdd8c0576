"""The graphs that ship: trained networks, with their derived outputs."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from hullcast.core.symmetry import CLASS_COUNTS, SYMMETRY_OF_SPACE_GROUP
from hullcast.features.composition import symmetry_classes
from hullcast_training.networks.composition import Slots
from hullcast_training.networks.layers import Tensor

Graph = Callable[[dict[str, Tensor]], dict[str, Tensor]]

_TOP_GROUPS = 5
# Of those, the first and any this probable count as likely. The energies of the rest are too noisy
# to take a minimum over: on validation, doing so raises the error from a formula by a third.
_LIKELY = 0.05


def plain_graph(network: keras.Model) -> Graph:
    return lambda inputs: dict(network(inputs, training=False))


def structure_graph(gauge: keras.Model) -> Graph:
    def run(graph: dict[str, Tensor]) -> dict[str, Tensor]:
        distances = ops.sqrt(ops.sum(graph["vectors"] * graph["vectors"], axis=2))
        contacts = ops.min(gauge.network.bonds.over_covalent_lengths(distances, graph), axis=1)
        closest = ops.min(ops.where(graph["pooling"] > 0, contacts, 1e3), axis=1)
        return {**gauge(graph), "closest_contact": closest}

    return run


class _UsedSlots(Slots):
    """Only the slots in use, as plain rows. An unused slot reads as the used one before it."""

    def __init__(self, is_used: Tensor) -> None:
        flat = tf.reshape(is_used, [-1])
        self._used = tf.where(flat)[:, 0]
        self._token_of = tf.reshape(tf.cumsum(tf.cast(flat, tf.int32)) - 1, tf.shape(is_used))

    def tokens(self, slotted: Tensor, *shape: int) -> Tensor:
        return tf.gather(tf.reshape(slotted, [-1, *shape]), self._used)

    def slotted(self, tokens: Tensor, *shape: int) -> Tensor:
        return tf.gather(tf.reshape(tokens, [-1, *shape]), self._token_of)

    def rows(self) -> Tensor:
        """The row of each token."""
        return self._used // tf.shape(self._token_of, tf.int64)[1]


def composition_graph(network: keras.Model) -> Graph:
    """Answers for the symmetry asked about or, with none, for the likely space groups too.

    Of the `top_energies`, only the first `likely_count` are computed.
    """
    symmetries = list(SYMMETRY_OF_SPACE_GROUP.values())
    classes_of_group = {level: symmetry_classes(symmetries, level) for level in CLASS_COUNTS}
    is_first = np.arange(_TOP_GROUPS) == 0

    def run(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        fractions = inputs["fractions"]
        slots = _UsedSlots(inputs["elements"] > 0)
        pooled = ops.squeeze(network.read(inputs["elements"], fractions[:, None], slots), 1)
        alone = network.alone(pooled)
        probabilities = ops.softmax(alone["space_group_logits"])
        top_probabilities, top = ops.top_k(probabilities, _TOP_GROUPS)

        has_symmetry = inputs["crystal_system"] > 0
        is_asked = ops.expand_dims(has_symmetry, 1)
        is_likely = ~is_asked & (
            top_probabilities >= ops.minimum(top_probabilities[:, :1], _LIKELY)
        )
        # The symmetry that was asked about takes the first slot.
        queries = _UsedSlots(is_likely | is_first)
        classes = {
            level: queries.tokens(
                ops.where(is_asked, inputs[level][:, None], tf.gather(table, top))
            )
            for level, table in classes_of_group.items()
        }
        answers = network.with_symmetry(tf.gather(pooled, queries.rows()), classes)
        symmetric = {name: queries.slotted(values) for name, values in answers.items()}

        # By definition, an element's lowest polymorph has no formation energy.
        is_compound = ops.cast(ops.max(fractions, axis=1) < 1, "float32")
        hull, distances = alone["hull_energy"] * is_compound, symmetric["distance"]
        # A formula alone means its lowest polymorph, so no likely space group may undercut it.
        lowest = ops.minimum(alone["lowest_distance"] * is_compound, ops.min(distances, axis=1))

        def as_asked(name: str) -> Tensor:
            return ops.where(has_symmetry, symmetric[name][:, 0], alone[f"lowest_{name}"])

        asked_group = ops.one_hot(inputs["space_group"], CLASS_COUNTS["space_group"] + 1)[:, 1:]
        return {
            "formation_energy": hull + ops.where(has_symmetry, distances[:, 0], lowest),
            "hull_energy": hull,
            "log_spread": as_asked("log_spread"),
            "stable_logit": as_asked("stable_logit"),
            "plausible_logit": alone["plausible_logit"],
            "space_group_probability": ops.sum(probabilities * asked_group, axis=1),
            "top_space_groups": top + np.int32(1),
            "top_probabilities": top_probabilities,
            "top_energies": hull[:, None] + distances,
            "likely_count": ops.sum(ops.cast(is_likely, "int32"), axis=1),
        }

    return run
