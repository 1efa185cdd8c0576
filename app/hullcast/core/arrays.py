"""Names for the arrays that recur, and indexing for lists of unequal length laid end to end."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def offsets(counts: NDArray[np.integer] | list[int]) -> Integers:
    """The index at which each list begins, and last the total length."""
    firsts = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=firsts[1:])
    return firsts


def picked_lists(firsts: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """The indices of the items in some of the lists, and the `offsets` of those lists alone."""
    counts = firsts[rows + 1] - firsts[rows]
    picked = offsets(counts)
    return np.arange(picked[-1]) + (firsts[rows] - picked[:-1]).repeat(counts), picked


def row_places(rows: NDArray[np.integer], count: int) -> tuple[Integers, int]:
    """For items sorted by row: the flat place of each in a (count, width) table, and the width."""
    lengths = np.bincount(rows, minlength=count)
    width = max(int(lengths.max()), 1)
    return np.arange(len(rows)) + (np.arange(count) * width - offsets(lengths)[:-1])[rows], width
