"""Relaxes cells as users bring them, and says where that has gone wrong."""

from collections.abc import Sequence

import numpy as np

from hullcast.core.errors import Notice
from hullcast.core.limits import RELAXATION_STEPS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.orbits import Orbits, symmetrized
from hullcast.features.frames import Frame, frame_of
from hullcast.features.radii import COLLAPSED_PACKING, covalent_radii, packing
from hullcast.features.vacuum import has_vacuum, is_molecular
from hullcast.models.estimates import RelaxedCell
from hullcast.models.potentials import Potential
from hullcast.models.relaxation import Relaxation, relax

# A finisher starts near its minimum. It stops once it expects to gain less than this, in eV/atom.
_NEGLIGIBLE_FALL = 0.002
_FINISHING_STEPS = 60
# Real crystals lie between these packings, but for a few molecular ones.
_SPARSE_PACKING, _CROWDED_PACKING = 0.15, 2.0
# The closest contact of a sparse cell is brought in to this share of the covalent radii's sum.
_LOOSEST_CONTACT = 1.2
# Of the covalent radii's sum. No crystal has a contact this close, and no potential has learnt one.
_JAMMED_CONTACT = 0.615
# A second try starts from the cell scaled up to this closest contact, within these factors.
_ROOMY_CONTACT, _ROOMY_SCALES = 0.85, (1.15, 1.6)
# In volume. A cell that grew less has not fallen apart.
_SWELLING = 0.3
# In eV/atom. The potential's errors alone make it expect a fall of up to the first from a cell that
# DFT has relaxed, and seldom one of the second.
_RESTING_FALL, _ROUGH_FALL = 0.025, 0.08
# Half of DFT's cells expect a fall below this range, and most slightly rattled ones one above it.
_UNTIDY_FALLS = (0.002, 0.006)
# A cell that slides further than this has left the minimum that it was given in.
_LEAVING_SLIDES = (0.025, 0.05)


class RoughCell:
    """A crystal, with the relaxation that starts from it."""

    def __init__(self, crystal: Crystal, *, is_built: bool = False) -> None:
        # A cell that hullcast built can't be one that DFT left, however near rest it is.
        self._is_built = is_built
        self.given, self.orbits = symmetrized(crystal)
        # A slab or a molecule would only drift in its box, so it is left as it is.
        self.is_bulk = not has_vacuum(crystal)
        self.start = _at_usual_density(self.given, self.orbits) if self.is_bulk else self.given
        self.relaxation = Relaxation(self.start, self.orbits)
        self.has_collapsed = False

    @property
    def crystal(self) -> Crystal:
        return self.relaxation.end.frame.crystal

    @property
    def may_move(self) -> bool:
        return self.is_bulk and not self.has_collapsed

    @property
    def expected_fall(self) -> float:
        """In eV/atom, how far the forces on the given cell foretold that it would fall."""
        is_as_given = self.start is self.given and self.may_move and not self._is_built
        return self.relaxation.expected_fall if is_as_given else np.inf

    @property
    def rest(self) -> float:
        """From 0 for a cell that was given rough, to 1 for one that DFT may have relaxed."""
        return float(np.interp(self.expected_fall, (_RESTING_FALL, _ROUGH_FALL), (1, 0)))

    @property
    def slide(self) -> float:
        """In eV/atom, how much further a cell at rest fell than its forces foretold.

        The potential misses some shallow minima in which DFT stays.
        """
        return self.rest * max(-self.relaxation.energy_change - self.expected_fall, 0.0)

    @property
    def tidying(self) -> float:
        """From 0 to 1, how surely the cell was given a little off the minimum that it ended at."""
        was_off = np.interp(self.expected_fall, _UNTIDY_FALLS, (0, 1))
        return float(was_off * np.interp(self.slide, _LEAVING_SLIDES, (1, 0)))

    @property
    def is_jammed(self) -> bool:
        """Whether it ended with two atoms pressed into each other, in a minimum that isn't real."""
        return self.may_move and _closest_contact(self.relaxation.end.frame) < _JAMMED_CONTACT

    def start_again_with_room(self, potential: Potential) -> None:
        contact = _closest_contact(frame_of(self.start, potential.cutoff, self.orbits))
        self.start = _scaled(self.start, float(np.clip(_ROOMY_CONTACT / contact, *_ROOMY_SCALES)))
        self.relaxation = Relaxation(self.start, self.orbits)

    def summary(self) -> RelaxedCell:
        relaxation = self.relaxation
        return RelaxedCell(
            self.crystal,
            relaxation.converged and self.may_move,
            relaxation.steps,
            relaxation.energy_change,
            self.crystal.volume / self.given.volume - 1,
        )

    def fault(self) -> Notice | None:
        if self.has_collapsed:
            message = (
                "The cell collapsed, with atoms impossibly close, so the energy is for the cell as "
                "it started, and gives no verdict. Check the elements and the coordinates."
            )
            return Notice(code="collapsed", message=message)
        if self.is_bulk and self._has_fallen_apart():
            message = (
                "The cell fell apart into molecules or sheets as it relaxed, so this structure "
                "doesn't hold with these elements, and its energy gives no verdict."
            )
            return Notice(code="fell_apart", message=message)
        if self.is_bulk and not self.relaxation.converged:
            message = (
                f"The relaxation had not converged after {self.relaxation.steps} steps, so the "
                "energy may be too high, and gives no verdict. Relax the relaxed cell again."
            )
            return Notice(code="not_converged", message=message)
        return None

    def _has_fallen_apart(self) -> bool:
        end = self.crystal
        if end.volume < (1 + _SWELLING) * self.start.volume:
            return False
        return has_vacuum(end) or (is_molecular(end) and not is_molecular(self.start))


def relax_all(potential: Potential, crystals: Sequence[Crystal]) -> list[RoughCell]:
    cells = list(map(RoughCell, crystals))
    relax_cells(potential, cells)
    return cells


def relax_cells(potential: Potential, cells: Sequence[RoughCell]) -> None:
    """From where each has got to."""
    _advance(potential, cells, RELAXATION_STEPS)
    jammed = [cell for cell in cells if cell.is_jammed and not cell.relaxation.has_collapsed]
    for cell in jammed:
        cell.start_again_with_room(potential)
    _advance(potential, jammed, RELAXATION_STEPS)
    _settle(potential, cells)
    for cell in cells:
        if cell.start is not cell.given and packing(cell.given) < COLLAPSED_PACKING:
            # The scaling is part of the change that the user sees.
            frames = [frame_of(c, potential.cutoff, cell.orbits) for c in (cell.given, cell.start)]
            given, start = potential.respond(frames)
            cell.relaxation.energy_change += (start.energy - given.energy) / len(cell.given.numbers)


def finish_all(finisher: Potential, cells: Sequence[RoughCell]) -> None:
    """Take the last steps with a more accurate potential."""
    _advance(finisher, cells, _FINISHING_STEPS, _NEGLIGIBLE_FALL)
    _settle(finisher, cells)


def _advance(
    potential: Potential, cells: Sequence[RoughCell], most_steps: int, negligible_fall: float = 0.0
) -> None:
    moving = [cell.relaxation for cell in cells if cell.may_move]
    relax(potential, moving, most_steps=most_steps, negligible_fall=negligible_fall)


def _settle(potential: Potential, cells: Sequence[RoughCell]) -> None:
    """Put collapsed cells back at their starts, and score those and any that were not to move."""
    for cell in cells:
        if cell.relaxation.has_collapsed or cell.is_jammed:
            # A collapsed cell's energy is the potential's fantasy.
            cell.has_collapsed, cell.relaxation = True, Relaxation(cell.start, cell.orbits)
    relax(potential, [cell.relaxation for cell in cells if not cell.may_move], most_steps=0)


def uncrowded(crystal: Crystal) -> Crystal:
    """In a cell far denser than any crystal, a potential knows nothing."""
    crowding = packing(crystal) / _CROWDED_PACKING
    return _scaled(crystal, crowding ** (1 / 3)) if crowding > 1 else crystal


def _at_usual_density(crystal: Crystal, orbits: Orbits) -> Crystal:
    """In a cell so sparse that no atoms touch, a potential feels no force."""
    if packing(crystal) >= _SPARSE_PACKING:
        return uncrowded(crystal)
    sites, vectors = nearest_neighbours(crystal, 4, orbits.centres)
    radii = covalent_radii()[crystal.numbers]
    contacts = np.linalg.norm(vectors, axis=2) / (radii[orbits.centres, None] + radii[sites])
    scale = _LOOSEST_CONTACT / contacts.min()
    return _scaled(crystal, scale) if scale < 1 else crystal


def _closest_contact(frame: Frame) -> float:
    """As a share of the sum of the two covalent radii."""
    radii, bonds = covalent_radii()[frame.crystal.numbers], frame.bonds
    sums = radii[frame.orbits.centres][bonds.centre] + radii[bonds.site]
    return float((np.linalg.norm(bonds.vector, axis=1) / sums).min(initial=np.inf))


def _scaled(crystal: Crystal, scale: float) -> Crystal:
    return Crystal(crystal.lattice * scale, crystal.numbers, crystal.frac_coords)
