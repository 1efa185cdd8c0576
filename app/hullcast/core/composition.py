"""Compositions, held exactly so that equal ones compare equal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from math import gcd, lcm
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hullcast.core.arrays import Floats
from hullcast.core.elements import SYMBOLS
from hullcast.core.notation import in_writing_order, write_formula


@dataclass(frozen=True, slots=True)
class Composition:
    """Atomic numbers in ascending order, with their smallest whole-number ratio.

    >>> Composition.of({8: 6, 26: 4}).formula
    'Fe2O3'
    """

    numbers: tuple[int, ...]
    counts: tuple[int, ...]
    # What the counts are divided by for display, so that YBa2Cu3O6.9 is not shown as Y10Ba20….
    scale: int = field(default=1, compare=False)
    spelling: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, amounts: Mapping[int, int | Fraction], spelling: str | None = None) -> Self:
        """Build from positive amounts by atomic number."""
        numbers = tuple(sorted(amounts))
        scale = lcm(*(amount.denominator for amount in amounts.values()))
        counts = [int(amounts[z] * scale) for z in numbers]
        divisor = gcd(*counts)
        is_decimal = 10**12 % scale == 0 and gcd(scale, divisor) == 1
        reduced = tuple(n // divisor for n in counts)
        return cls(numbers, reduced, scale if is_decimal else 1, spelling)

    def __str__(self) -> str:
        return self.as_written

    @property
    def fractions(self) -> tuple[float, ...]:
        total = sum(self.counts)
        return tuple(count / total for count in self.counts)

    @property
    def fractions_by_symbol(self) -> dict[str, float]:
        fractions = dict(zip(self.numbers, self.fractions, strict=True))
        return {SYMBOLS[z]: fractions[z] for z in in_writing_order(self.numbers)}

    @property
    def formula(self) -> str:
        """Reduced, and in the conventional order."""
        pairs = zip(self.numbers, self.counts, strict=True)
        return write_formula(
            {z: n / self.scale if n % self.scale else n // self.scale for z, n in pairs}
        )

    @property
    def as_written(self) -> str:
        """The formula as its author spelt and scaled it, or else the conventional one."""
        return self.spelling or self.formula


def element_lists(
    compositions: Sequence[Composition],
) -> tuple[NDArray[np.int32], Floats]:
    """Atomic numbers and atomic fractions, a row each, padded with zeros to the longest."""
    lengths = np.array([len(composition.numbers) for composition in compositions])
    is_used = np.arange(lengths.max()) < lengths[:, None]
    numbers = np.zeros(is_used.shape, dtype=np.int32)
    counts = np.zeros(is_used.shape)
    numbers[is_used] = list(chain.from_iterable(c.numbers for c in compositions))
    counts[is_used] = list(chain.from_iterable(c.counts for c in compositions))
    return numbers, counts / counts.sum(axis=1, keepdims=True)
