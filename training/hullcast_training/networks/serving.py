"""The graphs that ship: trained networks, with their ensembling and derived outputs."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import ops

from hullcast.chemistry.symmetry import CLASS_COUNTS, SYMMETRY_OF_SPACE_GROUP
from hullcast.features.composition import symmetry_classes
from hullcast_training.networks.layers import Tensor, gather

Graph = Callable[[dict[str, Tensor]], dict[str, Tensor]]

_TOP_GROUPS = 5
# Of those, the first and any this probable count as likely. The energies of the rest are too noisy
# to take a minimum over: on validation, doing so raises the error from a formula by a third.
_LIKELY = 0.05


def plain_graph(members: Sequence[keras.Model]) -> Graph:
    (network,) = members
    return lambda inputs: dict(network(inputs, training=False))


def structure_graph(members: Sequence[keras.Model]) -> Graph:
    (gauge,) = members

    def run(graph: dict[str, Tensor]) -> dict[str, Tensor]:
        distances = ops.sqrt(ops.sum(graph["vectors"] * graph["vectors"], axis=2))
        contacts = ops.min(gauge.network.bonds.over_covalent_lengths(distances, graph), axis=1)
        closest = ops.min(ops.where(graph["pooling"] > 0, contacts, 1e3), axis=1)
        return {**gauge(graph), "closest_contact": closest}

    return run


def composition_graph(members: Sequence[keras.Model]) -> Graph:
    """Answers for the symmetry asked about, or for none, and for the likeliest space groups."""
    symmetries = list(SYMMETRY_OF_SPACE_GROUP.values())
    classes_of_group = {level: symmetry_classes(symmetries, level) for level in CLASS_COUNTS}

    def run(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        fractions = inputs["fractions"]
        pooled, outputs = zip(
            *(m.read(inputs["elements"], ops.expand_dims(fractions, 1)) for m in members),
            strict=True,
        )
        alone = _stacked(outputs)  # (members, rows, 1)
        probabilities = ops.mean(ops.softmax(alone["space_group_logits"]), axis=0)[:, 0]
        top_probabilities, top = ops.top_k(probabilities, _TOP_GROUPS)
        classes = {
            level: ops.concatenate([ops.expand_dims(inputs[level], 1), gather(table, top)], axis=1)
            for level, table in classes_of_group.items()
        }
        # (members, rows, asked + top)
        symmetric = _stacked(
            [m.with_symmetry(p, classes) for m, p in zip(members, pooled, strict=True)]
        )

        # By definition, an element's lowest polymorph has no formation energy.
        is_compound = ops.cast(ops.max(fractions, axis=1, keepdims=True) < 1, "float32")
        hulls = alone["hull_energy"] * is_compound
        hull = ops.mean(hulls, axis=0)
        lowest = ops.mean(alone["lowest_distance"], axis=0) * is_compound
        distances = ops.mean(symmetric["distance"], axis=0)
        is_likely = top_probabilities >= ops.minimum(top_probabilities[:, :1], _LIKELY)
        # A formula alone means its lowest polymorph, so no likely space group may undercut it.
        lowest = ops.min(
            ops.where(is_likely, ops.minimum(distances[:, 1:], lowest), lowest),
            axis=1,
            keepdims=True,
        )
        energies = hull + distances

        has_symmetry = inputs["crystal_system"] > 0

        def as_asked(name: str) -> Tensor:
            return ops.where(
                has_symmetry, symmetric[name][:, :, 0], alone[f"lowest_{name}"][:, :, 0]
            )

        opinions = hulls[:, :, 0] + as_asked("distance")
        asked_group = ops.one_hot(inputs["space_group"] - 1, CLASS_COUNTS["space_group"])
        return {
            "formation_energy": ops.where(has_symmetry, energies[:, 0], (hull + lowest)[:, 0]),
            "hull_energy": hull[:, 0],
            "log_spread": ops.mean(as_asked("log_spread"), axis=0),
            "disagreement": ops.mean(ops.abs(opinions - ops.mean(opinions, axis=0)), axis=0),
            "stable_logit": ops.mean(as_asked("stable_logit"), axis=0),
            "plausible_logit": ops.mean(alone["plausible_logit"], axis=0)[:, 0],
            "space_group_probability": ops.sum(probabilities * asked_group, axis=1),
            "top_space_groups": top + np.int32(1),
            "top_probabilities": top_probabilities,
            "top_energies": energies[:, 1:],
            "likely_count": ops.sum(ops.cast(is_likely, "int32"), axis=1),
        }

    return run


def _stacked(outputs: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: ops.stack([member[name] for member in outputs]) for name in outputs[0]}
