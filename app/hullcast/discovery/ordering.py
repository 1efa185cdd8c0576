"""Tells a new compound from one ordering of a solid solution, by how hot it would stay ordered."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hullcast.core.arrays import Mask
from hullcast.core.batch import CrystalBatch
from hullcast.core.conditions import BOLTZMANN
from hullcast.core.elements import SYMBOLS
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Crystal
from hullcast.core.notation import in_writing_order
from hullcast.core.space_group import primitive_cell, without_symmetry
from hullcast.models.potentials import PotentialModel
from hullcast.prediction.results import Ordering
from hullcast.relaxation.relax import RelaxedBatch, relax
from hullcast.structures.shared_sites import Sharing, mixing_entropy, sharings, shuffled

# A shuffled cell has relaxed enough once the rest would change the temperature by under this
# share of it, or by under so many kelvin.
_SHARE, _KELVIN = 0.02, 10.0
_MOST_STEPS = 20


def orderings_of(crystals: Sequence[Crystal], potential: PotentialModel) -> list[Ordering | None]:
    """For each relaxed cell, the pair that mixes most easily. None where no sites can be shared.

    The temperature is the energy that shuffling the pair costs, over the entropy that it gains.
    """
    found: list[list[Ordering]] = [[] for _ in crystals]
    pairs = []
    for row, cell in enumerate(map(primitive_cell, crystals)):
        checkpoint()
        pairs += [(row, cell, sharing) for sharing in sharings(cell)]
    mixed = (without_symmetry(shuffled(cell, sharing)) for _, cell, sharing in pairs)
    waiting = iter(pairs)
    for batch in CrystalBatch.parts_of(mixed):
        part = list(islice(waiting, len(batch)))
        temperatures = _temperatures([pair[1:] for pair in part], batch, potential)
        for (row, _, sharing), kelvin in zip(part, temperatures, strict=True):
            symbols = [SYMBOLS[z] for z in in_writing_order(sharing.elements)]
            found[row].append(Ordering(elements=symbols, temperature=round(max(kelvin, 0), -1)))
    return [min(own, key=lambda ordering: ordering.temperature, default=None) for own in found]


def _temperatures(
    pairs: Sequence[tuple[Crystal, Sharing]], mixed: CrystalBatch, potential: PotentialModel
) -> list[float]:
    """In K, for each ordered cell and the same cell with its pair of elements shuffled."""
    entropies = BOLTZMANN * np.array([mixing_entropy(*pair) for pair in pairs])
    ordered = potential.respond(CrystalBatch.of(cell for cell, _ in pairs)).energies

    def is_near_enough(step: int, relaxed: RelaxedBatch) -> Mask:
        rises = relaxed.energies - ordered
        return np.asarray(relaxed.falls < np.maximum(_SHARE * rises, _KELVIN * entropies))

    relaxed = relax(mixed, potential, is_near_enough, most_steps=_MOST_STEPS)
    return list(((relaxed.energies - ordered) / entropies).tolist())
