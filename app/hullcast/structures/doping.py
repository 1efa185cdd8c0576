"""Cells in which some or all atoms of an element are replaced."""

from collections.abc import Iterable, Mapping
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Integers
from hullcast.core.elements import VACANCY
from hullcast.core.errors import InputError
from hullcast.core.interruption import checkpoint
from hullcast.core.limits import DISORDERED_ATOMS, DOPED_ATOMS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import nearest_neighbours
from hullcast.core.space_group import LOOSE_SYMPREC, site_orbits
from hullcast.io.structures.orderings import supercell

# For an element's atomic number, that of the one in its place.
Swaps = Mapping[int, int]

_ORDERINGS, _DRAWS, _FILLINGS = 6, 40, 12
_FEWEST_ATOMS, _FEWEST_SITES = 16, 8
# How far a supercell's fraction may miss the one asked for, as a share of the rarer kind of atom.
_MISS = 0.02
_COMPARED_NEIGHBOURS = 60


def replaced(crystal: Crystal, swaps: Swaps) -> Crystal:
    return _with_numbers(crystal, np.array([swaps.get(z, z) for z in crystal.numbers.tolist()]))


class Doping(NamedTuple):
    """A partial substitution, and the size of the supercell that holds it."""

    cell: Crystal  # primitive
    swaps: Swaps
    repeats: int
    asked_fraction: float

    @property
    def atoms(self) -> int:
        """In the supercell, before any is removed."""
        return self.repeats * len(self.cell.numbers)

    @property
    def fraction(self) -> float:
        """The share that is really replaced, once it is rounded to whole atoms."""
        sites = self.repeats * int((self.cell.numbers == next(iter(self.swaps))).sum())
        return round(self.asked_fraction * sites) / sites


def dopings(cell: Crystal, swaps: Swaps, fractions: Iterable[float]) -> list[Doping]:
    """One for each of the fractions that whole atoms tell apart. Nothing is built yet."""
    planned = (Doping(cell, swaps, _repeats(cell, swaps, f), f) for f in fractions)
    return list({doping.fraction: doping for doping in planned}.values())


def orderings(doping: Doping) -> list[Crystal]:
    """Distinct ways to place the dopant atoms in the supercell. The draws are seeded."""
    cell, swaps, repeats, fraction = doping
    host = supercell(cell, repeats)
    sites = {z: np.flatnonzero(host.numbers == z) for z in swaps}
    neighbours, vectors = nearest_neighbours(
        host, _COMPARED_NEIGHBOURS, np.arange(len(host.numbers))
    )
    weights = np.exp(-np.linalg.norm(vectors, axis=2))
    weights -= weights.min(axis=1, keepdims=True)  # so that a shell that was cut short counts 0
    rng, found = np.random.default_rng(0), dict[tuple[float, ...], Crystal]()
    kinds = np.tile(site_orbits(cell, LOOSE_SYMPREC), len(host.numbers) // len(cell.numbers))
    # A dopant often takes one kind of site alone, which random draws would hardly ever give it.
    fillings = list(islice(product(*(np.unique(kinds[own]) for own in sites.values())), _FILLINGS))
    fillings *= len(fillings) > 1
    for favoured in [*fillings, *[(None,) * len(sites)] * _DRAWS]:
        checkpoint()
        numbers = host.numbers.copy()
        for (z, own), kind in zip(sites.items(), favoured, strict=True):
            drawn = rng.permutation(own)
            drawn = drawn[np.argsort(kinds[drawn] != kind, stable=True)]
            numbers[drawn[: round(fraction * len(own))]] = swaps[z]
        # Orderings are alike where the dopants have the same surroundings.
        surroundings = (weights * np.sqrt(numbers + 0.5)[neighbours]).sum(axis=1)
        key = tuple(np.sort(surroundings[numbers != host.numbers]).round(5))
        found.setdefault(key, _with_numbers(host, numbers))
        if len(found) == len(fillings) + _ORDERINGS:
            break
    return list(found.values())


def _repeats(cell: Crystal, swaps: Swaps, fraction: float) -> int:
    """The fewest primitive cells that hold the fraction, exactly if a small supercell can."""
    atoms, counts = len(cell.numbers), np.array([(cell.numbers == z).sum() for z in swaps])
    fewest = max(np.ceil(_FEWEST_ATOMS / atoms), np.ceil(_FEWEST_SITES / counts.min()))
    fewest = max(min(fewest, DISORDERED_ATOMS // atoms // 2), 1)
    repeats = np.arange(int(fewest), max(DOPED_ATOMS // atoms, 1) + 1)
    sites = repeats[:, None] * counts
    misses = np.abs((fraction * sites).round() / sites - fraction).max(axis=1)
    is_exact, is_near = misses < 1e-9, misses < _MISS * min(fraction, 1 - fraction)
    is_usual = repeats * atoms <= DISORDERED_ATOMS
    for fits in (is_exact & is_usual, is_near & is_usual, is_exact, is_near):
        if fits.any():
            return int(repeats[fits.argmax()])
    detail = f"No supercell of up to {DOPED_ATOMS} atoms holds the fraction {fraction:g}."
    raise InputError("too_large", f"{detail} The least is 1/{sites.min(axis=1).max()}.")


def _with_numbers(crystal: Crystal, numbers: Integers) -> Crystal:
    is_kept = numbers != VACANCY
    return Crystal(crystal.lattice, numbers[is_kept], crystal.frac_coords[is_kept])
