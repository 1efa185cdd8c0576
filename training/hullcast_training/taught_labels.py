"""Labels for `composition` from a larger model of its kind, such as an ensemble.

The formulas are those of `train` with an element swapped. None has a held-out composition, or
anions that MP2020 would flatter.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.material import Material
from hullcast.models.networks import CompositionNetwork
from hullcast.thermo.surplus_anions import surplus_corrections
from hullcast_training.data import Rows, supported_elements
from hullcast_training.element_fits import swap_counts

DRAWS_PER_ROW = 5


class Taught(NamedTuple):
    """Model-labelled rows, with each composition's lowest polymorph."""

    rows: Rows
    lowest_distances: np.ndarray
    lowest_space_groups: np.ndarray


def taught_labels(
    train: Rows, held_out: Collection[Composition], teacher: CompositionNetwork, seed: int
) -> Taught:
    rng = np.random.default_rng(seed)
    known = {material.composition for material in train}.union(held_out)
    elements = [z for z in supported_elements(train) if teacher.card.supports([z])]
    drawn = dict.fromkeys(m for m in _swapped(train, elements, rng) if m.composition not in known)
    surpluses, _ = surplus_corrections([material.composition for material in drawn])
    materials = [m for m, surplus in zip(drawn, surpluses, strict=True) if not surplus]

    asked, alone = teacher.run(materials), teacher.run([Material(m.composition) for m in materials])
    energies, hulls = asked["formation_energy"].astype(float), asked["hull_energy"]
    # A space group drawn by its probability teaches the whole distribution.
    noisy = np.log(alone["top_probabilities"]) + rng.gumbel(size=alone["top_probabilities"].shape)
    groups = alone["top_space_groups"][np.arange(len(materials)), noisy.argmax(axis=1)]
    rows = Rows(materials, energies, energies - hulls)
    return Taught(rows, alone["formation_energy"] - hulls, groups)


def _swapped(train: Rows, elements: list[int], rng: np.random.Generator) -> Iterator[Material]:
    # Flattened, so that rare elements get their turn.
    chances = ((swap_counts(train.materials)[:, elements] + 0.1) ** 0.7).cumsum(axis=1)
    for material in train:
        amounts = dict(zip(material.composition.numbers, material.composition.counts, strict=True))
        for place, draw in rng.random((DRAWS_PER_ROW, 2)).tolist():
            old = material.composition.numbers[int(place * len(amounts))]
            new = elements[np.searchsorted(chances[old], draw * chances[old, -1])]
            swapped = {new if z == old else z: count for z, count in amounts.items()}
            if new not in amounts and all(z in elements for z in swapped):
                yield Material(Composition.of(swapped), material.symmetry)
