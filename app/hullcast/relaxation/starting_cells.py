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
from hullcast.models.potentials import Potential
from hullcast.relaxation.relax import FORCE_TOLERANCE, Status, relax

# Real crystals lie between these packings, but for a few molecular ones.
_SPARSE_PACKING, _CROWDED_PACKING = 0.15, 2.0
# Contacts, as shares of the sum of the covalent radii. A sparse cell is shrunk to the first. No
# crystal has the second, and a cell that ends with it gets another try from the third.
_LOOSEST_CONTACT, _JAMMED_CONTACT, _ROOMY_CONTACT = 1.2, 0.615, 0.85
_ROOMY_SCALES = (1.15, 1.6)


def relax_cells(
    crystals: Sequence[Crystal],
    potential: Potential,
    may_move: np.ndarray | bool = True,
    *,
    tolerance: float = FORCE_TOLERANCE,
    negligible_fall: float = 0.0,
) -> list[RelaxedCell]:
    """Those that may not move, and those that collapse, are scored as they start."""
    given = list(map(symmetrized, crystals))
    allowed = np.broadcast_to(may_move, len(given)) * RELAXATION_STEPS
    starts = [_at_usual_density(c) if n else c for c, n in zip(given, allowed, strict=True)]
    ends: dict[int, RelaxedCell] = {}

    def advance(rows: Integers, most_steps: Integers | int) -> tuple[Integers, Integers]:
        """Gives the rows that jammed, and those that collapsed."""
        if not len(rows):
            return rows, rows
        batch = CrystalBatch.of(starts[row] for row in rows)
        relaxed = relax(
            batch,
            potential,
            most_steps=most_steps,
            tolerance=tolerance,
            negligible_fall=negligible_fall,
        )
        has_moved = np.broadcast_to(most_steps, len(rows)) > 0
        changes = relaxed.energies + relaxed.dft_shifts - relaxed.start_energies
        for place, row in enumerate(rows.tolist()):
            ends[row] = RelaxedCell(
                given[row],
                relaxed.batch[place],
                float(relaxed.energies[place]),
                float(relaxed.dft_shifts[place]),
                float(relaxed.spreads[place]),
                float(changes[place]),
                int(relaxed.steps[place]),
                converged=bool(relaxed.statuses[place] == Status.CONVERGED and has_moved[place]),
            )
        has_collapsed = (relaxed.statuses == Status.COLLAPSED) & has_moved
        return rows[is_jammed(relaxed.batch) & has_moved & ~has_collapsed], rows[has_collapsed]

    jammed, collapsed = advance(np.arange(len(given)), allowed)
    for row in jammed:
        scale = np.clip(_ROOMY_CONTACT / _closest_contact(starts[row]), *_ROOMY_SCALES)
        starts[row] = starts[row].scaled(scale)
    # A collapsed cell's energy is the potential's fantasy.
    collapsed = np.concatenate([collapsed, *advance(jammed, RELAXATION_STEPS)])
    advance(collapsed, 0)
    for row in collapsed.tolist():
        ends[row] = ends[row]._replace(has_collapsed=True)

    # Any scaling is part of the change that the user sees.
    scaled = [
        row
        for row, (crystal, start) in enumerate(zip(given, starts, strict=True))
        if start is not crystal and packing(crystal) < COLLAPSED_PACKING
    ]
    if scaled:
        before = potential.respond(CrystalBatch.of(given[row] for row in scaled))
        for row, energy in zip(scaled, (before.energies + before.dft_shifts).tolist(), strict=True):
            end = ends[row]
            ends[row] = end._replace(energy_change=end.energy + end.dft_shift - energy)
    return [ends[row] for row in range(len(given))]


def is_jammed(batch: CrystalBatch) -> np.ndarray:
    """Whether two atoms are pressed into each other, in a minimum that isn't real."""
    contacts = bonds_of(batch, _JAMMED_CONTACT * covalent_radii()[batch.numbers])
    return np.bincount(batch.owners[contacts.centre], minlength=len(batch)) > 0


def uncrowded(crystal: Crystal) -> Crystal:
    """In a cell far denser than any crystal, a potential knows nothing."""
    crowding = packing(crystal) / _CROWDED_PACKING
    return crystal.scaled(crowding ** (1 / 3)) if crowding > 1 else crystal


def _at_usual_density(crystal: Crystal) -> Crystal:
    """In a cell so sparse that no atoms touch, a potential feels no force."""
    if packing(crystal) >= _SPARSE_PACKING:
        return uncrowded(crystal)
    scale = _LOOSEST_CONTACT / _closest_contact(crystal)
    return crystal.scaled(scale) if scale < 1 else crystal


def _closest_contact(crystal: Crystal) -> float:
    assert crystal.orbits
    centres, radii = crystal.orbits.centres, covalent_radii()[crystal.numbers]
    sites, vectors = nearest_neighbours(crystal, 4, centres)
    return float((np.linalg.norm(vectors, axis=2) / (radii[centres, None] + radii[sites])).min())
