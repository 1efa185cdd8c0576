"""Takes relaxed crystals off saddle points, along the phonons whose frequencies are imaginary.

A relaxation keeps a cell's symmetry, and so can end where a distortion would lower the energy. Only
modes at the zone's centre and boundary are tried, so finding none doesn't prove a crystal stable.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product, tee
from typing import Any

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.material import Crystal
from hullcast.core.quiet import quietly
from hullcast.core.space_group import (
    TIGHT_SYMPREC,
    primitive_cell,
    primitive_operations,
    reduced_cell,
    symmetrized,
)
from hullcast.models.estimates import RelaxedCell
from hullcast.models.potentials import PotentialModel
from hullcast.relaxation.relax import Status, relax
from hullcast.relaxation.starting_cells import is_jammed

# In eV/atom. The potential's own error makes smaller gains, in crystals that DFT finds stable.
LEAST_GAIN = 0.005
_MOST_ROUNDS = 4
# The lowest distortion may be a dead end, so the next goes on too if it is this close, in eV/atom.
_NEAR_TIE = 0.002
# The work allowed for one cell's force constants, in atoms that the potential has to look at.
FULL_WORK, LIGHT_WORK, _LONG_AXIS_WORK = 40_000, 200, 400
# Shorter axes are doubled, and longer ones where that is little work. Tripling one would miss the
# zone boundary.
_SHORT_AXIS = 7.0  # Å
_PROBE, _PUSH = 0.01, 0.25  # Å, for the force constants and along a mode
_SOFT_FREQUENCY, _SAME_FREQUENCY = -0.1, 1e-3  # THz
_MOST_MODES = 3
# Force tolerances in eV/Å. They are tight, since force constants need a cell at rest, and an
# octahedral tilt can gain much energy under very small forces.
_REST_TOLERANCE, _DISTORTED_TOLERANCE = 0.003, 0.01
_MOST_STEPS = 80
# In Å. A distorted cell has converged only to about this.
_DISTORTED_SYMPREC = 0.04


def follow_soft_modes(
    ends: Sequence[RelaxedCell], potential: PotentialModel, work: int = FULL_WORK
) -> list[RelaxedCell]:
    """Distorts each cell along its soft modes and relaxes it, while that gains over 0.005 eV/atom.

    Less `work` leaves out modes of cells with little symmetry, which cost most and gain least.
    """
    ends = [end._replace(soft_mode_gain=0.0) for end in ends]
    cells = [(row, _smallest(end.crystal)) for row, end in enumerate(ends) if end.converged]
    cells = [(row, cell) for row, cell in cells if _repeats(cell, work)]
    for turn in range(_MOST_ROUNDS + 1):
        if not cells:
            break
        rows, batch = np.array([row for row, _ in cells]), CrystalBatch.of(c for _, c in cells)
        rested = relax(batch, potential, most_steps=_MOST_STEPS, tolerance=_REST_TOLERANCE)
        for place, row in enumerate(rows if turn else ()):
            before = ends[row]
            after = rested.cell(place, before.given)
            if (gain := before.energy - after.energy) > 0:
                ends[row] = after._replace(
                    energy_change=before.energy_change - gain + after.dft_shift - before.dft_shift,
                    steps=before.steps + after.steps,
                    converged=True,
                    soft_mode_gain=(before.soft_mode_gain or 0.0) + gain,
                )
        repeats = [_repeats(cell, work) for _, cell in cells]
        places = np.flatnonzero([bool(own) and turn < _MOST_ROUNDS for own in repeats])
        tried = [(rested.batch[place], repeats[place]) for place in places]
        cells = list(_lower_cells(tried, rows[places], rested.energies[places], potential))
    return ends


def _smallest(crystal: Crystal, symprec: float = TIGHT_SYMPREC) -> Crystal:
    return symmetrized(reduced_cell(primitive_cell(crystal, symprec)))


def _lower_cells(
    cells: Sequence[tuple[Crystal, list[int]]],
    rows: Integers,
    energies: Floats,
    potential: PotentialModel,
) -> Iterator[tuple[int, Crystal]]:
    """For each of the `rows`, the lowest distortions of its cells that are worth taking."""
    places = []

    def distorted() -> Iterator[Crystal]:
        for place, phonon in enumerate(_phonons(cells, potential)):
            for cell in _distortions(*cells[place], phonon):
                places.append(place)
                yield cell

    ends, is_sound = [], []
    for batch in CrystalBatch.parts_of(distorted()):
        part = relax(batch, potential, most_steps=_MOST_STEPS, tolerance=_DISTORTED_TOLERANCE)
        ends += [(part.batch[at], energy) for at, energy in enumerate(part.energies.tolist())]
        is_sound += list((part.statuses != Status.COLLAPSED) & ~is_jammed(part.batch))
    if not ends:
        return
    end_energies = np.array([energy for _, energy in ends])
    is_lower = (energies[places] - end_energies > LEAST_GAIN) & is_sound
    for row in np.unique(rows[places][is_lower]).tolist():
        own = np.flatnonzero(is_lower & (rows[places] == row))
        levels, firsts = np.unique(end_energies[own].round(4), return_index=True)
        for end in own[firsts[levels < levels[0] + _NEAR_TIE][:2]]:
            yield row, _smallest(ends[end][0], _DISTORTED_SYMPREC)


def _phonons(
    cells: Sequence[tuple[Crystal, list[int]]], potential: PotentialModel
) -> Iterator[Any]:
    """Each cell's `Phonopy`, with force constants from so many repeats of its axes."""
    # The potential runs on several cells' displacements at once, so it reads ahead.
    phonons, ahead = tee(_displaced_phonon(*cell) for cell in cells)
    forces = _forces_on_atoms(chain.from_iterable(map(_displaced_cells, ahead)), potential)
    for phonon in phonons:
        phonon.forces = list(islice(forces, len(phonon.displacements)))
        phonon.produce_force_constants(calculate_full_force_constants=False)
        yield phonon


def _displaced_phonon(cell: Crystal, repeats: list[int]) -> Any:
    """A `Phonopy` that has its displacements, and no forces yet."""
    from ase.data import atomic_masses
    from phonopy import Phonopy  # slow to import
    from phonopy.structure.atoms import PhonopyAtoms

    atoms = PhonopyAtoms(
        numbers=cell.numbers,
        masses=atomic_masses[cell.numbers],  # phonopy has none for Pu and its like
        cell=cell.lattice,
        scaled_positions=cell.frac_coords,
    )
    with quietly():
        phonon = Phonopy(atoms, np.diag(repeats), primitive_matrix="P")
        phonon.generate_displacements(distance=_PROBE, is_plusminus=False, is_diagonal=False)
    return phonon


def _displaced_cells(phonon: Any) -> Iterator[Crystal]:
    lattice, numbers = phonon.supercell.cell, np.array(phonon.supercell.numbers, dtype=np.int64)
    for atom, *move in phonon.displacements:
        coords = phonon.supercell.scaled_positions.copy()
        coords[int(atom)] += move @ np.linalg.inv(lattice)
        yield symmetrized(Crystal(lattice, numbers, coords), _PROBE / 10)


def _forces_on_atoms(crystals: Iterable[Crystal], potential: PotentialModel) -> Iterator[Floats]:
    """For each crystal, (atoms, 3) in eV/Å."""
    for batch in CrystalBatch.parts_of(crystals):
        forces = potential.respond(batch).forces[batch.atom_centres]
        yield from np.split(
            np.einsum("ax,axy->ay", forces, batch.rotations), batch.first_atoms[1:-1]
        )


def _distortions(cell: Crystal, repeats: Sequence[int], phonon: Any) -> Iterator[Crystal]:
    """The cell pushed along each of its softest modes, and along sums of degenerate ones."""
    points = np.array(list(product(*map(range, repeats)))) / 2
    phonon.run_qpoints(points, with_dynamical_matrices=True)
    weights = np.repeat(phonon.primitive.masses, 3) ** -0.5
    soft: dict[float, tuple[Floats, Floats]] = {}
    for point, matrix in zip(points, phonon.qpoints.dynamical_matrices, strict=True):
        # Phonopy's phases go with the atoms' positions. Without them, the matrix is real here.
        phases = np.exp(2j * np.pi * phonon.primitive.scaled_positions @ point).repeat(3)
        real = (phases[:, None] * matrix * phases.conj()).real
        if not point.any():
            shifts = np.tile(np.eye(3), (len(cell.numbers), 1)) / weights[:, None]
            rest = np.eye(len(real)) - shifts @ np.linalg.pinv(shifts)
            real = rest @ real @ rest  # moving the whole crystal is no distortion
        squares, modes = np.linalg.eigh(real)
        frequencies = np.sign(squares) * np.sqrt(np.abs(squares)) * phonon.unit_conversion_factor
        for frequency in frequencies[frequencies < _SOFT_FREQUENCY]:
            # Symmetry makes several points alike, and one of them will do.
            if all(abs(frequency - seen) > _SAME_FREQUENCY for seen in soft):
                is_degenerate = np.abs(frequencies - frequency) <= _SAME_FREQUENCY
                soft[frequency] = point, modes[:, is_degenerate]
    for frequency in sorted(soft)[:_MOST_MODES]:
        point, modes = soft[frequency]
        # Degenerate modes come mixed at random. This parts them along the axes, for more symmetry.
        _, turn = np.linalg.eigh(modes.T * np.tile([1.0, 2.0, 4.0], len(cell.numbers)) @ modes)
        for mode in (modes @ turn).cumsum(axis=1).T[:3]:
            moves = (mode * weights).reshape(-1, 3)
            yield _pushed(cell, phonon.primitive.scaled_positions, point, moves)


def _pushed(cell: Crystal, coords: Floats, point: Floats, moves: Floats) -> Crystal:
    """The cell displaced along a mode, in the smallest supercell that holds that mode."""
    coords_moves = _PUSH * moves / np.linalg.norm(moves, axis=1).max() @ np.linalg.inv(cell.lattice)
    if not point.any():
        return Crystal(cell.lattice, cell.numbers, coords + coords_moves)
    # The mode changes sign along one axis, and the new axes each take it an even number of times.
    axis = np.eye(3)[point.argmax()]
    axes = np.eye(3) + np.outer(2 * point, axis)
    both = np.vstack([coords + coords_moves, coords + axis - coords_moves]) @ np.linalg.inv(axes)
    return reduced_cell(Crystal(axes @ cell.lattice, np.tile(cell.numbers, 2), both))


def _repeats(cell: Crystal, work: int) -> list[int]:
    """Each axis's repeats in the largest supercell that `work` allows. Empty if there is none."""
    assert cell.orbits
    operations = len(primitive_operations(cell.orbits.space_group).matrices)
    lengths = np.linalg.norm(cell.lattice, axis=1).round(3)
    for longest in (*sorted(lengths, reverse=True), 0.0):
        repeats = 1 + (lengths <= longest)
        # Each atom moves three ways in the supercell, and symmetry spares most of that.
        needed = 3 * len(cell.numbers) ** 2 * repeats.prod() / operations
        if needed <= (work if longest < _SHORT_AXIS else min(work, _LONG_AXIS_WORK)):
            return list(repeats.tolist())
    return []
