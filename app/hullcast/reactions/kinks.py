"""Where the hull's products change, along a line of compositions or of one chemical potential."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.core.interruption import checkpoint
from hullcast.thermo.hull import Hull, HullPoint, combined_half_width

# An intercept and a slope.
Line = tuple[float, float]

_TOLERANCE = 1e-9  # eV/atom
# A line of compositions is followed to within this share of its ends, where elements run out.
_END = 1e-8
# A kink lies at a ratio of whole numbers, which the solver's rounding blurs.
_LARGEST_DENOMINATOR = 10**7


class Kink(NamedTuple):
    """A mixing ratio at which the products change. Energies are in eV/atom of the mixture."""

    share: float  # of the atoms, from the first end
    point: HullPoint
    energy: float  # from the hull at both ends
    half_width: float


def corners(tangent_at: Callable[[float], Line], start: float, end: float) -> list[float]:
    """The corners of a convex function that is made of straight pieces, in order.

    >>> corners(lambda x: (-1.0, 2.0) if x > 0.5 else (0.0, 0.0), 0, 1)
    [0.5]
    """

    def between(left: Line, right: Line) -> Iterator[float]:
        checkpoint()
        if right[1] - left[1] > _TOLERANCE:
            x = (left[0] - right[0]) / (right[1] - left[1])
            tangent = tangent_at(min(max(x, start), end))
            if tangent[0] - left[0] + x * (tangent[1] - left[1]) > _TOLERANCE:
                yield from between(left, tangent)
                yield from between(tangent, right)
            elif start < x < end:
                yield x

    # A tangent that touches only at a corner finds that corner from both sides.
    found = list(between(tangent_at(start), tangent_at(end)))
    return [x for x, last in zip(found, [start, *found], strict=False) if x - last > _TOLERANCE]


def kinks_between(hull: Hull, first: Composition, second: Composition) -> list[Kink]:
    """In order of the share of the atoms that come from the `first`."""
    numbers = sorted({*first.numbers, *second.numbers})

    def tangent_at(share: float) -> Line:
        (point,) = hull.at([mixture([(first, share), (second, 1 - share)])])
        potentials = dict(zip(numbers, point.potentials, strict=True))
        one, other = (
            sum(potentials[z] * part for z, part in zip(end.numbers, end.fractions, strict=True))
            for end in (first, second)
        )
        return other, one - other

    shares = [
        Fraction(share).limit_denominator(_LARGEST_DENOMINATOR)
        for share in corners(tangent_at, _END, 1 - _END)
    ]
    mixtures = [mixture([(first, share), (second, 1 - share)]) for share in shares]
    one, other, *points = hull.at([first, second, *mixtures])
    kinks = []
    for share, point in zip(map(float, shares), points, strict=True):
        used = [(p, -w * s) for w, at in ((share, one), (1 - share, other)) for p, s in at.products]
        energy = point.energy - share * one.energy - (1 - share) * other.energy
        kinks.append(Kink(share, point, energy, combined_half_width([*point.products, *used])))
    return kinks


def mixture(parts: Sequence[tuple[Composition, float | Fraction]]) -> Composition:
    """Of so many atoms of each composition."""
    amounts: Counter[int] = Counter()
    for composition, atoms in parts:
        each = Fraction(atoms) / sum(composition.counts)
        amounts.update(
            {z: each * n for z, n in zip(composition.numbers, composition.counts, strict=True)}
        )
    return Composition.of(+amounts)
