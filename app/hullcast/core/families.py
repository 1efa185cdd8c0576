"""Broad families of compounds, in which the models' errors differ."""

from collections.abc import Sequence

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import ATOMIC_NUMBERS


def _members(symbols: str) -> Mask:
    """A mask over atomic numbers, which is true for these elements."""
    return np.isin(np.arange(len(ATOMIC_NUMBERS) + 1), [ATOMIC_NUMBERS[s] for s in symbols.split()])


_OXYGEN = _members("O")
_HALOGENS = _members("F Cl Br I")
_HUBBARD_ANIONS, _MAGNETIC = _members("O F"), _members("Mn Fe Co Ni")
NON_METALS = _members("H He C N O F Ne P S Cl Ar Se Br Kr Te I Xe")


def families(compositions: Sequence[Composition]) -> dict[str, np.ndarray]:
    """Which compositions belong to each family. Families overlap, and don't cover everything."""
    numbers, _ = element_lists(compositions)
    return {
        "oxides": _OXYGEN[numbers].any(axis=1),
        "intermetallics": ~NON_METALS[numbers].any(axis=1),
        "halides": _HALOGENS[numbers].any(axis=1),
        "five or more elements": (numbers > 0).sum(axis=1) >= 5,
    }


def magnetic_shares(compositions: Sequence[Composition]) -> Floats:
    """The atomic fraction of Mn, Fe, Co and Ni in oxides and fluorides.

    Their energies depend on an order of spins, which no model here sees.
    """
    numbers, fractions = element_lists(compositions)
    return np.asarray((_MAGNETIC[numbers] * fractions).sum(1) * _HUBBARD_ANIONS[numbers].any(1))
