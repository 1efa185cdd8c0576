"""Adds up the atoms of a formula in plain notation."""

import re
import unicodedata
from fractions import Fraction

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.limits import BRACKET_DEPTH
from hullcast.io.formulas.markup import ADDUCT_DOT, FormulaError

Amounts = dict[int, int | Fraction]

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+|/[0-9]+)?(?:e[+-]?[0-9]+|E[+-][0-9]+)?")
_SMALL_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,5}")
_SYMBOL = re.compile(r"[A-Z][a-z]?")
_VARIABLE = re.compile(r"[-+±/]?[0-9.]*[xyzδ]|[-+±][0-9.]*[a-zα-ω]|n(?![a-z])|\([-+0-9.]*[xyzδn]")
_LARGEST_AMOUNT = 10**6
_DECIMALS = 9


def count_atoms(formula: str) -> Amounts:
    total: Amounts = {}
    for part in formula.split(ADDUCT_DOT):
        if part != formula and re.match(r"[xyzn][A-Z(]", part):
            raise FormulaError(f"the amount of {part[1:]} is not a number")
        reader = _Reader(part)
        multiple = reader.amount("the compound")
        _add(total, reader.group(depth=0), multiple)
    # Brackets multiply their amounts.
    if not all(
        amount * 10**_DECIMALS >= 1 and amount <= _LARGEST_AMOUNT for amount in total.values()
    ):
        raise FormulaError("its amounts must come to between a billionth and a million")
    return total


def _add(total: Amounts, amounts: Amounts, multiple: int | Fraction) -> None:
    for z, amount in amounts.items():
        total[z] = total.get(z, 0) + amount * multiple


class _Reader:
    def __init__(self, text: str) -> None:
        self.rest = text

    def group(self, depth: int, closing: str = "") -> Amounts:
        amounts: Amounts = {}
        while self.rest[:1] != closing:
            if not self.rest:
                raise FormulaError(f"a bracket is not closed: {closing!r} is missing")
            if self.rest[0] in _CLOSING:
                if depth == BRACKET_DEPTH:
                    raise FormulaError(f"its brackets are more than {BRACKET_DEPTH} deep")
                inner = self.group(depth + 1, _CLOSING[self._take(1)])
                _add(amounts, inner, self.amount("a bracket"))
            else:
                symbol = self._symbol()
                number = ATOMIC_NUMBERS["H" if symbol == "D" else symbol]
                _add(amounts, {number: 1}, self.amount(symbol))
        self._take(len(closing))
        if not amounts:
            raise FormulaError("a part of it names no element")
        return amounts

    def amount(self, owner: str) -> int | Fraction:
        number = _NUMBER.match(self.rest)
        written = self._take(number.end()) if number else "1"
        if owner != "the compound" and _VARIABLE.match(self.rest):
            raise FormulaError(
                f"the amount of {owner} is not a number. Put in the value that you mean"
            )
        if _SMALL_WHOLE_NUMBER.fullmatch(written):
            return int(written)
        if re.match("0[0-9]", written):
            raise FormulaError(f"the amount {written} starts with a zero")
        if re.search(r"/0+$|/.*e|e[0-9]|e.0*[1-9][0-9]{2}", written, re.I):
            raise FormulaError(f"{written} is not a usable amount")
        amount = int(written) if written.isdigit() else Fraction(written)
        if amount > _LARGEST_AMOUNT:
            raise FormulaError(f"{written} is not a usable amount")
        if re.search("[.eE]", written):
            amount = round(Fraction(amount), _DECIMALS)
        if amount == 0:
            raise FormulaError(f"{owner} has an amount of zero")
        return amount

    def _symbol(self) -> str:
        match = _SYMBOL.match(self.rest)
        if not match:
            raise FormulaError(self._why_unreadable())
        symbol = match[0]
        if symbol not in ATOMIC_NUMBERS and symbol[0] in ATOMIC_NUMBERS and symbol[1:] in "xyz":
            symbol = symbol[0]
        if symbol not in ATOMIC_NUMBERS and symbol != "D":
            name = re.match(r"[A-Z][a-z]+|[A-Z][ADEGJLMQRTXZ]*(?![a-z])", self.rest)
            raise FormulaError(f"{name[0] if name else symbol} is not an element")
        return self._take(len(symbol))

    def _why_unreadable(self) -> str:
        character = self.rest[0]
        if character in _CLOSING.values():
            return f"the bracket {character!r} closes nothing"
        if character == ",":
            return "a comma lists elements whose shares are not given. Write as in Mg1.8Fe0.2SiO4"
        if character == ":":
            return "the amount of dopant is not given. Write as in Zn0.98Al0.02O"
        if character in "-/@+":
            return (
                f"{character!r} joins the parts of a mixture or a system, not of one compound. "
                "Give one formula, or screen the system"
            )
        if character == "\ufffd":
            return "a character was lost in saving. Save the file as UTF-8"
        if character.isascii() and character.islower():
            return f"element symbols start with a capital letter, and {character!r} does not"
        name = "" if character.isascii() else f" ({unicodedata.name(character, 'unnamed').lower()})"
        return f"{character!r}{name} has no meaning there"

    def _take(self, length: int) -> str:
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken
