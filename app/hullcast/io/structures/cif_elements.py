"""Which element each of a CIF's sites holds, and what its formula says that it should."""

import re
from collections.abc import Collection, Sequence

import pymatgen.core

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import quote
from hullcast.core.limits import FORMULA_CHARACTERS
from hullcast.core.quiet import quietly
from hullcast.io.structures.cell import refusal
from hullcast.io.structures.cif_blocks import Block

_NUMBERS = ATOMIC_NUMBERS | {"D": 1}
_WATER = re.compile(r"wat|ow(?![a-z])|h2o|w(?=\d|$)", re.I)
_HYDROXYL = re.compile(r"O-?[Hh]")
# Labels of light atoms often carry a suffix in capitals: HO1 is a hydrogen on an oxygen.
_MAYBE_SUFFIXED = re.compile(r"(?!C[LUR]|NI|HG)[HCNO][A-Z]")


def stated_formula(block: Block) -> dict[int, float]:
    """The amounts in `_chemical_formula_sum`, or none where it is absent or not a formula."""
    text = block.value("_chemical_formula_sum") or ""
    if len(text) > FORMULA_CHARACTERS or not re.fullmatch(r"[A-Za-z\d.() ]+", text):
        return {}
    try:
        with quietly():
            amounts = pymatgen.core.Composition(re.sub(r"D(?![a-z])", "H", text), strict=True)
    except (ValueError, OverflowError):
        return {}
    return {element.Z: amount for element, amount in amounts.items() if 0 < amount < 1e9}


def site_elements(
    labels: Sequence[str], types: Sequence[str], stated: Collection[int]
) -> list[int]:
    """Atomic numbers from the type symbols, or from the labels where those are missing."""
    if _NUMBERS.keys() >= {*types}:
        return [_NUMBERS[kind] for kind in types]
    is_all_capitals = any(
        label[:2].isupper() and label[:2].title() in _NUMBERS and not _MAYBE_SUFFIXED.match(label)
        for label in labels
        if label[1:2].isalpha()
    )
    return [
        _from_label(label, stated, is_all_capitals)
        if kind in ("", "?", ".")
        else _from_type(kind, stated)
        for label, kind in zip(labels, types, strict=True)
    ]


def implied_hydrogens(
    labels: Sequence[str], types: Sequence[str], numbers: Sequence[int]
) -> list[int]:
    """Hydrogens that each oxygen site's name implies: two for water, one for hydroxyl."""
    if ATOMIC_NUMBERS["O"] not in numbers:
        return [0] * len(numbers)
    # OH2 is water, unless it is the second of several hydroxyls.
    is_numbered = any(re.fullmatch(r"O-?H[13-9]", label, re.I) for label in labels)

    def implied(name: str) -> int:
        if _WATER.match(name) or (name == "OH2" and not is_numbered):
            return 2
        return 1 if _HYDROXYL.match(name) else 0

    return [
        max(implied(label), implied(kind)) if number == ATOMIC_NUMBERS["O"] else 0
        for label, kind, number in zip(labels, types, numbers, strict=True)
    ]


def _from_type(kind: str, stated: Collection[int]) -> int:
    symbol = re.fullmatch(r"([A-Za-z]{1,2})[\d.+-]*", kind)
    if symbol and symbol[1].title() in _NUMBERS and not re.match(r"N[HO]\d?$|N[HO]\d", kind):
        return _NUMBERS[symbol[1].title()]
    if re.match(r"N[HO]\d|CO3|CN$", kind):
        raise refusal(f"The site {quote(kind)} is a whole group. List each of its atoms.")
    return _from_label(kind, stated, is_all_capitals=True)


def _from_label(label: str, stated: Collection[int], is_all_capitals: bool) -> int:
    is_tungsten = label[:1] == "W" and label[:3].lower() != "wat" and (not stated or 74 in stated)
    if _WATER.match(label) and not is_tungsten:
        return ATOMIC_NUMBERS["O"]
    names = dict.fromkeys((label[:2].title(), label[:1].upper()))
    readings = [_NUMBERS[name] for name in names if name in _NUMBERS]
    if not readings or re.match(r"[A-Za-z]{1,2}[,/][A-Z]", label):
        raise refusal(
            f"The site {quote(label)} names no element. Give it an _atom_site_type_symbol."
        )
    if in_formula := [number for number in readings if number in stated]:
        return in_formula[0]
    could_be_suffixed = not is_all_capitals or label[:2] in ("HO", "OS")
    if len(readings) > 1 and _MAYBE_SUFFIXED.match(label) and could_be_suffixed:
        raise refusal(
            f"The site {quote(label)} could be {' or '.join(names)}. "
            "Add _atom_site_type_symbol or _chemical_formula_sum."
        )
    return readings[0]
