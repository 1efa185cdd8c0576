"""How much of a compound's stability is an artefact of the MP2020 corrections.

They lower every atom of the anion, charged or not, and leave the pure element as it is. So sulfur
or chlorine that is merely trapped in a salt seems to bind there. They also lower every Fe or Ni
atom of an oxide to make up for its Hubbard U, which a potential doesn't apply far from any oxygen.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.charge import highest_state
from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import ATOMIC_NUMBERS, ELECTRONEGATIVITIES, SYMBOLS
from hullcast.core.families import NON_METALS
from hullcast.core.neighbours import bonds_of
from hullcast.features.radii import covalent_radii
from hullcast.thermo.hull import HullPoint
from hullcast.thermo.mp2020 import anion_correction, mixing_correction

# The electrons that each anion takes. Oxygen's correction allows for its own bonds already.
_VALENCES = {"H": 1, "F": 1, "Cl": 1, "Br": 1, "I": 1, "O": 2, "S": 2, "Se": 2, "Te": 2, "N": 3}
_SULFUR, _HUBBARD_ANIONS = ATOMIC_NUMBERS["S"], (ATOMIC_NUMBERS["O"], ATOMIC_NUMBERS["F"])
# Metals of a lower electronegativity give up their electrons before those with a U do.
_ELECTROPOSITIVE = 1.5
# The longest bond between like atoms, such as Cl-Cl, as a share of their covalent radii's sum.
_LIKE_BOND = 1.25


def surplus_corrections(
    compositions: Sequence[Composition],
    cells: CrystalBatch | None = None,
    hull_at: Callable[[int], HullPoint | None] = lambda _: None,
) -> tuple[Floats, Integers]:
    """In eV/atom, how far each compound is lowered for uncharged atoms, and their main element.

    Atoms are uncharged where the other elements have no electrons left for them or, in a cell, as
    far as they bond to their own kind. They count only as far as the hull at their row holds the
    pure element, since competing compounds get the same correction.
    """
    chi, valences, states, energies = _tables()
    numbers, fractions = element_lists(compositions)
    # Each element takes electrons from those of lower electronegativity, chi, once those of higher
    # have had theirs.
    is_weaker = chi[numbers][:, None] < chi[numbers][:, :, None]
    offered = (is_weaker * (fractions * states[numbers])[:, None]).sum(axis=2)
    taken = (is_weaker * (fractions * valences[numbers])[:, :, None]).sum(axis=1)
    left = offered - taken
    is_strongest = chi[numbers] == chi[numbers].max(axis=1, keepdims=True)
    is_corrected = (is_strongest | ((numbers == _SULFUR) & (left > -1e-9))) & (fractions < 1)
    surplus = fractions - left.clip(min=0) / valences[numbers].clip(min=1)
    if cells is not None:
        surplus = np.maximum(surplus, _bonded_to_their_kind(cells, numbers))
    surplus = surplus.clip(min=0) * is_corrected * energies[numbers]
    for row in np.flatnonzero(surplus.any(axis=1)).tolist():
        if point := hull_at(row):
            pure = {p.composition.numbers: share for p, share in point.products}
            free = [pure.get((z,), 0.0) for z in numbers[row].tolist()]
            surplus[row] = np.minimum(surplus[row], free * energies[numbers[row]])
    if cells is not None:
        surplus += _uncharged_metals(numbers, fractions, is_strongest)
    return surplus.sum(axis=1), numbers[np.arange(len(numbers)), surplus.argmax(axis=1)]


def _uncharged_metals(numbers: np.ndarray, fractions: Floats, is_strongest: np.ndarray) -> Floats:
    """In eV/atom, the mixing corrections of metal atoms that no anion takes an electron from."""
    chi, valences, states, _ = _tables()
    mixing = _mixing_corrections()[numbers]
    mixing = mixing * (is_strongest & np.isin(numbers, _HUBBARD_ANIONS)).any(axis=1, keepdims=True)
    takes = np.where(NON_METALS[numbers], np.where(valences[numbers], valences[numbers], 3), 0)
    gives = states[numbers] * (chi[numbers] < _ELECTROPOSITIVE) * (mixing == 0)
    electrons, metals = (fractions * (takes - gives)).sum(1), (fractions * (mixing > 0)).sum(1)
    uncharged = 1 - (electrons / metals.clip(min=1e-9)).clip(0, 1)
    return np.asarray(fractions * mixing * uncharged[:, None])


@cache
def _mixing_corrections() -> Floats:
    return np.array([0.0, *(-mixing_correction(symbol) for symbol in SYMBOLS.values())])


def _bonded_to_their_kind(cells: CrystalBatch, numbers: np.ndarray) -> Floats:
    """For each element, the atomic fraction whose valence is used up by bonds to like atoms."""
    _, valences, _, energies = _tables()
    own = cells.numbers[cells.centre_atoms]
    reaches = _LIKE_BOND * covalent_radii()[cells.numbers]
    bonds = bonds_of(cells, reaches, np.flatnonzero(energies[own]))
    is_like = cells.numbers[bonds.site] == own[bonds.centre]
    # Nitrogen's bonds to its kind are multiple ones.
    used = np.bincount(bonds.centre, is_like, len(own)) / np.where(valences[own] == 2, 2, 1)
    shares = used.clip(max=1) * cells.orbit_sizes / cells.atom_counts[cells.owners]
    by_slot = shares[:, None] * (numbers[cells.owners] == own[:, None])
    return np.asarray(np.add.reduceat(by_slot, cells.first_centres[:-1]))


@cache
def _tables() -> Floats:
    """By atomic number: electronegativities, valences, highest states, and corrections in eV."""
    rows = [
        (
            ELECTRONEGATIVITIES[z],
            _VALENCES.get(symbol, 0),
            highest_state(z),
            -anion_correction(symbol) * (symbol in _VALENCES),
        )
        for z, symbol in SYMBOLS.items()
    ]
    return np.array([(0, 0, 0, 0), *rows], dtype=float).T
