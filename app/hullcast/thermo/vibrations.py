"""What heat does to a solid's energy of formation, by the descriptor of Bartel et al. (Nature
Communications 9, 4168, 2018), and the measured gases. The other tables come with pymatgen.

Every table has a column for each of the `TEMPERATURES`, and is in eV/atom.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from pymatgen.core import Element

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.features.volumes import typical_volumes
from hullcast.io.formulas.grammar import count_atoms
from hullcast.models.registry import Registry
from hullcast.thermo.hull import Phase
from hullcast.thermo.measured import TEMPERATURES

_USUAL_SPELLINGS = {"H3N": "NH3", "H4C": "CH4", "H3CF": "CH3F", "C(ClF)2": "CCl2F2"}


class Gas(NamedTuple):
    formula: str
    atoms: int
    gibbs_energies: Floats  # of formation, at 1 bar


@cache
def gases() -> dict[Composition, Gas]:
    """From the NIST-JANAF tables."""
    from pymatgen.core.entries import G_GASES  # slow to import

    tables = {gas: np.zeros(len(TEMPERATURES)) for gas in ("H2", "N2", "O2", "F2", "Cl2")}
    for formula, by_kelvin in G_GASES.items():
        if formula != "HC":  # which could be either of two molecules
            row = np.array([by_kelvin[str(kelvin)] for kelvin in TEMPERATURES])
            tables[_USUAL_SPELLINGS.get(formula, formula)] = row
    found = {}
    for formula, row in tables.items():
        atoms = int(sum((amounts := count_atoms(formula)).values()))
        found[Composition.of(amounts, formula)] = Gas(formula, atoms, row / atoms)
    return found


def exchanges_gas(composition: Composition, products: Iterable[tuple[Phase, float]]) -> bool:
    """Whether it gives off a gas or takes one up, as it turns into these."""
    return any(phase[0] != composition and phase[0] in gases() for phase, _ in products)


@cache
def elemental_gibbs_energies() -> Floats:
    """By atomic number, in each element's standard state. NaN where it is not known."""
    from pymatgen.core.entries import G_ELEMS

    table = np.full((len(SYMBOLS) + 1, len(TEMPERATURES)), np.nan)
    table[0] = 0.0
    for symbol in G_ELEMS["300"]:
        table[ATOMIC_NUMBERS[symbol]] = [G_ELEMS[str(kelvin)][symbol] for kelvin in TEMPERATURES]
    return table


def thermal_energies(numbers: np.ndarray, fractions: Floats) -> Floats:
    """Each compound's Gibbs energy of formation less its formation energy, from `element_lists`.

    The volume is the one that its elements usually take, so that polymorphs keep their order.
    """
    masses, volumes = _masses_and_volumes()
    mass, volume = masses[numbers], typical_volumes(numbers, fractions, volumes)
    reduced_mass = np.zeros(len(numbers))
    for later in range(1, numbers.shape[1]):
        weights = (fractions[:, :later] + fractions[:, later, None]) * (numbers[:, later, None] > 0)
        first, second = mass[:, :later], mass[:, later, None]
        reduced_mass += (weights * first * second / (first + second)).sum(axis=1)
    reduced_mass /= np.maximum((numbers > 0).sum(axis=1) - 1, 1)
    slope = -2.48e-4 * np.log(volume) - 8.94e-5 * reduced_mass / volume
    solid = slope[:, None] * TEMPERATURES + 0.181 * np.log(TEMPERATURES) - 0.882
    return np.asarray(solid - summed(elemental_gibbs_energies(), numbers, fractions))


def summed(by_element: Floats, numbers: np.ndarray, fractions: Floats) -> Floats:
    """For each composition, its elements' rows of a table, weighted by their fractions."""
    return np.asarray(np.einsum("ce,cet->ct", fractions, by_element[numbers]))


@cache
def _masses_and_volumes() -> tuple[Floats, Floats]:
    """The volumes are the shipped models', so that a user's own models change no Gibbs energy."""
    masses = np.ones(len(SYMBOLS) + 1)
    masses[list(SYMBOLS)] = [Element(symbol).atomic_mass for symbol in SYMBOLS.values()]
    return masses, Registry(device="cpu").types.library.atomic_volumes
