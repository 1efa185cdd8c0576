"""Relaxes cells as users bring them: too dense, too sparse, jammed, or no bulk crystals at all."""

from collections.abc import Sequence

import numpy as np

from hullcast.core.arrays import Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.limits import RELAXATION_STEPS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import bonds_of, nearest_neighbours
from hullcast.core.space_group import symmetrized
from hullcast.features.radii import COLLAPSED_PACKING, covalent_radii, packing
from hullcast.models.estimates import RelaxedCell
from hullcast.models.potentials import PotentialModel
from hullcast.relaxation.relax import Status, relax

# Real crystals lie between these packings, but for a few molecular ones.
_SPARSE_PACKING, _CROWDED_PACKING = 0.15, 2.0
# Shortest distances, as shares of the sum of the covalent radii. A sparse cell is shrunk to the
# first. No crystal is as tight as the second, so a cell that ends so is tried again from the third.
_LOOSEST_CONTACT, _JAMMED_CONTACT, _ROOMY_CONTACT = 1.2, 0.615, 0.85
_ROOMY_SCALES = (1.15, 1.6)


def relax_cells(
    crystals: Sequence[Crystal],
    potential: PotentialModel,
    may_move: np.ndarray | bool = True,
    *,
    negligible_fall: float = 0.0,
) -> list[RelaxedCell]:
    """Relaxes each from a usual density. One that may not move, or collapses, keeps its start."""
    if not (given := list(map(symmetrized, crystals))):
        return []
    allowed = np.broadcast_to(may_move, len(given)) * RELAXATION_STEPS
    scales = np.array([_usual_scale(c) if n else 1.0 for c, n in zip(given, allowed, strict=True)])
    batch = CrystalBatch.of(given)
    starts = batch.scaled(scales)
    ends: dict[int, RelaxedCell] = {}

    def advance(rows: Integers, most_steps: Integers | int) -> tuple[Integers, Integers]:
        """Relaxes some rows, and gives those that jammed, and those that collapsed."""
        if not len(rows):
            return rows, rows
        part = starts.subset(rows)
        relaxed = relax(part, potential, most_steps=most_steps, negligible_fall=negligible_fall)
        is_held = np.broadcast_to(most_steps, len(rows)) == 0
        relaxed.statuses[is_held] = Status.UNCONVERGED
        ends.update({row: relaxed.cell(at, given[row]) for at, row in enumerate(rows.tolist())})
        has_collapsed = relaxed.statuses == Status.COLLAPSED
        return rows[is_jammed(relaxed.batch) & ~is_held & ~has_collapsed], rows[has_collapsed]

    jammed, collapsed = advance(np.arange(len(given)), allowed)
    for row in jammed:
        scale = np.clip(_ROOMY_CONTACT / _closest_contact(starts[row]), *_ROOMY_SCALES)
        starts.lattices[row] *= scale
    # A collapsed cell's energy means nothing, since the potential has learnt no such cell.
    collapsed = np.concatenate([collapsed, *advance(jammed, RELAXATION_STEPS)])
    advance(collapsed, 0)
    for row in collapsed.tolist():
        ends[row] = ends[row]._replace(has_collapsed=True)

    # Any scaling is part of the change that the user sees.
    is_scaled = (starts.lattices != batch.lattices).any(axis=(1, 2))
    scaled = np.flatnonzero(is_scaled).tolist()
    if scaled := [row for row in scaled if packing(given[row]) < COLLAPSED_PACKING]:
        before = potential.respond(batch.subset(np.array(scaled)))
        for row, energy in zip(scaled, (before.energies + before.dft_shifts).tolist(), strict=True):
            end = ends[row]
            ends[row] = end._replace(energy_change=end.energy + end.dft_shift - energy)
    return [ends[row] for row in range(len(given))]


def is_jammed(batch: CrystalBatch) -> np.ndarray:
    """Whether two atoms are pressed into each other, in a minimum that isn't real."""
    contacts = bonds_of(batch, _JAMMED_CONTACT * covalent_radii()[batch.numbers])
    return np.bincount(batch.owners[contacts.centre], minlength=len(batch)) > 0


def uncrowded(crystal: Crystal) -> Crystal:
    """Expands a cell that is far denser than any crystal, which no potential has learnt."""
    return crystal.scaled(_uncrowding_scale(crystal))


def _uncrowding_scale(crystal: Crystal) -> float:
    return float(max(packing(crystal) / _CROWDED_PACKING, 1) ** (1 / 3))


def _usual_scale(crystal: Crystal) -> float:
    """The factor for its lengths. Where no atoms touch, a potential would feel no force."""
    if packing(crystal) >= _SPARSE_PACKING:
        return _uncrowding_scale(crystal)
    return min(_LOOSEST_CONTACT / _closest_contact(crystal), 1.0)


def _closest_contact(crystal: Crystal) -> float:
    assert crystal.orbits
    centres, radii = crystal.orbits.centres, covalent_radii()[crystal.numbers]
    sites, vectors = nearest_neighbours(crystal, 4, centres)
    return float((np.linalg.norm(vectors, axis=2) / (radii[centres, None] + radii[sites])).min())
