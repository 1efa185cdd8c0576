"""From a formula to its likeliest crystal structures.

The best-ranked structure types are built and relaxed together. Those that fall far behind are
given up, so most of the time goes to the few that may win.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.material import Material
from hullcast.core.space_group import space_group_of_crystal
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP
from hullcast.models.assignments import Assignment
from hullcast.models.corrections import mp2020_correction
from hullcast.models.estimates import Estimates, rounded
from hullcast.models.potential_energies import RelaxingModel
from hullcast.models.potentials import Potential
from hullcast.models.registry import NEQUIX_MODEL
from hullcast.models.relaxation import relaxation_steps
from hullcast.models.rough_cells import RoughCell, relax_cells
from hullcast.models.type_ranker import TypeRanker

# After so many steps, a cell that lies so many eV/atom above the lowest is given up.
_RACE = {2: 0.7, 5: 0.3, 10: 0.16, 18: 0.1, 30: 0.06, 50: 0.04}
# In eV/atom. Within this of the lowest, the final energies may change the order.
_CLOSE_CALL = 0.04
# Two cells this alike in eV/atom, and in the logarithm of the volume, are one crystal.
_SAME_ENERGY, _SAME_VOLUME = 3e-4, 3e-3
# In eV/atom. When an unlikely type comes out just below a likely one, the small models are more
# often wrong than the ranker is. So an unlikely type's energy is raised a little.
_DOUBT_PER_LOG_ODDS, _LARGEST_DOUBT = 0.002, 0.012
# A cell costs as much as its sites, and this many more.
_CELL_OVERHEAD = 2


class Effort(NamedTuple):
    """Counted in work and not in seconds, so that every machine finds the same structures."""

    sites: int  # symmetry-distinct, in all the cells that are built
    least_log_odds: float  # against the likeliest assignment
    fewest_cells: int  # however many sites they have


THOROUGH = Effort(sites=450, least_log_odds=-12.0, fewest_cells=8)
QUICK = Effort(sites=90, least_log_odds=-8.0, fewest_cells=3)


class Found(NamedTuple):
    """The lowest cells, a row each. They are not yet sorted, and two may be one crystal."""

    tried: int
    type_names: list[str]
    estimates: Estimates | None


def search_structures(
    types: TypeRanker,
    model: RelaxingModel,
    composition: Composition,
    *,
    wanted: int,
    effort: Effort,
    space_group: int | None = None,
) -> Found:
    """Enough cells that the `wanted` lowest distinct ones are likely among them."""
    library = types.library
    chosen = list(_affordable(types.rank(composition, space_group), effort))
    origins = {
        RoughCell(library.build(a.kind, a.site_numbers), is_built=True): (a.kind, log_odds)
        for a, log_odds in chosen
    }
    kept = 2 * wanted - 1
    cells = _race(model.potential, [cell for cell in origins if cell.is_bulk], kept)
    relax_cells(model.potential, cells)

    materials: list[Material] = []
    shortlist: list[RoughCell] = []
    ranked = _distinct_by_energy([cell for cell in cells if cell.fault() is None])
    for cell in ranked:
        is_close = _energy(cell) - _energy(ranked[0]) < _CLOSE_CALL
        if len(shortlist) >= kept + 2 * is_close:
            break
        found_group = space_group_of_crystal(cell.crystal) or 1
        if space_group in (None, found_group):
            symmetry = SYMMETRY_OF_SPACE_GROUP[found_group]
            materials.append(Material(composition, symmetry, cell.crystal))
            shortlist.append(cell)
    if not shortlist:
        return Found(len(chosen), [], None)
    kinds, log_odds = np.array([origins[cell] for cell in shortlist]).T
    estimates = model.estimate_relaxed(materials, shortlist)
    if estimates.card.name != NEQUIX_MODEL:
        doubts = np.minimum(-_DOUBT_PER_LOG_ODDS * log_odds, _LARGEST_DOUBT)
        estimates = replace(estimates, energies=rounded(estimates.energies + doubts))
    return Found(len(chosen), library.names[kinds.astype(int)].tolist(), estimates)


def _affordable(
    ranked: Sequence[tuple[Assignment, float]], effort: Effort
) -> Iterator[tuple[Assignment, float]]:
    spent = 0
    for count, (assignment, log_odds) in enumerate(ranked):
        spent += len(assignment.site_numbers) + _CELL_OVERHEAD
        is_past = spent > effort.sites or log_odds < effort.least_log_odds
        if is_past and count >= effort.fewest_cells:
            return
        yield assignment, log_odds


def _race(potential: Potential, cells: list[RoughCell], kept: int) -> list[RoughCell]:
    """The cells that stay in contention, and at least `kept` of them."""
    for step in relaxation_steps(potential, [cell.relaxation for cell in cells], max(_RACE)):
        if step == 0 or step in _RACE:
            ranked = _distinct_by_energy([c for c in cells if not c.relaxation.has_collapsed])
            # The second lowest sets the bar too, in case the lowest is the potential's fantasy.
            bar = np.mean([_energy(cell) for cell in ranked[:2]] or 0) + _RACE.get(step, np.inf)
            ahead = {*ranked[:kept], *(cell for cell in ranked if _energy(cell) < bar)}
            for cell in cells:
                cell.relaxation.is_given_up = cell not in ahead
            cells = [cell for cell in cells if cell in ahead]
    return cells


def _distinct_by_energy(cells: Sequence[RoughCell]) -> list[RoughCell]:
    """Lowest first. Of copies, the earliest stays, since its type is the likeliest."""
    kept: dict[RoughCell, tuple[float, float]] = {}
    for cell in cells:
        energy, volume = _energy(cell), np.log(cell.crystal.volume / len(cell.crystal.numbers))
        if not any(
            abs(energy - other_energy) < _SAME_ENERGY and abs(volume - other_volume) < _SAME_VOLUME
            for other_energy, other_volume in kept.values()
        ):
            kept[cell] = energy, volume
    return sorted(kept, key=kept.__getitem__)


def _energy(cell: RoughCell) -> float:
    end = cell.relaxation.end
    return end.energy + mp2020_correction(end.frame)
