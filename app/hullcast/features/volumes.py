"""A cell's volume from its elements alone."""

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.elements import ATOMIC_NUMBERS, MAX_ATOMIC_NUMBER, WITH_STAND_INS

_ANIONS = [ATOMIC_NUMBERS[symbol] for symbol in ("N", "O", "F", "S", "Cl", "Se", "Br", "I")]


def volume_shares(numbers: Integers) -> Floats:
    """Atomic fractions twice over, weighted by how metallic and by how ionic the compound is.

    The volume for each atom is a linear function of these.
    """
    fractions = np.bincount(WITH_STAND_INS[numbers], minlength=MAX_ATOMIC_NUMBER + 1) / len(numbers)
    ionicity = min(2 * fractions[_ANIONS].sum(), 1.0)
    return np.concatenate([(1 - ionicity) * fractions, ionicity * fractions])
