"""Broad families of compounds, in which the models' errors differ."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hullcast.chemistry.composition import Composition, element_lists
from hullcast.chemistry.elements import ATOMIC_NUMBERS


def _numbers(symbols: str) -> list[int]:
    return [ATOMIC_NUMBERS[symbol] for symbol in symbols.split()]


_OXYGEN = _numbers("O")
_HALOGENS = _numbers("F Cl Br I")
_NON_METALS = _numbers("H He C N O F Ne P S Cl Ar Se Br Kr Te I Xe")


def families(compositions: Sequence[Composition]) -> dict[str, NDArray[np.bool_]]:
    """Which compositions belong to each family. Families overlap, and don't cover everything."""
    numbers, _ = element_lists(compositions)

    def holds(elements: list[int]) -> NDArray[np.bool_]:
        return np.asarray((numbers[..., None] == elements).any(axis=(1, 2)))

    return {
        "oxides": holds(_OXYGEN),
        "intermetallics": ~holds(_NON_METALS),
        "halides": holds(_HALOGENS),
        "five or more elements": (numbers > 0).sum(axis=1) >= 5,
    }
