"""Chemical systems as people type them."""

import re
from collections.abc import Sequence

from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, quote
from hullcast.core.limits import FORMULA_CHARACTERS
from hullcast.core.notation import in_writing_order
from hullcast.io.typography import PLAIN_CHARACTERS

MOST_ELEMENTS = 6


def read_system(typed: str | Sequence[str]) -> tuple[int, ...]:
    """Atomic numbers, in ascending order, from `Mn-Ni-O` or a list of symbols."""
    if len(typed) > FORMULA_CHARACTERS:
        raise InputError("invalid_system", f"A system has 2 to {MOST_ELEMENTS} elements.")
    parts = (
        re.split(r"[-,\s]", typed.translate(PLAIN_CHARACTERS)) if isinstance(typed, str) else typed
    )
    symbols = [part.strip() for part in parts if part.strip()]
    for symbol in symbols:
        read_element(symbol, remedy="Write a system as Mn-Ni-O.")
        if symbols.count(symbol) > 1:
            raise InputError("invalid_system", f"The system names {symbol} twice.")
    if not 2 <= len(symbols) <= MOST_ELEMENTS:
        detail = f"A system has 2 to {MOST_ELEMENTS} elements, and this one has {len(symbols)}."
        raise InputError("invalid_system", detail)
    return tuple(sorted(ATOMIC_NUMBERS[symbol] for symbol in symbols))


def read_element(typed: str, remedy: str = "Write its symbol, such as Li.") -> int:
    if (symbol := typed.strip()) not in ATOMIC_NUMBERS:
        remedy = f"Did you mean {symbol.title()}?" if symbol.title() in ATOMIC_NUMBERS else remedy
        raise InputError("invalid_system", f"{quote(symbol)} is not an element. {remedy}")
    return ATOMIC_NUMBERS[symbol]


def system_name(system: Sequence[int]) -> str:
    return "-".join(SYMBOLS[z] for z in in_writing_order(system))
