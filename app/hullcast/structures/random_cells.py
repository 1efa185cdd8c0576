"""Random cells with a space group's symmetry, for structures of types that the library lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pymatgen.core import Lattice

from hullcast.core.arrays import Floats, Integers
from hullcast.core.composition import Composition
from hullcast.core.interruption import checkpoint
from hullcast.core.material import Crystal
from hullcast.core.orbits import symmetric_lattice
from hullcast.core.space_group import primitive_operations, with_operations
from hullcast.features.radii import covalent_radii
from hullcast.models.type_library import TypeLibrary

_MOST_UNITS = 4
# Several formula units are drawn only up to this many atoms. Beyond the second, none is.
_USUAL_ATOMS, MOST_ATOMS = 36, 100
# Each further orbit makes a way to fill the sites this much less likely.
_ORBIT_ODDS = 0.7
_VOLUMES = (1.0, 1.25)  # times the one that the elements usually take
_SHAPE_SPREAD = 0.22  # of the logarithm of an axis, around a known type's shape
# Contacts are over this share of the covalent radii's sum, and O or F pairs over this many Å.
_CLOSEST_CONTACT, _CLOSEST_ANIONS = 0.8, 2.0
_SMALL_ANIONS = (8, 9)
_TRIES = 48  # positions for each orbit
_DRAWS_PER_ORBIT = 3  # bounds the work where few draws succeed


class _Site(NamedTuple):
    """A Wyckoff position: its point `origin + random @ freedom`, and the orbit of that."""

    origin: Floats
    freedom: Floats
    matrices: Floats
    shifts: Floats
    odds: float


def random_cells(
    library: TypeLibrary,
    composition: Composition,
    orbits: int,
    likely_groups: Sequence[int],
    *,
    only_likely: bool = False,
) -> Iterator[Crystal]:
    """Random cells with about `orbits` symmetry-distinct sites in all, seeded by the composition.

    Half take one of the `likely_groups`, and half a space group by how common it is.
    """
    rng = np.random.default_rng([*composition.numbers, *composition.counts])
    likely = [group for group in likely_groups if group in library.space_groups]
    atoms = sum(composition.counts)
    if atoms > MOST_ATOMS or (only_likely and not likely):
        return
    for _ in range(_DRAWS_PER_ORBIT * orbits):
        checkpoint()
        if likely and (only_likely or rng.random() < 0.5):
            kind = rng.choice(np.flatnonzero(library.space_groups == rng.choice(likely)))
        else:
            kind = rng.integers(len(library))
        units = rng.integers(np.clip(_USUAL_ATOMS // atoms, 1, _MOST_UNITS)) + 1
        numbers = np.repeat(composition.numbers, units * np.array(composition.counts))
        if (cell := _random_cell(library, int(kind), numbers, rng)) and cell.orbits:
            yield cell
            if (orbits := orbits - len(cell.orbits.centres)) <= 0:
                return


def _random_cell(
    library: TypeLibrary, kind: int, numbers: Integers, rng: np.random.Generator
) -> Crystal | None:
    """A cell with one type's space group and roughly its shape. None where the atoms don't fit."""
    group = int(library.space_groups[kind])
    if (filled := _filled_sites(_sites(library, group), Counter(numbers.tolist()), rng)) is None:
        return None
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    strain = axes * np.exp(rng.normal(0, 2 * _SHAPE_SPREAD, 3)) @ axes.T
    operations = primitive_operations(group)
    lattice = symmetric_lattice(_shape(library, kind) @ strain, operations.matrices)
    volume = rng.uniform(*_VOLUMES) * library.atomic_volume(numbers) * len(numbers)
    lattice *= (volume / abs(np.linalg.det(lattice))) ** (1 / 3)
    if 1 / np.linalg.norm(np.linalg.inv(lattice), axis=0).max() < _CLOSEST_ANIONS:
        return None

    coords, placed = np.zeros((0, 3)), np.zeros(0, dtype=np.int64)
    for z, site in sorted(filled, key=lambda pair: pair[1].freedom.trace()):
        points = site.origin + rng.random((_TRIES, 3)) @ site.freedom
        images = (points @ site.matrices).swapaxes(0, 1) + site.shifts
        others = np.concatenate(
            [np.broadcast_to(coords, (_TRIES, *coords.shape)), images[:, 1:]], 1
        )
        gaps = others - points[:, None]
        distances = np.linalg.norm((gaps - gaps.round()) @ lattice, axis=2)
        placed = np.append(placed, [z] * len(site.shifts))
        if not (fits := (distances > _contacts()[z, placed[:-1]]).all(axis=1)).any():
            return None
        coords = np.concatenate([coords, images[fits.argmax()]])
    return with_operations(Crystal(lattice, placed, coords), operations)


def _filled_sites(
    sites: Sequence[_Site], amounts: dict[int, int], rng: np.random.Generator
) -> list[tuple[int, _Site]] | None:
    free, filled = list(sites), []
    for z in rng.permutation(list(amounts)).tolist():
        left = amounts[z]
        while left:
            if not (fitting := [site for site in free if len(site.shifts) <= left]):
                return None
            odds = np.cumsum([s.odds * _ORBIT_ODDS ** (left / len(s.shifts)) for s in fitting])
            site = fitting[np.searchsorted(odds, rng.random() * odds[-1])]
            if site.freedom.trace() < 0.5:  # a point holds only one orbit
                free = [other for other in free if other is not site]
            filled.append((z, site))
            left -= len(site.shifts)
    return filled


@lru_cache(maxsize=256)
def _sites(library: TypeLibrary, group: int) -> list[_Site]:
    """The Wyckoff positions that known types of this space group fill, weighted by how often."""
    rows = np.flatnonzero(library.space_groups.repeat(np.diff(library.first_sites)) == group)
    _, firsts, counts = np.unique(
        library.wyckoff_letters[rows], return_index=True, return_counts=True
    )
    _, matrices, shifts = primitive_operations(group)
    sites = []
    for origin, count in zip(library.positions[rows[firsts]], counts.tolist(), strict=True):
        images = origin @ matrices + shifts
        gaps = images[:, None] - np.vstack([origin, images])
        is_same = np.abs(gaps - gaps.round()).max(axis=2) < 1e-3
        # The operation that leaves the origin where it is comes first.
        distinct = np.unique(is_same[:, 1:].argmax(axis=1))
        distinct = distinct[np.argsort(~is_same[distinct, 0], stable=True)]
        freedom = matrices[is_same[:, 0]].mean(axis=0)
        sites.append(_Site(origin, freedom, matrices[distinct], shifts[distinct], count**0.5))
    return sites


@lru_cache(maxsize=8192)
def _shape(library: TypeLibrary, kind: int) -> Floats:
    return Lattice.from_parameters(*library.cells[kind]).matrix


@lru_cache(maxsize=1)
def _contacts() -> Floats:
    """The least distance in Å, by two atomic numbers."""
    contacts = _CLOSEST_CONTACT * (covalent_radii()[:, None] + covalent_radii())
    contacts[np.ix_(_SMALL_ANIONS, _SMALL_ANIONS)] = _CLOSEST_ANIONS
    return np.asarray(contacts)
