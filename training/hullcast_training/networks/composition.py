"""The default network for compositions, with or without symmetry."""

import numpy as np
from keras import layers, ops

from hullcast.core.symmetry import CLASS_COUNTS, SPACE_GROUPS
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast_training.networks.layers import (
    ElementEmbedding,
    GatedUpdate,
    Head,
    Tensor,
    WithOwnLoss,
    gaussians,
    normalise,
    smooth_absolute,
    spread_loss,
    weighted_mean,
)

_WIDTH = 128
_HIDDEN = 256
_BLOCKS = 3
_SYMMETRY_BLOCKS = 2
_HEADS = 4
_SEARCH_LEEWAY = 0.4
# Of a searched energy in a given space group, beside a phase that DFT computed in it.
_SEARCH_WEIGHT = 0.5
_TAUGHT_WEIGHT = 0.7


class Slots:
    """How tokens are kept between attentions. Training keeps every slot, for fixed shapes."""

    def __init__(self, elements: Tensor) -> None:
        self._shape = ops.shape(elements)

    def tokens(self, slotted: Tensor, *shape: int) -> Tensor:
        """From (rows, slots, ...), with `shape` for each token."""
        return ops.reshape(slotted, (*self._shape, *shape))

    def slotted(self, tokens: Tensor, *shape: int) -> Tensor:
        return ops.reshape(tokens, (*self._shape, *shape))


class CompositionNetwork(WithOwnLoss):
    """Attention over a composition's elements.

    A row of `elements` (rows, slots) may hold several compositions, so that training pads
    little: `fractions` (rows, compositions, slots) says which slots belong to each.
    """

    def __init__(self) -> None:
        super().__init__()
        self.elements = ElementEmbedding(_WIDTH)
        self.amounts = layers.Dense(_WIDTH)
        self.blocks = [AttentionBlock() for _ in range(_BLOCKS)]
        self.hull = Head(_WIDTH, 1, "hull")
        self.ground_state = Head(2 * _WIDTH, len(SPACE_GROUPS) + 1, "ground_state")
        self.lowest = DistanceHead()
        self.classes = {
            level: layers.Embedding(count + 1, _WIDTH) for level, count in CLASS_COUNTS.items()
        }
        self.symmetry_blocks = [GatedUpdate(_HIDDEN, _WIDTH) for _ in range(_SYMMETRY_BLOCKS)]
        self.symmetric = DistanceHead()

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        pooled = self.read(inputs["elements"], inputs["fractions"], Slots(inputs["elements"]))
        return self.alone(pooled) | self.with_symmetry(pooled, inputs)

    def read(self, elements: Tensor, fractions: Tensor, slots: Slots) -> Tensor:
        """A vector for each composition."""
        own = slots.tokens(ops.sum(fractions, axis=1), 1)
        # Smooth in the fractions, so that 0.333 and 1/3 give the same answer.
        waves = own * (np.pi * np.array([1, 2, 3, 4, 6, 8, 12, 16, 24], dtype="f"))
        log_bells = gaussians(ops.log(own[..., 0] + 1e-3), -4.5, 0.0, 16)
        amounts = ops.concatenate([own * 4.0, ops.sin(waves), ops.cos(waves), log_bells], axis=-1)
        tokens = self.elements(slots.tokens(elements)) + self.amounts(amounts)
        bias = _attention_bias(fractions)
        for block in self.blocks:
            tokens = block(tokens, bias, slots=slots)
        return ops.matmul(fractions, slots.slotted(normalise(tokens), _WIDTH))

    def alone(self, pooled: Tensor) -> dict[str, Tensor]:
        """All that follows from the composition without its symmetry."""
        logits = self.ground_state(pooled)
        outputs = {
            "hull_energy": self.hull(pooled)[..., 0] - 1.5,
            "plausible_logit": logits[..., 0],
            "space_group_logits": logits[..., 1:],
        }
        return outputs | {f"lowest_{k}": v for k, v in self.lowest(pooled).items()}

    def with_symmetry(self, pooled: Tensor, classes: dict[str, Tensor]) -> dict[str, Tensor]:
        """The distance to the hull in the given symmetry classes.

        Symmetry enters after the pooling, so that one more space group costs little.
        """
        symmetry = sum(embedding(classes[level]) for level, embedding in self.classes.items())
        features = pooled + symmetry * 4.0
        for block in self.symmetry_blocks:
            features = features + block(normalise(features))
        return dict(self.symmetric(normalise(features)))

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        hull_error = outputs["hull_energy"] - targets["hull_energy"]

        def energy_loss_of(prefix: str) -> Tensor:
            error = outputs[f"{prefix}distance"] - targets[f"{prefix}distance"]
            return 0.7 * smooth_absolute(error + hull_error) + 0.3 * smooth_absolute(error)

        def distance_loss(prefix: str) -> Tensor:
            error = outputs[f"{prefix}distance"] - targets[f"{prefix}distance"]
            is_stable = ops.cast(targets[f"{prefix}distance"] <= STABILITY_THRESHOLD, "float32")
            surprise = spread_loss(outputs[f"{prefix}log_spread"], error + hull_error)
            energy_loss = energy_loss_of(prefix) + 0.002 * surprise
            # A search gives an upper bound, so lying below its energy is the smaller fault.
            leeway = _SEARCH_LEEWAY * (1 - targets["is_real"]) * ops.relu(-error)
            stable_loss = _binary_loss(is_stable, outputs[f"{prefix}stable_logit"])
            return targets["has_energy"] * (energy_loss - leeway) + 0.02 * stable_loss

        group_loss = ops.sparse_categorical_crossentropy(
            targets["lowest_space_group"], outputs["space_group_logits"], from_logits=True
        )
        # A teacher's labels say nothing of how far DFT may differ, or of what exists.
        taught_loss = energy_loss_of("") + 0.015 * group_loss
        taught_loss += 0.6 * (energy_loss_of("lowest_") + smooth_absolute(hull_error))
        is_searched = targets["is_searched"]
        plausible_loss = _binary_loss(targets["is_real"], outputs["plausible_logit"])
        return (
            _TAUGHT_WEIGHT * weighted_mean(taught_loss, targets["is_taught"])
            + weighted_mean(distance_loss(""), targets["is_real"] + _SEARCH_WEIGHT * is_searched)
            + weighted_mean(
                0.6 * distance_loss("lowest_") + 0.015 * group_loss * targets["is_real"],
                targets["share"] * (targets["is_real"] + is_searched),
            )
            + weighted_mean(
                0.6 * smooth_absolute(hull_error) + 0.05 * plausible_loss * (1 - is_searched),
                targets["share"],
            )
        )


class DistanceHead(layers.Layer):
    """Distance above the hull, which DFT never finds negative, and how sure it is."""

    def __init__(self) -> None:
        super().__init__()
        self.estimate = Head(2 * _WIDTH, 2, "distance")
        self.spread = Head(32, 1, "spread")

    def call(self, pooled: Tensor) -> dict[str, Tensor]:
        estimate = self.estimate(pooled)
        return {
            "distance": ops.softplus(estimate[..., 0] * 8.0) / 8.0,
            "stable_logit": estimate[..., 1] * 3.0,
            "log_spread": self.spread(ops.stop_gradient(pooled))[..., 0] - 2.5,
        }


class AttentionBlock(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.query = layers.Dense(_WIDTH // 2, use_bias=False)
        self.key = layers.Dense(_WIDTH // 2, use_bias=False)
        self.value = layers.Dense(_WIDTH, use_bias=False)
        self.update = GatedUpdate(_HIDDEN, _WIDTH)
        self.merge = layers.Dense(_WIDTH, kernel_initializer="zeros", use_bias=False)

    def call(self, tokens: Tensor, bias: Tensor, *, slots: Slots) -> Tensor:
        own = normalise(tokens)
        query, key, value = (
            slots.slotted(layer(own), _HEADS, layer.units // _HEADS)
            for layer in (self.query, self.key, self.value)
        )
        scores = ops.einsum("rqhc,rkhc->rhqk", query * 0.25, key) + ops.expand_dims(bias, 1)
        mixed = ops.einsum("rhqk,rkhc->rqhc", ops.softmax(scores), value)
        tokens = tokens + self.merge(slots.tokens(mixed, _WIDTH))
        return tokens + self.update(normalise(tokens))


def _attention_bias(fractions: Tensor) -> Tensor:
    """Each element attends to those of its own composition, in proportion to their amounts."""
    membership = ops.transpose(ops.cast(fractions > 0, "float32"), (0, 2, 1))
    weights = ops.matmul(membership, fractions)
    return ops.where(weights > 0, ops.log(weights + 1e-30), -1e4)


def _binary_loss(target: Tensor, logit: Tensor) -> Tensor:
    return ops.softplus(logit) - target * logit
