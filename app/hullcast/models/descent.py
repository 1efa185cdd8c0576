"""One crystal's way down to an energy minimum: L-BFGS on its positions and its cell's strain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.core.material import Crystal
from hullcast.features.frames import Frame
from hullcast.models.forces import Response

Vector = NDArray[np.float64]

FORCE_TOLERANCE = 0.05  # eV/Å on any atom
VIRIAL_TOLERANCE = 0.03  # eV for each atom, in any component of stress times volume

_HISTORY = 12
_LONGEST_MOVE = 0.3  # Å in one step
_LARGEST_STRAIN = 0.08  # in one step
_ENERGY_NOISE = 2e-5  # eV/atom; the networks run in single precision
# A cell resists a change of volume about this many times more than a shear.
_VOLUME_STIFFENING = 3.0
_IDENTITY = np.eye(3)
_DILATION = np.outer(_IDENTITY, _IDENTITY) / 3


class Point(NamedTuple):
    """A frame that the potential has seen."""

    frame: Frame
    response: Response
    # Each atom's displacement in Å before the strain, then the 3×3 strain.
    coordinates: Vector
    # Of the energy per atom, so that a supercell takes the same steps as its primitive cell.
    gradient: Vector

    @property
    def energy(self) -> float:
        """In eV/atom."""
        return self.response.energy / len(self.frame.crystal.numbers)

    @property
    def is_converged(self) -> bool:
        forces, virial = self.response.centre_forces, self.response.virial
        return bool(
            (forces * forces).sum(axis=1).max() < FORCE_TOLERANCE**2
            and np.abs(virial).max() < VIRIAL_TOLERANCE * len(self.frame.crystal.numbers)
        )


class Descent:
    """Proposes a `trial` crystal, and is told what the potential makes of it.

    Forces have the crystal's symmetry, so every step keeps it.
    """

    best: Point

    def __init__(self, start: Crystal) -> None:
        self.trial = self._start = start
        self._inverse_lattice = np.linalg.inv(start.lattice)
        self._coordinates = np.zeros(3 * len(start.numbers) + 9)
        # Each step, the change of gradient over it, and the inverse of their product.
        self._history: list[tuple[Vector, Vector, float]] = []
        self._is_fresh = True
        self._reach = 1.0

    def observe(self, frame: Frame, response: Response) -> float:
        """Learn from the response to the trial. Gives the change of the best energy, in eV/atom.

        A trial that went uphill is not kept.
        """
        deformation = _IDENTITY + self._coordinates[-9:].reshape(3, 3)
        by_strain = np.linalg.solve(deformation, response.virial)
        by_move = -frame.orbits.spread(response.centre_forces) @ deformation
        gradient = np.concatenate([by_move, (by_strain + by_strain.T) / 2]).ravel() / len(by_move)
        point = Point(frame, response, self._coordinates, gradient)
        if self._is_fresh:
            self.best, self._is_fresh = point, False
            self._guess_stiffness(frame)
            return 0.0
        before = self.best.energy
        step, change = point.coordinates - self.best.coordinates, gradient - self.best.gradient
        curvature = float(step @ change)
        if curvature > 1e-12:
            self._history = [*self._history[1 - _HISTORY :], (step, change, 1 / curvature)]
        if point.energy <= self.best.energy + _ENERGY_NOISE:
            self.best, self._reach = point, min(2 * self._reach, 1.0)
            if curvature <= 1e-12:
                # The slope is getting steeper, so what was learnt of the curvature misleads.
                self._history = []
                self._guess_stiffness(frame)
                self._compliance *= 3
        else:
            self._reach = self._size(step) / 2
        return self.best.energy - before

    def propose(self) -> float:
        """Set the next trial. Gives the fall in eV/atom that is expected down to the minimum."""
        direction = -self.best.gradient
        shares = []
        for step, change, inverse in reversed(self._history):
            shares.append(inverse * (step @ direction))
            direction -= shares[-1] * change
        direction = self._guessed_step(direction)
        if self._history:
            _, change, inverse = self._history[-1]
            direction /= inverse * (change @ self._guessed_step(change))
        for (step, change, inverse), share in zip(self._history, reversed(shares), strict=True):
            direction += (share - inverse * (change @ direction)) * step
        shortening = min(1.0, self._reach / max(self._size(direction), 1e-12))
        self._move_to(self.best.coordinates + shortening * direction)
        return -0.5 * float(direction @ self.best.gradient)

    def restart(self) -> None:
        """Go on from any best point so far, with another potential of much the same curvature."""
        if not self._is_fresh:
            self._is_fresh, self._reach = True, 1.0
            self._move_to(self.best.coordinates)

    def _move_to(self, coordinates: Vector) -> None:
        start, self._coordinates = self._start, coordinates
        self.trial = Crystal(
            start.lattice @ (_IDENTITY + coordinates[-9:].reshape(3, 3)),
            start.numbers,
            start.frac_coords + coordinates[:-9].reshape(-1, 3) @ self._inverse_lattice,
        )

    def _guess_stiffness(self, frame: Frame) -> None:
        """Takes each bond for a spring, the stiffer the shorter, as in Badger's rule."""
        orbits, bonds = frame.orbits, frame.bonds
        squares = np.einsum("bx,bx->b", bonds.vector, bonds.vector)
        springs = np.minimum(3.0 * (2.2**2 / squares) ** 2.5, 45.0)  # eV/Å²
        count, atoms = len(orbits.centres), len(orbits.of_atom)
        on_atoms = 0.5 + np.bincount(bonds.centre, springs, count)[orbits.of_atom] / 3
        on_shear = 2.0 + np.bincount(bonds.centre, springs * squares, count)[orbits.of_atom] / 15
        self._compliance = np.append((atoms / on_atoms).repeat(3), [1 / on_shear.mean()] * 9)

    def _guessed_step(self, force: Vector) -> Vector:
        step = force * self._compliance
        step[-9:] -= (1 - 1 / _VOLUME_STIFFENING) * (_DILATION @ step[-9:])
        return step

    @staticmethod
    def _size(step: Vector) -> float:
        """As a share of the longest step that is allowed."""
        sizes = np.abs(step)
        return float(max(sizes[:-9].max() / _LONGEST_MOVE, sizes[-9:].max() / _LARGEST_STRAIN))
