"""Finds the sites that two elements could share, and shuffles the elements on them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import ceil
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Integers
from hullcast.core.elements import SYMBOLS, VACANCY
from hullcast.core.families import NON_METALS
from hullcast.core.limits import DISORDERED_ATOMS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.space_group import primitive_cell, site_orbits
from hullcast.io.structures.orderings import supercell

# In Å. Unlike atoms pull their neighbours about this far off the sites of the solid solution.
_SHARED_SYMPREC = 0.4
# A smaller supercell is too regular to stand for a random one.
_FEWEST_ATOMS, _FEWEST_SITES = 32, 8
_DRAWS = 200
# Atoms within the first shells of the common lattices.
_SHELLS = (4, 6, 8, 12, 14, 18)


class Sharing(NamedTuple):
    """Two elements whose sites would be equivalent, if they were one element."""

    elements: tuple[int, int]
    # A label for each atom, shared by the sites of one kind. -1 where nothing is shared.
    kinds: Integers


def sharings(cell: Crystal) -> Iterator[Sharing]:
    """The pairs of cations, of anions or of an alloy's metals that could share sites."""
    numbers = cell.numbers
    nearest, _ = nearest_neighbours(cell, 1, np.arange(len(numbers)))
    bonded = set(
        map(frozenset, zip(numbers.tolist(), numbers[nearest[:, 0]].tolist(), strict=True))
    )
    # An anion doesn't trade places with a cation that it is bonded to.
    pairs = [
        pair
        for pair in combinations(cell.composition.numbers, 2)
        if {*pair} not in bonded or not NON_METALS[list(pair)].any()
    ]
    found = [_sharing(cell, pair, _orbits(cell, [pair])) for pair in pairs]
    if len(pairs) > 1 and not any(found):
        # A second mixture, as in RbK3BrCl3, may be all that tells the first one's sites apart.
        is_anion = NON_METALS[numbers]
        orbits = _orbits(cell, [numbers[is_anion].tolist(), numbers[~is_anion].tolist()])
        found = [_sharing(cell, pair, orbits) for pair in pairs]
    return filter(None, found)


def solid_solution(cell: Crystal, mixtures: Sequence[Sequence[int]]) -> Crystal:
    """The primitive cell in which each mixture counts as one element.

    The sites that a mixture shares with vacancies are left out, since an ordering lacks some.
    """
    partial = [z for mixture in mixtures if VACANCY in mixture for z in mixture]
    merged, is_full = _merged(cell, mixtures), ~np.isin(cell.numbers, partial)
    if is_full.any():
        merged = Crystal(cell.lattice, merged.numbers[is_full], cell.frac_coords[is_full])
    return primitive_cell(merged, _SHARED_SYMPREC)


def mixing_entropy(cell: Crystal, sharing: Sharing) -> float:
    """The ideal entropy of shuffling the shared sites, in Boltzmann constants for each atom."""
    entropy = 0.0
    for kind in np.unique(sharing.kinds[sharing.kinds >= 0]):
        _, counts = np.unique(cell.numbers[sharing.kinds == kind], return_counts=True)
        entropy -= float(counts @ np.log(counts / counts.sum()))
    return entropy / len(cell.numbers)


def shuffled(cell: Crystal, sharing: Sharing) -> Crystal:
    """A supercell whose neighbours are as near to random as any of many seeded draws' are.

    That is a special quasirandom structure (Zunger et al., 1990), of which one will do.
    """
    atoms, shared = len(cell.numbers), int((sharing.kinds >= 0).sum())
    repeats = max(ceil(_FEWEST_ATOMS / atoms), ceil(_FEWEST_SITES / shared))
    host = supercell(cell, repeats := max(min(repeats, DISORDERED_ATOMS // atoms), 1))
    kinds = np.tile(sharing.kinds, repeats)
    sites = np.flatnonzero(kinds >= 0)

    rng, draws = np.random.default_rng(0), np.tile(host.numbers[sites], (_DRAWS, 1))
    excess = np.zeros(draws.shape)
    for own in (kinds[sites] == kind for kind in np.unique(kinds[sites])):
        draws[:, own] = rng.permuted(draws[:, own], axis=1)
        is_first = draws[:, own] == sharing.elements[0]
        excess[:, own] = is_first - is_first.mean()

    lattice = Crystal(host.lattice, host.numbers[sites], host.frac_coords[sites])
    neighbours, _ = nearest_neighbours(lattice, max(_SHELLS), np.arange(len(sites)))
    correlations = (excess[:, :, None] * excess[:, neighbours]).mean(axis=1)
    # The nearest neighbours count in every one of these, as they do most in the energy.
    means = np.array([correlations[:, :count].mean(axis=1) for count in _SHELLS])
    numbers = host.numbers.copy()
    numbers[sites] = draws[np.square(means).sum(axis=0).round(12).argmin()]
    return Crystal(host.lattice, numbers, host.frac_coords)


def _orbits(cell: Crystal, mixtures: Iterable[Iterable[int]]) -> Integers:
    return site_orbits(_merged(cell, mixtures), _SHARED_SYMPREC)


def _sharing(cell: Crystal, pair: tuple[int, int], orbits: Integers) -> Sharing | None:
    shared = np.intersect1d(*(orbits[cell.numbers == z] for z in pair))
    is_shared = np.isin(orbits, shared) & np.isin(cell.numbers, pair)
    return Sharing(pair, np.where(is_shared, orbits, -1)) if len(shared) else None


def _merged(cell: Crystal, mixtures: Iterable[Iterable[int]]) -> Crystal:
    numbers = cell.numbers.copy()
    for mixture in mixtures:
        # An element may have joined another already.
        labels = numbers[np.isin(cell.numbers, list(mixture))]
        numbers[np.isin(numbers, labels)] = labels.min(initial=max(SYMBOLS))
    return Crystal(cell.lattice, numbers, cell.frac_coords)
