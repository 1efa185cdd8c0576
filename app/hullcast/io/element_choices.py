"""Choices of elements, such as `Li`, `3d metals` or `P, Si, S`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import InputError, quote
from hullcast.core.limits import FORMULA_CHARACTERS

_ROWS = {
    "3d metals": "Sc Ti V Cr Mn Fe Co Ni Cu Zn",
    "4d metals": "Y Zr Nb Mo Tc Ru Rh Pd Ag Cd",
    "5d metals": "Hf Ta W Re Os Ir Pt Au Hg",
}
GROUPS = _ROWS | {
    "transition metals": " ".join(_ROWS.values()),
    "alkali metals": "Li Na K Rb Cs",
    "alkaline earth metals": "Be Mg Ca Sr Ba",
    "lanthanides": "La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu",
    "actinides": "Ac Th Pa U Np Pu",
    "pnictogens": "N P As Sb Bi",
    "chalcogens": "O S Se Te",
    "halogens": "F Cl Br I",
}
# The words that people add to a group's name, or leave out.
_TRIMMINGS = re.compile(r"^any|(?<=\dd).?transition|metals?$|s$|[\s_-]")
_TRIMMED_GROUPS = {_TRIMMINGS.sub("", name): symbols for name, symbols in GROUPS.items()}


class Choice(NamedTuple):
    named: frozenset[int]  # one by one
    grouped: frozenset[int]


def read_choice(typed: str | Sequence[str]) -> Choice:
    """Symbols and names of groups, in a list or between commas."""
    if len(typed) > FORMULA_CHARACTERS or sum(map(len, typed)) > 2 * FORMULA_CHARACTERS:
        raise InputError("invalid_system", "A choice is too long. List each element once.")
    text = typed if isinstance(typed, str) else ",".join(typed)
    named, grouped = [], []
    for part in map(str.strip, re.split(r"[,;|/]|\bor\b", text)):
        if symbols := _TRIMMED_GROUPS.get(_TRIMMINGS.sub("", part.lower())):
            grouped += symbols.split()
        elif all(symbol in ATOMIC_NUMBERS for symbol in part.split()):
            named += part.split()
        else:
            remedy = (
                f"Did you mean {part.title()}?"
                if part.title() in ATOMIC_NUMBERS
                else f"The groups are {', '.join(GROUPS)}."
            )
            raise InputError("invalid_system", f"{quote(part)} is no element or group. {remedy}")
    if not named and not grouped:
        raise InputError("invalid_system", "A choice is empty.")
    return Choice(*(frozenset(ATOMIC_NUMBERS[s] for s in symbols) for symbols in (named, grouped)))


def read_replacements(typed: Sequence[str]) -> dict[str, str]:
    """
    >>> read_replacements(["Fe=Mn,Co", "Li=vacancy"])
    {'Fe': 'Mn,Co', 'Li': 'vacancy'}
    """
    pairs = [re.split(r"=|:|->|→", text, maxsplit=1) for text in typed]
    if any(len(pair) < 2 for pair in pairs):
        raise InputError("invalid_request", "Write each replacement like Fe=Mn,Co or Li=vacancy.")
    replacements: dict[str, list[str]] = {}
    for element, choices in pairs:
        replacements.setdefault(element.strip(), []).append(choices)
    return {element: ",".join(choices) for element, choices in replacements.items()}


def read_fractions(typed: Sequence[str]) -> list[float]:
    """
    >>> read_fractions(["0.25,0.5", "1"])
    [0.25, 0.5, 1.0]
    """
    try:
        return list(map(float, " ".join(typed).replace(",", " ").split()))
    except ValueError:
        raise InputError("invalid_request", "Write the fractions like 0.25,0.5,1.") from None
