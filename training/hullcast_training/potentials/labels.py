"""The stream that `potential` learns from: cells are drawn, and then labelled by Nequix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.batch import CrystalBatch
from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import bonds_of
from hullcast.core.space_group import symmetrized
from hullcast.features.frames import bond_offsets
from hullcast.features.radii import packing
from hullcast.models.potentials import PotentialModel
from hullcast.relaxation.relax import relax
from hullcast.relaxation.starting_cells import uncrowded
from hullcast.thermo.mp2020 import mp2020_corrections
from hullcast_training.potentials.candidates import Substitutions, rattled
from hullcast_training.potentials.network import CUTOFF

# In one handful: cells that are relaxed first, rough ones, and `train`'s own.
_RELAXED, _ROUGH, _COMPUTED = 72, 80, 14
_WILD_SHARE = 0.1
# Beyond these the teacher itself has seen nothing.
_PACKINGS, _CLOSEST_CONTACT, _MOST_BONDS = (0.02, 2.6), 0.5, 80
_LARGEST_FORCE = 50.0  # eV/Å
_ENERGY_RANGE = (-5.0, 8.0)  # eV/atom
# Nequix takes these for free atoms once no neighbour is within so many Å, and puts those too low.
# With each is PBE's atomic volume in Å³, and its cohesive energy in eV.
_ALKALI = {
    ATOMIC_NUMBERS[s]: v
    for s, v in (("K", (73.5, 0.87)), ("Rb", (90.5, 0.77)), ("Cs", (116.0, 0.71)))
}
_FREE_ATOM = 4.95


class Draw(NamedTuple):
    """Energies are in eV/atom."""

    crystal: Crystal
    dft_energy: float = np.nan  # a formation energy
    # These replace the teacher's.
    energy: float = np.nan
    virial: float = np.nan


class Labelled(NamedTuple):
    """A batch with the teacher's `Response`. Energies are in eV/atom."""

    cells: CrystalBatch
    energies: Floats
    forces: Floats
    virials: Floats
    dft_energies: Floats  # without the corrections; NaN where DFT has none
    weights: Floats


def labelled_batches(
    substitutions: Substitutions,
    teacher: PotentialModel,
    scout: PotentialModel,
    centres: int,
    rng: np.random.Generator,
) -> Iterator[Labelled]:
    """Without end, each of about so many `centres`. The `scout` finds the minima to label."""
    draws: list[Draw] = []
    filled = 0
    while True:
        for draw, size in _handful(substitutions, scout, rng):
            draws.append(draw)
            if (filled := filled + size) >= centres:
                yield _labelled(draws, teacher)
                draws, filled = [], 0


def _handful(
    substitutions: Substitutions, scout: PotentialModel, rng: np.random.Generator
) -> list[tuple[Draw, int]]:
    """Shuffled, with their numbers of centres. Half lie at or beside minima."""
    starts = CrystalBatch.of(
        uncrowded(_rough(substitutions.draw(rng), rng)) for _ in range(_RELAXED)
    )
    steps = int(rng.choice([5, 7, 10, 18]))
    ends = relax(starts, scout, most_steps=steps, negligible_fall=0.0015).batch
    cells: list[Crystal] = []
    for end in (ends[row] for row in range(len(ends))):
        sizes = [rng.random() ** 4] + [rng.uniform(0.2, 1.5)] * (rng.random() < 0.2)
        cells += (rattled(end, 0.08 * size, 0.025 * size, rng) for size in sizes)
        relatives = 1 + (end.orbits is not None and len(end.orbits.centres) <= 6)
        cells += filter(None, (substitutions.relative(end, rng) for _ in range(relatives)))
    cells += (_rough(substitutions.draw(rng), rng) for _ in range(_ROUGH))
    draws = [Draw(cell) for cell in cells if _PACKINGS[0] < packing(cell) < _PACKINGS[1]]
    draws += (Draw(*substitutions.computed(rng)) for _ in range(_COMPUTED))
    if substitutions.allows((alkali := _stretched_alkali(rng)).crystal.composition):
        draws.append(alkali)

    batch = CrystalBatch.of(draw.crystal for draw in draws)
    bonds = bonds_of(batch, CUTOFF.halves(batch.numbers))
    nearest = np.full(len(batch.owners), np.inf)
    np.minimum.at(nearest, bonds.centre, bonds.lengths)
    is_free = np.isin(batch.numbers[batch.centre_atoms], list(_ALKALI)) & (nearest > _FREE_ATOM)
    has_own_label = ~np.isnan([draw.energy for draw in draws])
    is_sound = (np.bincount(batch.owners, is_free) > 0) == has_own_label
    is_sound &= np.bincount(batch.owners, nearest < _CLOSEST_CONTACT) == 0
    is_sound &= bond_offsets(batch, bonds)[1] <= _MOST_BONDS
    counts = np.diff(batch.first_centres).tolist()
    return [(draws[row], counts[row]) for row in rng.permutation(np.flatnonzero(is_sound))]


def _labelled(draws: list[Draw], teacher: PotentialModel) -> Labelled:
    cells = CrystalBatch.of(draw.crystal for draw in draws)
    dft_energies, own_energies, own_virials = np.array([draw[1:] for draw in draws]).T
    energies, _, _, forces, virials, _ = teacher.respond(cells)
    has_own = ~np.isnan(own_energies)
    energies[has_own], virials[has_own] = (
        own_energies[has_own],
        own_virials[has_own, None, None] * np.eye(3),
    )
    pulls = np.linalg.norm(forces, axis=1)
    is_sound = (energies > _ENERGY_RANGE[0]) & (energies < _ENERGY_RANGE[1])
    is_sound &= np.maximum.reduceat(pulls, cells.first_centres[:-1]) < _LARGEST_FORCE
    # Relaxations end near minima, so errors far from one count for less.
    tension = cells.mean_of_atoms(pulls[cells.atom_centres]) + 0.3 * np.linalg.norm(
        virials, axis=(1, 2)
    )
    weights = is_sound * np.maximum(np.diff(cells.first_centres) / 4, 1) ** 0.5 / (1 + tension)
    energies, forces, virials, weights = map(np.nan_to_num, (energies, forces, virials, weights))
    return Labelled(
        cells, energies, forces, virials, dft_energies - mp2020_corrections(cells), weights
    )


def _rough(crystal: Crystal, rng: np.random.Generator) -> Crystal:
    is_wild = rng.random() < _WILD_SHARE
    size = rng.uniform(1, 4) if is_wild else rng.random() ** 2
    scale = np.exp(rng.uniform(-0.17, 0.25) if is_wild else rng.normal(0, 0.012))
    return rattled(crystal.scaled(scale), 0.12 * size, 0.035 * size, rng)


def _stretched_alkali(rng: np.random.Generator) -> Draw:
    """Labelled by Rose's universal binding curve."""
    is_bcc = rng.random() < 0.6
    sites = np.array(
        [[0, 0, 0], [1, 1, 1]] if is_bcc else [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    )
    numbers = rng.choice(list(_ALKALI), len(sites), p=[0.2, 0.3, 0.5])
    numbers[: len(sites) if rng.random() < 0.5 else -1] = numbers[0]
    volume, cohesion = np.mean([_ALKALI[z] for z in numbers], axis=0)
    stretch = rng.uniform(0.93, 1.3)
    cell = Crystal(np.eye(3) * stretch * (volume * len(sites)) ** (1 / 3), numbers, sites / 2)
    strain = 4.1 * (stretch - 1)
    energy = 0.01 + cohesion * (1 - (1 + strain) * np.exp(-strain))
    virial = cohesion * strain * np.exp(-strain) * 4.1 * stretch / 3
    # Nequix puts these metals about 0.03 eV/atom above DFT.
    return Draw(symmetrized(cell), energy, energy + 0.03, virial)
