"""From the atoms that a file lists to a material: shared sites, overlaps, disorder and symmetry."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import Composition
from hullcast.core.conditions import BOLTZMANN
from hullcast.core.elements import SYMBOLS, VACANCY
from hullcast.core.errors import Notice
from hullcast.core.limits import CLOSEST_SITES
from hullcast.core.material import Crystal, Material, Reading
from hullcast.core.neighbours import Pairs, pairs_within
from hullcast.core.space_group import find_symmetry, space_group_of
from hullcast.io.structures.cell import check_atom_count, reduced_lattice, refusal
from hullcast.io.structures.orderings import random_orderings

HYDROGEN, OXYGEN = 1, 8
FULL_OCCUPANCY = 0.995
SAME_SITE = 0.03  # Å; more than rounding moves an atom, and less than any split site

_MOST_OCCUPANCY = 1.02
_SMALLEST_ATOMIC_VOLUME = 1.0  # Å³; diamond has 5.7
_CENTRES_PER_SEARCH = 250
_MOST_SPLIT_POSITIONS = 48


@dataclass(frozen=True)
class Sites:
    """Every atom in a cell. Several may share a position."""

    atoms: Crystal
    occupancies: NDArray[np.float64]
    unlocated_hydrogen: float = 0.0
    has_fixed_atoms: bool = False

    @cached_property
    def close_pairs(self) -> Pairs:
        return _close_pairs(self.atoms)

    @property
    def is_plain(self) -> bool:
        """Whether every atom is whole and has a place of its own, as in most files."""
        return not len(self.close_pairs.site) and set(self.occupancies.tolist()) == {1.0}

    def amounts(self) -> dict[int, float]:
        totals = np.bincount(self.atoms.numbers, self.occupancies)
        return {int(z): float(totals[z]) for z in np.flatnonzero(totals)}


class ListedStructure(Protocol):
    """A structure in a file, read in steps so that a request's size is known before the work."""

    @property
    def block(self) -> str | None: ...

    @property
    def listed_atoms(self) -> int:
        """Known without parsing."""

    @property
    def cell_atoms(self) -> int:
        """Known once symmetry is applied."""

    def read(self) -> Sites: ...


class ReadSites:
    """A `ListedStructure` that has been read already."""

    block = None

    def __init__(self, sites: Sites) -> None:
        self.listed_atoms = self.cell_atoms = len(sites.occupancies)
        self._sites = sites

    def read(self) -> Sites:
        return self._sites


def in_reduced_cell(atoms: Crystal) -> Crystal:
    lattice = reduced_lattice(atoms.lattice)
    if not (np.abs(atoms.frac_coords) < 1e6).all():
        raise refusal("The atoms' coordinates are not all finite numbers of a usable size.")
    if atoms.volume < _SMALLEST_ATOMIC_VOLUME * len(atoms.numbers):
        raise refusal(
            f"{len(atoms.numbers)} atoms don't fit a cell of {atoms.volume:.3g} Å³. "
            "Check that its lengths are in ångströms."
        )
    coords = atoms.frac_coords @ atoms.lattice @ np.linalg.inv(lattice)
    return Crystal(lattice, atoms.numbers, coords % 1.0)


def without_repeats(sites: Sites) -> Sites:
    """One entry for each element at each position. A whole atom listed twice counts once."""
    if sites.is_plain:
        return sites
    atoms = sites.atoms
    keys = _positions(atoms, sites.close_pairs) * (len(SYMBOLS) + 1) + atoms.numbers
    _, first, entry = np.unique(keys, return_index=True, return_inverse=True)
    is_whole = np.bincount(entry, sites.occupancies < FULL_OCCUPANCY) == 0
    occupancies = np.where(
        is_whole, sites.occupancies[first], np.bincount(entry, sites.occupancies)
    )
    occupancies[(occupancies >= FULL_OCCUPANCY) & (occupancies <= _MOST_OCCUPANCY)] = 1.0
    return Sites(
        Crystal(atoms.lattice, atoms.numbers[first], atoms.frac_coords[first]), occupancies
    )


def examine(sites: Sites) -> Reading:
    """The crystal where it is fully known, else its composition with a warning that says why."""
    if sites.is_plain and not sites.unlocated_hydrogen:
        check_atom_count(len(sites.occupancies))
        return _ordered(sites)
    atoms, pairs = sites.atoms, sites.close_pairs
    positions = _positions(atoms, pairs)
    check_atom_count(len(np.unique(positions)))
    # Some programs put a hydroxyl group's hydrogen on its oxygen.
    rides = (atoms.numbers == HYDROGEN) & np.isin(positions, positions[atoms.numbers == OXYGEN])
    _check_overlaps(sites, pairs, positions, rides)

    notices = []
    if (sites.occupancies < 1).any():
        message = "Some sites are partly occupied, so only the composition was used."
        notices.append(Notice(code="partial_occupancy", message=message))
    lacks_hydrogen = sites.unlocated_hydrogen > 0 or rides.any()
    if lacks_hydrogen:
        message = "Some hydrogen has no site of its own, so only the composition was used."
        notices.append(Notice(code="missing_hydrogen", message=message))
    if notices:
        space_group = None if lacks_hydrogen else _space_group(sites, positions)
        orderings = () if lacks_hydrogen else random_orderings(atoms, sites.occupancies, positions)
        material = Material(_composition(sites), is_disordered=True, orderings=orderings)
        entropy, mixtures = _entropy(sites, positions), _mixtures(sites, positions)
        return Reading(material, space_group, notices, mixing_entropy=entropy, mixtures=mixtures)
    return _ordered(sites)


def _ordered(sites: Sites) -> Reading:
    crystal, space_group = find_symmetry(sites.atoms)
    return Reading(Material.of(crystal, space_group), space_group, [], sites.has_fixed_atoms)


def _entropy(sites: Sites, positions: NDArray[np.int64]) -> float:
    shares = np.concatenate([sites.occupancies, 1 - np.bincount(positions, sites.occupancies)])
    shares = shares[shares > 0]
    return float(-BOLTZMANN * (shares @ np.log(shares)) / sites.occupancies.sum())


def _mixtures(sites: Sites, positions: NDArray[np.int64]) -> tuple[tuple[int, ...], ...]:
    has_room = np.bincount(positions, sites.occupancies) < FULL_OCCUPANCY
    sets = {
        frozenset([*sites.atoms.numbers[positions == p].tolist(), *[VACANCY] * int(has_room[p])])
        for p in np.unique(positions)
    }
    return tuple(sorted(tuple(sorted(elements)) for elements in sets if len(elements) > 1))


def space_group_of_sites(sites: Sites) -> int | None:
    return _space_group(sites, _positions(sites.atoms, sites.close_pairs))


def _close_pairs(atoms: Crystal) -> Pairs:
    """Searched in parts, so that a heap of atoms is refused before it fills memory."""
    parts = []
    for start in range(0, len(atoms.numbers), _CENTRES_PER_SEARCH):
        centres = np.arange(start, min(start + _CENTRES_PER_SEARCH, len(atoms.numbers)))
        parts.append(pairs_within(atoms, CLOSEST_SITES - 1e-6, centres))
        if len(parts[-1].site) > _MOST_SPLIT_POSITIONS * len(centres):
            raise refusal(f"Many atoms lie within {CLOSEST_SITES} Å of each other.")
    return (
        parts[0]
        if len(parts) == 1
        else Pairs(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    )


def _positions(atoms: Crystal, pairs: Pairs) -> NDArray[np.int64]:
    """For each atom, the first atom at the same position."""
    positions = np.arange(len(atoms.numbers))
    coincides = pairs.distance < SAME_SITE
    np.minimum.at(positions, pairs.centre[coincides], pairs.site[coincides])
    return positions[positions]


def _check_overlaps(
    sites: Sites, pairs: Pairs, positions: NDArray[np.int64], rides: NDArray[np.bool_]
) -> None:
    first, second, distance = pairs
    numbers = sites.atoms.numbers
    filling = np.bincount(positions, np.where(rides, 0, sites.occupancies))[positions]
    is_full = (filling >= FULL_OCCUPANCY) & ~rides
    is_whole = sites.occupancies >= FULL_OCCUPANCY
    is_shared = (positions[first] == positions[second]) & ~(is_whole[first] & is_whole[second])
    for clash in np.flatnonzero(is_full[first] & is_full[second] & ~is_shared)[:1]:
        raise refusal(
            f"Two atoms, {SYMBOLS[numbers[first[clash]]]} and {SYMBOLS[numbers[second[clash]]]}, "
            f"are {distance[clash]:.2f} Å apart, and the least allowed is {CLOSEST_SITES} Å. "
            "Check the coordinates, the occupancies and the space group's setting."
        )
    if filling.max() > _MOST_OCCUPANCY:
        raise refusal(
            f"The occupancies at a site of {SYMBOLS[numbers[filling.argmax()]]} add up to "
            f"{filling.max():.3g}. They must be fractions that add up to at most 1."
        )


def _space_group(sites: Sites, positions: NDArray[np.int64]) -> int | None:
    atoms = sites.atoms
    _, first, position = np.unique(positions, return_index=True, return_inverse=True)
    # Positions are alike where they hold the same elements in the same shares.
    contents = np.bincount(position, sites.occupancies * np.exp(np.sqrt(atoms.numbers)))
    _, kinds = np.unique(contents.round(6), return_inverse=True)
    return space_group_of(Crystal(atoms.lattice, kinds, atoms.frac_coords[first]))


def _composition(sites: Sites) -> Composition:
    amounts = sites.amounts()
    amounts[HYDROGEN] = amounts.get(HYDROGEN, 0) + sites.unlocated_hydrogen
    rounded = {z: round(Fraction(amount), 6) for z, amount in amounts.items()}
    return Composition.of({z: amount for z, amount in rounded.items() if amount})
