"""Relaxes many crystals together, each within its own symmetry."""

from collections.abc import Iterator, Sequence

from hullcast.core.interruption import checkpoint
from hullcast.core.limits import RELAXATION_STEPS
from hullcast.core.material import Crystal
from hullcast.core.orbits import Orbits
from hullcast.features.frames import NeighbourList
from hullcast.features.radii import COLLAPSED_PACKING, sphere_volume
from hullcast.models.descent import Descent, Point
from hullcast.models.potentials import Potential

_SKIN = 0.7  # Å


class Relaxation:
    """One crystal's relaxation, which `relax` carries out."""

    def __init__(self, crystal: Crystal, orbits: Orbits) -> None:
        self.orbits = orbits
        self.descent = Descent(crystal)
        self.steps = 0
        self.converged = False
        self.has_collapsed = False
        self.is_given_up = False
        # In eV/atom. Each potential's share is measured on that potential.
        self.energy_change = 0.0
        # In eV/atom, the fall that the start's forces and stress led the first step to expect.
        self.expected_fall = 0.0
        self._smallest_volume = sphere_volume(crystal) / COLLAPSED_PACKING

    @property
    def end(self) -> Point:
        return self.descent.best

    def check_collapse(self) -> None:
        self.has_collapsed = self.descent.trial.volume < self._smallest_volume


def relax(
    potential: Potential,
    relaxations: Sequence[Relaxation],
    *,
    most_steps: int = RELAXATION_STEPS,
    negligible_fall: float = 0.0,
) -> None:
    """Step all crystals at once, so that the network runs on many, until each has ended.

    A relaxation that has run before goes on from where it ended. It also counts as converged
    once the rest of the way is expected to gain less than `negligible_fall`, in eV/atom.
    """
    for _ in relaxation_steps(potential, relaxations, most_steps, negligible_fall):
        pass


def relaxation_steps(
    potential: Potential,
    relaxations: Sequence[Relaxation],
    most_steps: int,
    negligible_fall: float = 0.0,
) -> Iterator[int]:
    """As `relax`, with a pause after each step, in which any may be given up."""
    active = [(r, NeighbourList(r.orbits, potential.cutoff, _SKIN)) for r in relaxations]
    for relaxation in relaxations:
        relaxation.descent.restart()
    for step in range(most_steps + 1):
        if not active:
            return
        checkpoint()
        frames = [neighbours.frame(r.descent.trial) for r, neighbours in active]
        unfinished = []
        for pair, frame, response in zip(active, frames, potential.respond(frames), strict=True):
            relaxation = pair[0]
            relaxation.energy_change += relaxation.descent.observe(frame, response)
            relaxation.steps += step > 0
            relaxation.converged = relaxation.end.is_converged
            if not relaxation.converged:
                fall = relaxation.descent.propose()
                relaxation.converged = fall < negligible_fall
                relaxation.expected_fall = relaxation.expected_fall or fall
            if not relaxation.converged:
                relaxation.check_collapse()
                if not relaxation.has_collapsed:
                    unfinished.append(pair)
        yield step
        active = [pair for pair in unfinished if not pair[0].is_given_up]
