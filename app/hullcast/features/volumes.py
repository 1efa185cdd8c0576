"""A cell's volume from its elements alone."""

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.elements import ATOMIC_NUMBERS, MAX_ATOMIC_NUMBER, WITH_STAND_INS

_ANIONS = [ATOMIC_NUMBERS[symbol] for symbol in ("N", "O", "F", "S", "Cl", "Se", "Br", "I")]
_IS_ANION = np.isin(WITH_STAND_INS, _ANIONS)


def volume_shares(numbers: Integers) -> Floats:
    """Atomic fractions twice over, weighted by how metallic and by how ionic the compound is.

    The volume for each atom is a linear function of these.
    """
    fractions = np.bincount(WITH_STAND_INS[numbers], minlength=MAX_ATOMIC_NUMBER + 1) / len(numbers)
    ionicity = _ionicity(np.arange(MAX_ATOMIC_NUMBER + 1), fractions)
    return np.concatenate([(1 - ionicity) * fractions, ionicity * fractions])


def typical_volumes(numbers: np.ndarray, fractions: Floats, fitted: Floats) -> Floats:
    """That function for many compositions, from `element_lists`. In Å³ for each atom."""
    own = fitted.reshape(2, -1).take(WITH_STAND_INS[numbers], axis=1, mode="clip")
    metallic, ionic = (own * fractions).sum(axis=-1)
    return np.asarray(metallic + _ionicity(numbers, fractions) * (ionic - metallic))


def _ionicity(numbers: np.ndarray, fractions: Floats) -> Floats:
    return np.asarray(np.minimum(2 * (_IS_ANION[numbers] * fractions).sum(axis=-1), 1.0))
