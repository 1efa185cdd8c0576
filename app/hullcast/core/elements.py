"""Element symbols and atomic numbers."""

from collections.abc import Iterable

import numpy as np
from pymatgen.core import Element

SYMBOLS: dict[int, str] = {z: Element.from_Z(z).symbol for z in range(1, 119)}
ATOMIC_NUMBERS: dict[str, int] = {symbol: z for z, symbol in SYMBOLS.items()}
# Stands for an empty site, where an atomic number would.
VACANCY = 0
SITE_NAMES = {VACANCY: "vacancy", **SYMBOLS}

# Property tables and networks stop at plutonium, as the Materials Project does.
MAX_ATOMIC_NUMBER = 94

# For each atomic number, that of the element which models take in its place. Their data have no Yb,
# which is divalent with the public table's Yb_2 pseudopotential, and about as large as Ca.
WITH_STAND_INS = np.arange(len(SYMBOLS) + 1)
WITH_STAND_INS[ATOMIC_NUMBERS["Yb"]] = ATOMIC_NUMBERS["Ca"]

# Pauling's. The lightest noble gases have none, and attract no electrons.
ELECTRONEGATIVITIES: dict[int, float] = {
    z: Element(symbol).data.get("X", 0.0) for z, symbol in SYMBOLS.items()
}


def by_electronegativity(numbers: Iterable[int]) -> list[int]:
    return sorted(numbers, key=lambda z: (ELECTRONEGATIVITIES[z], z))
