"""Writes a composition as a chemist would, for when nobody has spelt it for us."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from pymatgen.core import Composition, Element

from hullcast.core.elements import SYMBOLS

_HYDROGEN, _NITROGEN, _OXYGEN = 1, 7, 8
_ELEMENTS = {z: Element(symbol) for z, symbol in SYMBOLS.items()}
_METALS = {z for z, element in _ELEMENTS.items() if element.is_metal}
# IUPAC's sequence of the elements, which runs from the usual cations to the usual anions.
_PLACES = {z: float(element.data.get("IUPAC ordering", z)) for z, element in _ELEMENTS.items()}
_LARGE_CATIONS = {81, 82, 83}  # Tl, Pb and Bi
_BEFORE_TRANSITION_METALS = _PLACES[21] + 0.5
_BEFORE_NONMETALS = _PLACES[5] - 0.5


def in_writing_order(numbers: Collection[int]) -> list[int]:
    """IUPAC's order, as in PbTe and ZnAl2O4, but for oxides such as PbTiO3 and KH2PO4."""
    return _ordered(tuple(numbers))


def write_formula(amounts: Mapping[int, float]) -> str:
    """From amounts by atomic number.

    >>> write_formula({8: 4, 13: 2, 30: 1}), write_formula({1: 2, 8: 2, 12: 1})
    ('ZnAl2O4', 'Mg(OH)2')
    """
    terms = {z: SYMBOLS[z] + subscript(amounts[z]) for z in in_writing_order(amounts)}
    if amounts.keys() - _METALS == {_HYDROGEN, _OXYGEN} and len(amounts) > 2:
        hydroxyls = amounts[_HYDROGEN]
        if hydroxyls == amounts[_OXYGEN]:
            terms[_HYDROGEN] = ""
            terms[_OXYGEN] = "OH" if hydroxyls == 1 else f"(OH){subscript(hydroxyls)}"
    formula = "".join(terms.values())
    # Gases and peroxides, such as O2 and Li2O2.
    return str(Composition.special_formulas.get(formula, formula))


def subscript(amount: float) -> str:
    if amount % 1:
        return f"{amount:.12f}".rstrip("0").rstrip(".")
    return "" if amount == 1 else str(int(amount))


@lru_cache(maxsize=4096)
def _ordered(numbers: tuple[int, ...]) -> list[int]:
    places = {z: _PLACES[z] for z in numbers}
    if _OXYGEN in places:
        places |= {z: _BEFORE_TRANSITION_METALS + z / 1000 for z in _LARGE_CATIONS & places.keys()}
        # With a metal, or more than three elements, hydrogen beside nitrogen is likely ammonium.
        if _HYDROGEN in places and (_NITROGEN not in places or len(places) == 3):
            places[_HYDROGEN] = _BEFORE_NONMETALS
    return sorted(places, key=places.__getitem__)
