"""Whether a composition can be charge neutral, with the oxidation states that a chemist expects."""

from functools import lru_cache
from itertools import pairwise

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, by_electronegativity

# The oxidation states in everyday solids. Ions with bonds between like atoms, such as peroxide, are
# left out.
_ELEMENTS_BY_STATES: dict[tuple[int, ...], str] = {
    (-1,): "F",
    (-2,): "O",
    (-1, 1): "H",
    (-1, 5, 7): "Cl Br I",
    (-2, 4, 6): "S Se Te",
    (-3, 3, 5): "N P As Sb Bi",
    (-3, 3): "B",
    (-4, 4): "Si",
    (-4, 2, 4): "C Ge",
    (1,): "Li Na K Rb Cs Fr Ag",
    (2,): "Be Mg Ca Sr Ba Ra Zn Cd",
    (3,): "Al Ga Sc Y La Nd Pm Gd Dy Ho Er Tm Lu Ac",
    (4,): "Zr Hf Th Po",
    (1, 2): "Cu Hg",
    (1, 3): "In Tl Au",
    (2, 3): "Fe Ni Sm Eu Yb",
    (2, 3, 4): "Co",
    (2, 4): "Sn Pb Pd Pt",
    (2, 4, 6, 8): "Xe",
    (3, 4): "Ti Ce Pr Tb Rh",
    (4, 5): "Pa",
    (2, 3, 4, 5): "V Ru",
    (2, 3, 4, 6): "Cr",
    (2, 3, 4, 7): "Mn",
    (3, 4, 5): "Nb Ta Ir",
    (3, 4, 5, 6): "Mo U Np Pu",
    (4, 5, 6): "W",
    (4, 5, 6, 7): "Tc Re",
    (4, 5, 6, 7, 8): "Os",
}
_STATES = {
    ATOMIC_NUMBERS[symbol]: states
    for states, symbols in _ELEMENTS_BY_STATES.items()
    for symbol in symbols.split()
}
_NON_METAL_SYMBOLS = "H He B C N O F Ne Si P S Cl Ar As Se Br Kr Te I Xe"
_NON_METALS = {ATOMIC_NUMBERS[symbol] for symbol in _NON_METAL_SYMBOLS.split()}


def highest_state(z: int) -> int:
    """The most electrons that an atom ordinarily gives up."""
    return max(0, *_STATES.get(z, (0,)))


def can_be_neutral(composition: Composition) -> bool:
    """Whether its charges can balance. Alloys pass, and a metal may mix two states, as in Fe3O4.

    >>> can_be_neutral(Composition.of({26: 3, 8: 4})), can_be_neutral(Composition.of({3: 1, 8: 1}))
    (True, False)
    """
    if len(composition.numbers) == 1 or _NON_METALS.isdisjoint(composition.numbers):
        return True
    counts = dict(zip(composition.numbers, composition.counts, strict=True))
    atoms = [(z, counts[z]) for z in by_electronegativity(counts)]
    # Every cation must be less electronegative than every anion.
    return any(
        _reachable(atoms[:split], +1) & _reachable(atoms[split:], -1)
        for split in range(1, len(atoms))
    )


def _reachable(atoms: list[tuple[int, int]], sign: int) -> int:
    """A bit mask: bit n is set where the atoms' charges of this sign can add up to n."""
    totals = 1
    for z, count in atoms:
        previous, totals = totals, 0
        for charge in _charges(z, count, sign):
            totals |= previous << charge
    return totals


@lru_cache(maxsize=4096)
def _charges(z: int, count: int, sign: int) -> frozenset[int]:
    states = [abs(state) for state in _STATES.get(z, ()) if state * sign > 0]
    charges = {state * count for state in states}
    if z not in _NON_METALS:
        for low, high in pairwise(states):
            charges.update(range(low * count, high * count, high - low) if high - low <= 2 else ())
    return frozenset(charges)


# The charges of the ions that batteries move.
ION_CHARGES = {"Li": 1, "Na": 1, "K": 1, "Mg": 2, "Ca": 2, "Zn": 2, "Al": 3}
