"""Relaxes a batch of crystals, each within its own symmetry."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hullcast.core.arrays import Floats, Integers, Mask
from hullcast.core.batch import CrystalBatch
from hullcast.core.limits import RELAXATION_STEPS
from hullcast.core.material import Crystal
from hullcast.features.radii import COLLAPSED_PACKING, sphere_volumes
from hullcast.models.estimates import RelaxedCell
from hullcast.models.potentials import PotentialModel
from hullcast.relaxation.lbfgs import Lbfgs

FORCE_TOLERANCE = 0.05  # eV/Å on any atom
# In Å. No component of stress times atomic volume may be over the force tolerance times this.
_VIRIAL_LENGTH = 0.6


class Status(IntEnum):
    UNCONVERGED = 0
    CONVERGED = 1
    COLLAPSED = 2
    PRUNED = 3


@dataclass(frozen=True)
class RelaxedBatch:
    """The lowest point that each crystal has reached. Energies are in eV/atom, as in `Response`."""

    batch: CrystalBatch
    energies: Floats
    dft_shifts: Floats
    spreads: Floats
    start_energies: Floats  # at the first step, with the `dft_shifts` added
    # In eV/atom, how much further each is expected to fall.
    falls: Floats
    steps: Integers
    statuses: Integers

    def cell(self, row: int, given: Crystal) -> RelaxedCell:
        """One crystal's outcome, with the cell that it was `given` as."""
        energy, shift = float(self.energies[row]), float(self.dft_shifts[row])
        spread, change = float(self.spreads[row]), energy + shift - float(self.start_energies[row])
        steps, converged = int(self.steps[row]), bool(self.statuses[row] == Status.CONVERGED)
        return RelaxedCell(given, self.batch[row], energy, shift, spread, change, steps, converged)


# Sees the step's number and where the crystals have got to, and says which to give up, if any.
Prune = Callable[[int, RelaxedBatch], Mask | None]


def relax(
    batch: CrystalBatch,
    potential: PotentialModel,
    prune: Prune | None = None,
    *,
    most_steps: Integers | int = RELAXATION_STEPS,
    tolerance: float = FORCE_TOLERANCE,
    negligible_fall: float = 0.0,
) -> RelaxedBatch:
    """Steps all crystals at once, so that the network runs on many, until each has ended.

    One has converged when its forces are within `tolerance`, in eV/Å, or when the rest of the way
    is expected to gain less than `negligible_fall`, in eV/atom.

    >>> from hullcast.models.registry import Registry
    >>> iron = Crystal(3.0 * np.eye(3), np.array([26, 26]), np.array([[0, 0, 0], [0.5] * 3]))
    >>> relaxed = relax(CrystalBatch.of([iron]), Registry().potential)
    >>> round(relaxed.batch[0].volume / 2)  # in Å³
    12
    """
    count, optimizer = len(batch), Lbfgs(batch)
    trial, atom_owners = optimizer.trial, batch.owners[batch.atom_centres]
    energies, shifts, spreads, start_energies, falls = np.full((5, count), np.inf)
    steps, statuses = np.zeros((2, count), dtype=np.int64)
    best = batch.scaled(np.ones(count))
    relaxed = RelaxedBatch(best, energies, shifts, spreads, start_energies, falls, steps, statuses)
    smallest_volumes = batch.mean_of_atoms(sphere_volumes(batch.numbers)) * batch.atom_counts
    smallest_volumes /= COLLAPSED_PACKING

    rows, step = np.arange(count), 0
    while len(rows):
        response = potential.respond(trial, rows)
        is_best, falls[rows] = optimizer.step(rows, response)
        kept, is_kept = rows[is_best], np.zeros(count, dtype=bool)
        is_kept[kept], steps[rows] = True, step
        best.lattices[kept] = trial.lattices[kept]
        np.copyto(best.frac_coords, trial.frac_coords, where=is_kept[atom_owners, None])
        for values, new in zip((energies, shifts, spreads), response[:3], strict=True):
            values[kept] = new[kept]
        if step == 0:
            start_energies[:] = energies + shifts

        squares = np.einsum("cx,cx->c", response.forces, response.forces)
        is_converged = is_kept & (
            np.maximum.reduceat(squares, batch.first_centres[:-1]) < tolerance**2
        )
        is_converged &= np.abs(response.virials).max(axis=(1, 2)) < _VIRIAL_LENGTH * tolerance
        statuses[rows[is_converged[rows] | (falls[rows] < negligible_fall)]] = Status.CONVERGED
        optimizer.move()
        # Written so that a volume of NaN counts as a collapse too.
        is_roomy = np.abs(np.linalg.det(trial.lattices[rows])) >= smallest_volumes[rows]
        statuses[rows[~is_roomy & (statuses[rows] == Status.UNCONVERGED)]] = Status.COLLAPSED
        if prune and (is_pruned := prune(step, relaxed)) is not None:
            statuses[is_pruned] = Status.PRUNED
        rows = np.flatnonzero((statuses == Status.UNCONVERGED) & (steps < most_steps))
        step += 1
    return relaxed
