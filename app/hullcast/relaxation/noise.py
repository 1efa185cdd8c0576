"""Gives relaxed cells back the symmetry that noise has hidden, and names their space groups.

A relaxation ends near a minimum and not at it, so a rattled rock salt stays a little distorted.
"""

from collections.abc import Iterable, Iterator, Sequence

from hullcast.core.interruption import checkpoint
from hullcast.core.material import Crystal
from hullcast.core.space_group import more_symmetric, space_group_of
from hullcast.models.estimates import RelaxedCell
from hullcast.models.potentials import PotentialModel
from hullcast.relaxation.starting_cells import relax_cells

# Symmetry tolerances in Å, for a relaxed cell and for one as it was given. The last is a narrower
# one, for where those would erase a real distortion along with the noise.
_RELAXED_NOISE, _GIVEN_NOISE, _SLIGHT_NOISE = 0.3, 0.5, 0.15
# A larger cell's symmetry can take a second to find, so it gets one try.
_MOST_ATOMS = 150
# In eV/atom. A distortion that gains less than the first is noise. One that was given with exact
# symmetry was meant, so it goes only if it gains less than the second, a relaxation's precision.
_NOISE_GAIN, _UNDONE_GAIN = 0.003, 0.0005
# Noise leaves a small cell a mirror or an axis by chance, but seldom a space group past this one.
_LAST_MONOCLINIC = 15


def without_noise(ends: Sequence[RelaxedCell], potential: PotentialModel) -> list[RelaxedCell]:
    """Replaces each cell by the most symmetric one near it, where that lies about as low."""
    ends = list(ends)
    rows = [row for row, end in enumerate(ends) if end.converged and not end.space_groups]
    waiting = {row: _forms(ends[row], with_given=True) for row in rows}
    refused: set[int] = set()
    while waiting:
        forms = {row: next(own, None) for row, own in waiting.items()}
        tried = {row: form for row, form in forms.items() if form}
        for row in forms.keys() - tried.keys():
            del waiting[row]
            exact = _exact_group(crystal := ends[row].crystal)
            own = space_group_of(crystal) if row in refused else exact
            ends[row] = _named(ends[row], [own or 1, exact])
        for row, after in zip(tried, relax_cells(list(tried.values()), potential), strict=True):
            allowance = _NOISE_GAIN if _is_noisy(ends[row].given) else _UNDONE_GAIN
            if after.converged and after.energy < ends[row].energy + allowance:
                ends[row] = _continued(ends[row], after)
                waiting[row] = _forms(ends[row], with_given=False)
            else:
                refused.add(row)
    return ends


def _forms(end: RelaxedCell, *, with_given: bool) -> Iterator[Crystal]:
    """The more symmetric cells that are worth a try, the likeliest to be most symmetric first."""
    tries = [(end.crystal, _RELAXED_NOISE)]
    if _is_noisy(end.given) and len(end.crystal.numbers) <= _MOST_ATOMS:
        # Along a soft mode, a relaxation can drift further than the noise that it began with.
        given = [(end.given, _GIVEN_NOISE), (end.given, _SLIGHT_NOISE)] * with_given
        tries = [*given[:1], *tries, (end.crystal, _SLIGHT_NOISE), *given[1:]]
    seen = set()
    for crystal, symprec in tries:
        checkpoint()
        form = more_symmetric(crystal, symprec, than=end.crystal)
        orbits = form and form.orbits
        if form and orbits and (key := (orbits.space_group, orbits.order)) not in seen:
            seen.add(key)
            yield form
        elif form is None and symprec == _RELAXED_NOISE and not seen:
            return  # a narrower search would find no more


def _is_noisy(given: Crystal) -> bool:
    return _exact_group(given) <= _LAST_MONOCLINIC


def _exact_group(crystal: Crystal) -> int:
    assert crystal.orbits
    return crystal.orbits.space_group


def _continued(before: RelaxedCell, after: RelaxedCell) -> RelaxedCell:
    change = after.energy + after.dft_shift - before.energy - before.dft_shift
    exact = map(_exact_group, (after.crystal, before.crystal))
    passed = [*exact, space_group_of(before.crystal) or 1]
    return _named(after._replace(energy_change=change).after(before), passed)


def _named(end: RelaxedCell, groups: Iterable[int]) -> RelaxedCell:
    """Puts these before the cell's earlier `space_groups`. P1 is listed only as the cell's own."""
    own, *others = dict.fromkeys((*groups, *end.space_groups))
    return end._replace(space_groups=(own, *(group for group in others if group > 1)))
