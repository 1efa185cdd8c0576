"""What the hand-typed inputs of simulation programs share: comments, numbers and species labels."""

import re
from collections.abc import Sequence
from contextlib import suppress

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import quote
from hullcast.io.structures.cell import refusal
from hullcast.io.typography import PLAIN_CHARACTERS

_FORTRAN_EXPONENT = re.compile(r"(?<=[0-9.])[dD](?=[-+]?[0-9])")
# ASE would work out 1/2/2 from the right.
_ARITHMETIC = re.compile(r"(?!.*/[^*+]*/).{1,100}")
NUMBERS = ATOMIC_NUMBERS | {"D": 1}


def bare_lines(text: str) -> list[str]:
    """The lines that say something, without their comments and with numbers as Python has them."""
    text = _FORTRAN_EXPONENT.sub("e", re.sub("[#!].*", "", text.translate(PLAIN_CHARACTERS)))
    return [" ".join(words) for line in text.split("\n") if (words := line.split())]


def three_numbers(line: str, start: int = 0) -> list[float]:
    """From the word at `start`. They may be expressions such as 1/3."""
    from ase.io.espresso import infix_float  # slow to import

    words = line.replace(", ", " ").split()[start : start + 3]
    if len(words) == 3 and all(map(_ARITHMETIC.fullmatch, words)):
        with suppress(ValueError, TypeError, ArithmeticError):
            return list(map(infix_float, words))
    raise refusal(f"The line {quote(line)} should give three numbers.")


def elements_named(label: str) -> list[int]:
    """The elements that a label may stand for, the likeliest first. CA is calcium or a carbon."""
    symbols = dict.fromkeys((label[:2].title(), label[:1].upper()))
    return [NUMBERS[symbol] for symbol in symbols if symbol in NUMBERS]


def element_of(label: str) -> int:
    """For a label that starts with a whole symbol, such as Fe1, FE or Fe_up."""
    if (symbol := re.split("[^A-Za-z]", label)[0].title()) not in NUMBERS:
        raise refusal(f"The species {quote(label)} names no element.")
    return NUMBERS[symbol]


def only_one(found: Sequence[str], subject: str, wanted: str) -> str:
    if len(found) != 1:
        raise refusal(f"The {subject} needs one {wanted}, and has {len(found)}.")
    return found[0]
