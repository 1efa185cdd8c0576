"""Balanced equations as text."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm

from hullcast.io.formulas.grammar import count_atoms
from hullcast.thermo.hull import Phase

# A formula, and how many of its formula units.
Term = tuple[str, float]

_LARGEST_MULTIPLE = 60
_NEGLIGIBLE = 1e-7


def atoms_in(formula: str) -> float:
    return float(sum(count_atoms(formula).values()))


def balanced(used: Sequence[Term], made: Sequence[tuple[Phase, float]], *, whole: bool) -> str:
    """From the atoms in each phase that is `made`, which are negative for a gas taken up."""
    ordered = sorted(made, key=lambda product: -round(product[1], 9))
    terms = [(name := p.composition.as_written, atoms / atoms_in(name)) for p, atoms in ordered]
    return equation([*used, *((formula, -units) for formula, units in terms)], terms, whole=whole)


def equation(left: Sequence[Term], right: Sequence[Term], *, whole: bool) -> str:
    """With `whole`, it is scaled to whole numbers where small ones will do.

    >>> equation([("Li2O", 0.5), ("P2O5", 0.5)], [("LiPO3", 1)], whole=True)
    'Li2O + P2O5 -> 2 LiPO3'
    """
    sides = [[term for term in side if term[1] > _NEGLIGIBLE] for side in (left, right)]
    amounts = [amount for side in sides for _, amount in side]
    scale = _whole_scale(amounts) if whole else 1.0
    return " -> ".join(
        " + ".join(f"{amount * scale:.6g} {formula}".removeprefix("1 ") for formula, amount in side)
        for side in sides
    )


def _whole_scale(amounts: Sequence[float]) -> float:
    ratios = [amount / min(amounts) for amount in amounts]
    nearest = [Fraction(ratio).limit_denominator(_LARGEST_MULTIPLE) for ratio in ratios]
    multiple = lcm(*(fraction.denominator for fraction in nearest))
    is_exact = all(abs(near - ratio) < 1e-6 for near, ratio in zip(nearest, ratios, strict=True))
    return (multiple if is_exact and multiple <= _LARGEST_MULTIPLE else 1) / min(amounts)
