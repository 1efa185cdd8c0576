"""Whether a composition can be charge neutral, by SMACT's rules and oxidation states."""

from functools import cache

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS


def can_be_neutral(composition: Composition) -> bool:
    """As `smact_validity` with mixed valence and alloys.

    That function tries every assignment of states to atoms, so it is slow, and it answers no
    once there are too many, as for Mn7NiO8. This tracks only the total charges that can be reached.
    """
    symbols = [SYMBOLS[z] for z in composition.numbers]
    if len(symbols) == 1 or all(symbol in _metals() for symbol in symbols):
        return True
    atoms = sorted(
        zip(symbols, composition.counts, strict=True), key=lambda a: _electronegativity(a[0])
    )
    # Every cation must be less electronegative than every anion.
    return any(
        _reachable(atoms[:split], +1) & _reachable(atoms[split:], -1)
        for split in range(1, len(atoms))
        if _electronegativity(atoms[split - 1][0]) < _electronegativity(atoms[split][0])
    )


def _reachable(atoms: list[tuple[str, int]], sign: int) -> int:
    """A bit for each size of total charge that the atoms can carry with this sign."""
    totals = 1
    for symbol, count in atoms:
        states = [abs(state) for state in _oxidation_states().get(symbol, ()) if state * sign > 0]
        steps, atoms_per_step = (count, 1) if symbol in _mixed_valence() else (1, count)
        for _ in range(steps):
            previous, totals = totals, 0
            for state in states:
                totals |= previous << state * atoms_per_step
    return totals


# SMACT takes a second to import, and only screens need it.
@cache
def _oxidation_states() -> dict[str, list[int]]:
    from smact.utils.oxidation import ICSD24OxStatesFilter

    table = ICSD24OxStatesFilter().filter(consensus=3, include_zero=False, commonality="low")
    rows = zip(table["element"], table["oxidation_state"], strict=True)
    return {symbol: [int(state) for state in states.split()] for symbol, states in rows}


@cache
def _metals() -> frozenset[str]:
    from smact import metals

    return frozenset(metals)


@cache
def _mixed_valence() -> frozenset[str]:
    from smact.screening import MIXED_VALENCE_ELEMENTS

    return frozenset(MIXED_VALENCE_ELEMENTS)


@cache
def _electronegativity(symbol: str) -> float:
    from smact import Element

    return float(Element(symbol).pauling_eneg or 0.0)
