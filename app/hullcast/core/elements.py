"""Element symbols and atomic numbers."""

from pymatgen.core import Element

SYMBOLS: dict[int, str] = {z: Element.from_Z(z).symbol for z in range(1, 119)}
ATOMIC_NUMBERS: dict[str, int] = {symbol: z for z, symbol in SYMBOLS.items()}

# Property tables and networks stop at plutonium, as the Materials Project does.
MAX_ATOMIC_NUMBER = 94

# Formulas are written as the Materials Project writes them, in order of electronegativity.
WRITING_ORDER: dict[int, tuple[float, str]] = {
    z: (Element(symbol).data.get("X", 5.0), symbol) for z, symbol in SYMBOLS.items()
}
