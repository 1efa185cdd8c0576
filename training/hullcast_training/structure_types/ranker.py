"""The network that scores an assignment of elements to a type's sublattices, and its examples."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from keras import layers, ops

from hullcast.core.composition import Composition
from hullcast.features.descriptors import Tensors
from hullcast.models.assignments import Assignments
from hullcast.models.type_library import TypeLibrary
from hullcast_training.data import Rows
from hullcast_training.fit import Batch, TrainingSetup
from hullcast_training.networks.layers import (
    ElementEmbedding,
    Head,
    Tensor,
    WithOwnLoss,
    gather,
    optimizer,
)
from hullcast_training.structure_types.averaging import AveragedType
from hullcast_training.structure_types.profiles import (
    CHEMISTRY_WIDTH,
    FRACTION_COLUMN,
    member_weights,
    profiles,
)

_WIDTH = 80
_BATCH_FORMULAS = 96
_RIVALS = 40


class Ranker(WithOwnLoss):
    """It has no weights for any one type, so it rates a rare type by what common ones taught it."""

    def __init__(self, element_vectors: np.ndarray) -> None:
        super().__init__()
        self.vectors = element_vectors.astype("f")
        self.elements = ElementEmbedding(_WIDTH)
        self.read = layers.Dense(_WIDTH)
        self.own = layers.Dense(_WIDTH)
        self.context = layers.Dense(_WIDTH, use_bias=False)
        self.score = Head(_WIDTH, 1, "score")

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        numbers, own = inputs["part_elements"], inputs["part_profiles"]
        misfit = gather(self.vectors, numbers) - own[..., :CHEMISTRY_WIDTH]
        distance = ops.log(ops.mean(misfit * misfit, axis=-1, keepdims=True) + 0.02)
        facts = ops.concatenate([own, ops.abs(misfit), distance], axis=-1)
        parts = ops.silu(self.read(facts) + self.elements(numbers))
        shares = ops.expand_dims(inputs["part_shares"], -1)
        by_part = shares / ops.sum(shares, axis=1, keepdims=True)
        by_atom = shares * own[..., FRACTION_COLUMN : FRACTION_COLUMN + 1]

        def pooled(features: Tensor) -> Tensor:
            return ops.concatenate([ops.sum(w * features, axis=1) for w in (by_part, by_atom)], -1)

        parts = ops.silu(self.own(parts) + ops.expand_dims(self.context(pooled(parts)), 1))
        return {"score": 4 * self.score(pooled(parts))[:, 0]}

    def loss_of(self, targets: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
        """Each formula's first assignment is the true one, and the rest are a sample of rivals."""
        logits = ops.reshape(outputs["score"] + targets["offset"], (-1, _RIVALS + 1))
        return ops.mean(ops.logsumexp(logits, axis=1) - logits[:, 0])


class _Example(NamedTuple):
    """A composition's lowest crystal among those that have a type."""

    composition: Composition
    kind: int
    numbers: np.ndarray
    # Of its type's sublattices without it, since a formula that is asked about will be new.
    profiles: np.ndarray
    # The types of all its polymorphs. Their profiles know it too, so they are no fair rivals.
    own_kinds: list[int]


def ranker_setup(
    train: Rows, library: TypeLibrary, types: Sequence[AveragedType], element_vectors: np.ndarray
) -> TrainingSetup:
    examples, chances = _examples(train, types)
    sampler = _Sampler(library)
    sizes = np.array([len(example.numbers) for example in examples])

    def batches(rng: np.random.Generator) -> list[Batch]:
        drawn = rng.permutation(np.flatnonzero(rng.random(len(examples)) < chances))
        made: list[Batch] = []
        for size in np.unique(sizes[drawn]):
            rows = drawn[sizes[drawn] == size]
            for part in np.resize(rows, (-(-len(rows) // _BATCH_FORMULAS), _BATCH_FORMULAS)):
                made.append(partial(sampler.batch, [examples[row] for row in part], *rng.spawn(1)))
        return [made[row] for row in rng.permutation(len(made))]

    network = Ranker(element_vectors)
    network(sampler.batch(examples[:1], np.random.default_rng(0))[0])
    network.compile(optimizer=optimizer(weight_decay=0.05))
    return TrainingSetup(network, batches, None, peak_learning_rate=5e-3)


def _examples(train: Rows, types: Sequence[AveragedType]) -> tuple[list[_Example], np.ndarray]:
    """With the chance that an epoch draws each."""
    polymorphs = defaultdict(list)
    for kind, averaged in enumerate(types):
        for member, row in enumerate(averaged.family.rows):
            distance = train.energy_above_hull[row]
            polymorphs[train.materials[row].composition].append((distance, kind, member))
    totals = [averaged.sums.sum(axis=0) for averaged in types]
    examples, distances = [], []
    for composition, found in polymorphs.items():
        distance, kind, member = min(found)
        averaged = types[kind]
        others = profiles(totals[kind] - averaged.sums[member], averaged.geometry)
        kinds = [other for _, other, _ in found if other != kind]
        examples.append(_Example(composition, kind, averaged.elements[member], others, kinds))
        distances.append(distance)
    return examples, member_weights(np.array(distances))


class _Sampler:
    """Draws rivals: the commoner types more often, with their elements in a random order."""

    def __init__(self, library: TypeLibrary) -> None:
        self._library, self._assignments = library, Assignments(library)
        self._first_sublattices = np.array([p[0].sublattice for p in self._assignments.parts])
        self._sizes = [np.array([part.atoms for part in p]) for p in self._assignments.parts]

    def batch(
        self, examples: Sequence[_Example], rng: np.random.Generator
    ) -> tuple[Tensors, Tensors]:
        drawn = zip(*(self._draw(example, rng) for example in examples), strict=True)
        numbers, own, offsets = (np.concatenate(column) for column in drawn)
        inputs = {
            "part_elements": numbers.astype(np.int32),
            "part_shares": np.ones(numbers.shape, np.float32),
            "part_profiles": own.astype(np.float32),
        }
        return inputs, {"offset": offsets.astype(np.float32)}

    def _draw(self, example: _Example, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        composition = example.composition
        fitting = np.array(self._assignments.kinds_of(composition.counts))
        chances = self._library.members[fitting] ** 0.5
        chances /= chances.sum()
        picks = rng.choice(len(fitting), _RIVALS, p=chances)
        kinds = np.append(example.kind, fitting[picks])
        # The smallest sublattice gets the scarcest element, and ties fall at random.
        sizes = np.array([self._sizes[kind] for kind in kinds.tolist()])
        places = np.argsort(np.argsort(sizes + 0.5 * rng.random(sizes.shape)))
        numbers = np.array(composition.numbers)[np.argsort(composition.counts)][places]
        numbers[0] = example.numbers
        own = self._library.profiles[
            self._first_sublattices[kinds, None] + np.arange(len(sizes[0]))
        ]
        own[kinds == example.kind] = example.profiles
        # A rival that is seldom drawn stands for many.
        offsets = np.append(0.0, -np.log(_RIVALS * chances[picks]))
        is_itself = (kinds == example.kind) & (numbers == example.numbers).all(axis=1)
        offsets[1:][(is_itself | np.isin(kinds, example.own_kinds))[1:]] = -1e4
        return numbers, own, offsets
