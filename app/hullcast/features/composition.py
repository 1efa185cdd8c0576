"""Element fractions and symmetry classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import Composition, element_lists
from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.core.symmetry import Symmetry, SymmetryLevel


def element_fractions(compositions: Sequence[Composition]) -> NDArray[np.float32]:
    """Atomic fractions, with a column for each element from hydrogen on."""
    numbers, fractions = element_lists(compositions)
    table = np.zeros((len(compositions), MAX_ATOMIC_NUMBER + 1), dtype=np.float32)
    np.put_along_axis(table, numbers, fractions, axis=1)
    return table[:, 1:]


def symmetry_classes(symmetries: Sequence[Symmetry], level: SymmetryLevel) -> NDArray[np.int32]:
    """Class numbers from 1, or 0 where unknown. The networks one-hot encode or embed them."""
    return np.array([symmetry.class_at(level) for symmetry in symmetries], dtype=np.int32)
