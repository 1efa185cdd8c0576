"""L-BFGS on the positions and strains of a whole batch, in which each crystal goes its own way.

A crystal's coordinates are its centres' displacements in Å before the strain, and then the 3×3
strain. Gradients are of the energy per atom, so that a supercell steps as its primitive cell does.
Forces have the crystal's symmetry, so every step keeps it.
"""

import numpy as np

from hullcast.core.arrays import Floats, Integers, Mask
from hullcast.core.batch import CrystalBatch
from hullcast.core.kernels import kernel
from hullcast.models.forces import Response

_HISTORY = 12
_LONGEST_MOVE = 0.3  # Å in one step
_LARGEST_STRAIN = 0.08  # in one step
_ENERGY_NOISE = 2e-5  # eV/atom; the networks run in single precision
# A cell resists a change of volume about this many times more than a shear.
_VOLUME_STIFFENING = 3.0
_IDENTITY = np.eye(3)


class Lbfgs:
    """Proposes each step as a `trial` batch, and learns from the potential's forces there."""

    def __init__(self, start: CrystalBatch) -> None:
        crystals, centres = len(start), len(start.owners)
        self._start, self._inverse_lattices = start, np.linalg.inv(start.lattices)
        self.trial = start.scaled(np.ones(crystals))
        self._firsts = 3 * start.first_centres + 9 * np.arange(crystals + 1)
        self._moves = (3 * np.arange(centres) + 9 * start.owners)[:, None] + np.arange(3)
        self._strains = (self._firsts[1:] - 9)[:, None] + np.arange(9)
        # The trial's coordinates, the best coordinates and gradient, and the first guess of the
        # inverse Hessian.
        self._vectors = np.zeros((4, self._firsts[-1]))
        # Each past step, and the change of gradient over it.
        self._history = np.zeros((2, _HISTORY, self._firsts[-1]))
        self._lengths = np.zeros(crystals, dtype=np.int64)
        self._reaches, self._best_energies = np.ones(crystals), np.full(crystals, np.inf)

    def step(self, rows: Integers, response: Response) -> tuple[Mask, Floats]:
        """Learns from the response to the trial, and plans the next.

        For each of the `rows`, it gives whether that trial is the best so far, and the fall in
        eV/atom that is expected from the best point down to the minimum.
        """
        start, bonds = self._start, response.bonds
        deformations = _IDENTITY + self._vectors[0, self._strains].reshape(-1, 3, 3)
        by_strain = np.linalg.solve(deformations[rows], response.virials[rows])
        shares = start.orbit_sizes / start.atom_counts[start.owners]
        gradients, compliances = np.zeros((2, self._firsts[-1]))
        forces = np.einsum("cx,cxy->cy", response.forces, deformations[start.owners])
        gradients[self._moves] = -shares[:, None] * forces
        gradients[self._strains[rows]] = (by_strain + by_strain.swapaxes(1, 2)).reshape(-1, 9) / 2

        # Each bond is taken for a spring in eV/Å², the stiffer the shorter, as in Badger's rule.
        squares = np.einsum("bx,bx->b", bonds.vector, bonds.vector)
        closeness = 2.2**2 / squares
        springs = np.minimum(3.0 * closeness * closeness * np.sqrt(closeness), 45.0)
        on_atoms = 0.5 + np.bincount(bonds.centre, springs, len(shares)) / 3
        on_shear = 2.0 + np.bincount(bonds.centre, springs * squares, len(shares)) / 15
        compliances[self._moves] = 1 / (shares * on_atoms)[:, None]
        compliances[self._strains] = 1 / np.bincount(start.owners, shares * on_shear)[:, None]

        is_best, falls = np.empty(len(rows), dtype=bool), np.empty(len(rows))
        _step(
            *(rows, self._firsts, response.energies, gradients, compliances, self._vectors),
            *(self._history, self._lengths, self._reaches, self._best_energies, is_best, falls),
        )
        return is_best, falls

    def move(self) -> None:
        """Sets `trial` to what was planned."""
        start, trial, coordinates = self._start, self.trial, self._vectors[0]
        strains = coordinates[self._strains].reshape(-1, 3, 3)
        np.matmul(start.lattices, _IDENTITY + strains, out=trial.lattices)
        moves = np.einsum(
            "ax,axy->ay", coordinates[self._moves][start.atom_centres], start.rotations
        )
        inverses = self._inverse_lattices[start.owners[start.atom_centres]]
        np.add(start.frac_coords, np.einsum("ax,axy->ay", moves, inverses), out=trial.frac_coords)


@kernel
def _step(
    rows: Integers,
    firsts: Integers,
    energies: Floats,
    gradients: Floats,
    compliances: Floats,
    vectors: Floats,
    history: Floats,
    lengths: Integers,
    reaches: Floats,
    best_energies: Floats,
    is_best: Mask,
    falls: Floats,
) -> None:
    trial, best, best_gradient, guess = vectors[0], vectors[1], vectors[2], vectors[3]
    steps, changes = history[0], history[1]
    shares, curvatures = np.empty(_HISTORY), np.empty(_HISTORY)
    for place in range(len(rows)):
        row = rows[place]
        first, last = firsts[row], firsts[row + 1]
        strain, is_fresh = last - 9, best_energies[row] == np.inf

        curvature = size = 0.0
        for i in range(first, last):
            curvature += (trial[i] - best[i]) * (gradients[i] - best_gradient[i])
            limit = _LONGEST_MOVE if i < strain else _LARGEST_STRAIN
            size = max(size, abs(trial[i] - best[i]) / limit)
        if curvature > 1e-12:
            slot = lengths[row] % _HISTORY
            lengths[row] += 1
            for i in range(first, last):
                steps[slot, i] = trial[i] - best[i]
                changes[slot, i] = gradients[i] - best_gradient[i]
        is_best[place] = energies[row] <= best_energies[row] + _ENERGY_NOISE
        if is_best[place]:
            best_energies[row], reaches[row] = energies[row], min(2 * reaches[row], 1.0)
            # Where the slope gets steeper, what was learnt of the curvature misleads.
            lengths[row] *= curvature > 1e-12
            for i in range(first, last):
                best[i], best_gradient[i] = trial[i], gradients[i]
                guess[i] = compliances[i] * (1.0 if is_fresh or lengths[row] else 3.0)
        else:
            reaches[row] = size / 2

        # The two-loop recursion, with the direction in `trial`.
        remembered = min(lengths[row], _HISTORY)
        for i in range(first, last):
            trial[i] = -best_gradient[i]
        scale = 1.0
        for age in range(remembered):
            slot = (lengths[row] - 1 - age) % _HISTORY
            along = curvatures[age] = 0.0
            for i in range(first, last):
                along += steps[slot, i] * trial[i]
                curvatures[age] += steps[slot, i] * changes[slot, i]
            shares[age] = along / curvatures[age]
            guessed = 0.0
            for i in range(first, last):
                trial[i] -= shares[age] * changes[slot, i]
                guessed += guess[i] * changes[slot, i] ** 2
            if age == 0:
                trace = changes[slot, strain] + changes[slot, strain + 4] + changes[slot, last - 1]
                guessed -= (1 - 1 / _VOLUME_STIFFENING) * guess[strain] * trace * trace / 3
                scale = curvatures[0] / guessed
        dilation = (trial[strain] + trial[strain + 4] + trial[strain + 8]) / 3
        for i in range(strain, last, 4):
            trial[i] -= (1 - 1 / _VOLUME_STIFFENING) * dilation
        for i in range(first, last):
            trial[i] *= scale * guess[i]
        for age in range(remembered - 1, -1, -1):
            slot, along = (lengths[row] - 1 - age) % _HISTORY, 0.0
            for i in range(first, last):
                along += changes[slot, i] * trial[i]
            for i in range(first, last):
                trial[i] += (shares[age] - along / curvatures[age]) * steps[slot, i]

        falls[place], size = 0.0, 1e-12
        for i in range(first, last):
            falls[place] -= 0.5 * trial[i] * best_gradient[i]
            size = max(size, abs(trial[i]) / (_LONGEST_MOVE if i < strain else _LARGEST_STRAIN))
        for i in range(first, last):
            trial[i] = best[i] + min(1.0, reaches[row] / size) * trial[i]
