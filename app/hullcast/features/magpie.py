"""Magpie statistics of element properties, equal to matminer's `magpie` preset."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from hullcast.core.arrays import Floats
from hullcast.core.composition import Composition, element_lists

MAGPIE_FEATURES = 132


@cache
def element_properties() -> Floats:
    """Magpie's 22 properties by atomic number. Row 0 is padding."""
    with (files("hullcast.features") / "magpie.csv").open(encoding="utf-8") as table:
        return np.pad(np.loadtxt(table, delimiter=","), ((1, 0), (0, 0)))


def magpie(compositions: Sequence[Composition]) -> Floats:
    """Minimum, maximum, range, mean, mean deviation and mode of each property."""
    numbers, fractions = element_lists(compositions)
    # Padding repeats the first element with no weight, which changes no statistic.
    values = element_properties()[np.where(numbers > 0, numbers, numbers[:, :1])]
    minimum, maximum = values.min(axis=1), values.max(axis=1)
    mean = np.einsum("ne,nep->np", fractions, values)
    deviation = np.einsum("ne,nep->np", fractions, np.abs(values - mean[:, None]))
    is_commonest = np.isclose(fractions, fractions.max(axis=1, keepdims=True))
    mode = np.where(is_commonest[..., None], values, np.inf).min(axis=1)
    statistics = np.stack([minimum, maximum, maximum - minimum, mean, deviation, mode], axis=2)
    return statistics.reshape(len(compositions), MAGPIE_FEATURES)
