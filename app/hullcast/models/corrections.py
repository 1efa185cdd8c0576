"""The Materials Project's MP2020 corrections, which put a potential's energies on its scale.

Wang et al., Scientific Reports 11, 15496, 2021. pymatgen's `MaterialsProject2020Compatibility`
is the reference, and the tests compare with it. It takes longer than a whole relaxation.
"""

from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from monty.serialization import loadfn
from pymatgen.core import Element, Species

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, ELECTRONEGATIVITIES, SYMBOLS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import bonds_within
from hullcast.features.frames import Frame

_HYDROGEN, _OXYGEN, _FLUORINE, _SULFUR = 1, 8, 9, 16


def _by_number(**by_symbol: float) -> dict[int, float]:
    return {ATOMIC_NUMBERS[symbol]: energy for symbol, energy in by_symbol.items()}


# All in eV for each atom of the element.
_ANIONS = _by_number(
    H=-0.179, N=-0.361, F=-0.462, Si=0.071, Cl=-0.614, Se=-0.472, Br=-0.534, Sb=-0.192, Te=-0.422,
    I=-0.379,
)  # fmt: skip
# For mixing GGA+U with GGA, in oxides and fluorides.
_HUBBARD = _by_number(
    V=-1.7, Cr=-1.999, Mn=-1.668, Fe=-2.256, Co=-1.638, Ni=-2.541, Mo=-3.202, W=-4.438
)
_OXIDE, _PEROXIDE, _SUPEROXIDE, _OZONIDE, _SULFIDE = -0.687, -0.465, -0.161, 0.0, -0.503
# The longest bond of each kind, in Å.
_HYDROXYL_BOND, _SUPEROXIDE_BOND, _PEROXIDE_BOND = 0.9765, 1.4175, 1.5645
_MOLECULE_BONDS = _by_number(H=0.8, N=1.135, F=1.55, Cl=2.1, Br=2.4, I=2.76)
_FIRST_SHELL = 0.4  # Å beyond the nearest neighbour
# Oxidation states are not guessed for a formula with more atoms.
_MOST_GUESSED_ATOMS = 20


def mp2020_correction(frame: Frame) -> float:
    """In eV/atom."""
    composition = frame.crystal.composition
    if len(composition.numbers) == 1:
        return 0.0
    energies = dict(_composition_corrections(composition))
    if _OXYGEN in composition.numbers:
        energies[_OXYGEN] = _oxygen_correction(frame)
    if _SULFUR in composition.numbers and not _has_sulfate(frame):
        energies[_SULFUR] = _SULFIDE
    shares = zip(composition.numbers, composition.fractions, strict=True)
    return sum(energies.get(z, 0.0) * share for z, share in shares)


def miscorrected_molecules(crystal: Crystal) -> list[int]:
    """The elements that are corrected as anions, yet are partly neutral here, as in Cl2 or Cl3⁻."""
    if len(crystal.composition.numbers) == 1:
        return []

    def has_molecule(z: int) -> bool:
        bonds = bonds_within(crystal, _MOLECULE_BONDS[z], np.flatnonzero(crystal.numbers == z))
        return bool((crystal.numbers[bonds.site] == z).any())

    composition = crystal.composition
    corrected = [z for z in _composition_corrections(composition) if z in _MOLECULE_BONDS]
    return [z for z in corrected if _is_in_surplus(z, composition) or has_molecule(z)]


def _is_in_surplus(anion: int, composition: Composition) -> bool:
    """Whether the rest can't give each atom an electron, even in their highest known states."""
    counts = dict(zip(composition.numbers, composition.counts, strict=True))
    atoms = counts.pop(anion)
    # pymatgen gives the noble gases no states, though XeO4 exists.
    return atoms > sum(
        (Element(SYMBOLS[z]).max_oxidation_state or 8) * n for z, n in counts.items()
    )


@lru_cache(maxsize=4096)
def _composition_corrections(composition: Composition) -> dict[int, float]:
    anion = max(composition.numbers, key=ELECTRONEGATIVITIES.__getitem__)
    energies = {
        z: _ANIONS[z]
        for z in composition.numbers
        if z in _ANIONS and (z == anion or _likeliest_states(composition).get(z, 0.0) <= -1)
    }
    return energies | _HUBBARD if anion in (_OXYGEN, _FLUORINE) else energies


def _oxygen_correction(frame: Frame) -> float:
    centres, ends, lengths = _bonds_of(frame, _OXYGEN)
    if (lengths[ends == _HYDROGEN] < _HYDROXYL_BOND).any():
        return _OXIDE
    short = centres[(ends == _OXYGEN) & (lengths < _SUPEROXIDE_BOND)]
    if len(short):
        return _OZONIDE if len(short) > len(set(short.tolist())) else _SUPEROXIDE
    return _PEROXIDE if (lengths[ends == _OXYGEN] < _PEROXIDE_BOND).any() else _OXIDE


def _has_sulfate(frame: Frame) -> bool:
    """Whether some sulfur's nearest neighbours are more electronegative than it is."""
    centres, ends, lengths = _bonds_of(frame, _SULFUR)
    for centre in set(centres.tolist()):
        own = np.flatnonzero(centres == centre)
        nearest = own[np.argsort(lengths[own])[:4]]
        shell = ends[nearest[lengths[nearest] < lengths[nearest[0]] + _FIRST_SHELL]]
        if np.mean([ELECTRONEGATIVITIES[z] for z in shell]) > ELECTRONEGATIVITIES[_SULFUR] + 1e-9:
            return True
    return False


def _bonds_of(frame: Frame, element: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bond's centre, the element at its other end, and its length."""
    numbers, bonds = frame.crystal.numbers, frame.bonds
    own = numbers[frame.orbits.centres][bonds.centre] == element
    return bonds.centre[own], numbers[bonds.site[own]], np.linalg.norm(bonds.vector[own], axis=1)


@lru_cache(maxsize=16)
def _likeliest_states(composition: Composition) -> dict[int, float]:
    """Each element's mean oxidation state in the neutral assignment commonest in the ICSD."""
    if sum(composition.counts) > _MOST_GUESSED_ATOMS:
        return {}
    # By total charge so far: the best score, and each element's share of the charge.
    best: dict[int, tuple[int, tuple[int, ...]]] = {0: (0, ())}
    for z, count in zip(composition.numbers, composition.counts, strict=True):
        extended: dict[int, tuple[int, tuple[int, ...]]] = {}
        for total, (score, charges) in best.items():
            for charge, gain in _best_scores(z, count).items():
                if score + gain > extended.get(total + charge, (-1,))[0]:
                    extended[total + charge] = (score + gain, (*charges, charge))
        best = extended
    if 0 not in best:
        return {}
    shares = zip(composition.numbers, best[0][1], composition.counts, strict=True)
    return {z: charge / count for z, charge, count in shares}


@cache
def _best_scores(z: int, count: int) -> dict[int, int]:
    """For each total charge that `count` atoms can have, the highest sum of ICSD occurrences."""
    if count == 1:
        element = Element(SYMBOLS[z])
        states = element.icsd_oxidation_states or element.common_oxidation_states
        return {state: _occurrences().get((z, state), 0) for state in states}
    scores: dict[int, int] = {}
    for total, score in _best_scores(z, count - 1).items():
        for state, gain in _best_scores(z, 1).items():
            scores[total + state] = max(scores.get(total + state, 0), score + gain)
    return scores


@cache
def _occurrences() -> dict[tuple[int, float | None], int]:
    table = loadfn(str(files("pymatgen.core") / "icsd_bv.yaml"))["occurrence"]
    species = map(Species.from_str, table)
    return {(s.Z, s.oxi_state): count for s, count in zip(species, table.values(), strict=True)}
