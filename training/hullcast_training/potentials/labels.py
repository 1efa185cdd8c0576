"""Has the teacher, Nequix, label cells for `potential` to learn from."""

import numpy as np

from hullcast.core.material import Crystal
from hullcast.core.orbits import Orbits, symmetrized
from hullcast.features.frames import Cutoff, frame_of
from hullcast.features.radii import packing
from hullcast.models.corrections import mp2020_correction
from hullcast.models.forces import Response
from hullcast.models.potentials import Potential
from hullcast.models.relaxation import Relaxation, relax
from hullcast.models.rough_cells import uncrowded
from hullcast_training.data import Rows
from hullcast_training.potentials.candidates import Substitutions, rattled
from hullcast_training.potentials.examples import Examples

Cell = tuple[Crystal, Orbits]

# About 26 neighbours. A cutoff at the nearest so many would have kinks just where symmetric cells
# sit, with neighbours tied.
STUDENT_CUTOFF = Cutoff(base=2.9, per_radius=0.7)

# Cells of up to this many atoms sometimes lose their symmetry, as users' cells may have.
_MOST_UNSYMMETRIC_ATOMS = 12
_UNSYMMETRIC_SHARE = 0.1
_WILD_SHARE = 0.08
# In a round with a student, the share of cells that it doesn't relax.
_UNRELAXED_SHARE = 0.15
_STUDENT_STEPS = 25
_MOST_DFT_ATOMS, _MOST_DFT_ORBITS = 160, 64
# Beyond these the teacher itself has seen nothing.
_MOST_PACKING = 2.5
_LARGEST_FORCE = 40.0  # eV/Å
_ENERGY_RANGE = (-5.0, 8.0)  # eV/atom


def label_shard(
    substitutions: Substitutions,
    teacher: Potential,
    student: Potential | None,
    cells: int,
    negligible_fall: float,
    rng: np.random.Generator,
) -> Examples:
    """Rough cells or, once there is a student, mostly the minima that it relaxes them to.

    Its own minima are where a potential's errors matter, and where they are lowest in energy.
    """
    drawn = [_rough(*substitutions.draw(rng), rng) for _ in range(cells)]
    if student:
        unrelaxed = int(_UNRELAXED_SHARE * cells)
        relaxations = [Relaxation(uncrowded(c), orbits) for c, orbits in drawn[unrelaxed:]]
        relax(student, relaxations, most_steps=_STUDENT_STEPS, negligible_fall=negligible_fall)
        drawn[unrelaxed:] = [_near(r.end.frame.crystal, r.orbits, rng) for r in relaxations]
    drawn = [(c, orbits) for c, orbits in drawn if packing(c) < _MOST_PACKING]
    labels = teacher.respond([frame_of(c, teacher.cutoff, orbits) for c, orbits in drawn])
    kept = [pair for pair in zip(drawn, labels, strict=True) if _is_sound(pair[0][0], pair[1])]
    frames = [frame_of(crystal, STUDENT_CUTOFF, orbits) for (crystal, orbits), _ in kept]
    return Examples.of(frames, [label for _, label in kept])


def dft_examples(rows: Rows) -> Examples:
    """DFT's relaxed cells: their energies less the corrections, and no force or stress."""
    frames, labels = [], []
    for material, energy in zip(rows, rows.formation_energy.tolist(), strict=True):
        if material.crystal and len(material.crystal.numbers) <= _MOST_DFT_ATOMS:
            crystal, orbits = symmetrized(material.crystal)
            if len(orbits.centres) <= _MOST_DFT_ORBITS:
                frames.append(frame_of(crystal, STUDENT_CUTOFF, orbits))
                total = (energy - mp2020_correction(frames[-1])) * len(crystal.numbers)
                labels.append(Response(total, np.zeros((len(orbits.centres), 3)), np.zeros((3, 3))))
    return Examples.of(frames, labels)


def _rough(crystal: Crystal, orbits: Orbits, rng: np.random.Generator) -> Cell:
    if len(crystal.numbers) <= _MOST_UNSYMMETRIC_ATOMS and rng.random() < _UNSYMMETRIC_SHARE:
        orbits = Orbits.without_symmetry(len(crystal.numbers))
    is_wild = rng.random() < _WILD_SHARE
    size = rng.uniform(1, 3) if is_wild else rng.random()
    scale = np.exp(rng.uniform(-0.15, 0.3) if is_wild else rng.normal(0, 0.02))
    crystal = Crystal(crystal.lattice * scale, crystal.numbers, crystal.frac_coords)
    return rattled(crystal, orbits, 0.12 * size, 0.04 * size, rng), orbits


def _near(crystal: Crystal, orbits: Orbits, rng: np.random.Generator) -> Cell:
    """Mostly very near a minimum, with enough spread to show its curvature."""
    size = rng.random() ** 3
    return rattled(crystal, orbits, 0.08 * size, 0.03 * size, rng), orbits


def _is_sound(crystal: Crystal, label: Response) -> bool:
    low, high = _ENERGY_RANGE
    return bool(
        low < label.energy / len(crystal.numbers) < high
        and np.abs(label.centre_forces).max() < _LARGEST_FORCE
    )
