"""The Materials Project's MP2020 corrections, for a potential's energies and for DFT's alike.

Wang et al., Scientific Reports 11, 15496, 2021. pymatgen's `MaterialsProject2020Compatibility`
is the reference, and the tests compare with it. It takes longer than a whole relaxation.
"""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
from monty.serialization import loadfn
from pymatgen.core import Element, Species

from hullcast.core.arrays import Floats
from hullcast.core.batch import CrystalBatch
from hullcast.core.charge import highest_state
from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, ELECTRONEGATIVITIES, SYMBOLS
from hullcast.core.neighbours import bonds_of

_HYDROGEN, _OXYGEN, _SULFUR = 1, 8, 16
_PULLS = np.array([0.0, *ELECTRONEGATIVITIES.values()])
# Hydrogen ties with Ru, Pd, Os and Ir in electronegativity, and is then corrected or not as an
# entry happened to be ordered. In `train` it mostly is, except beside Pd.
_PALLADIUM = ATOMIC_NUMBERS["Pd"]
# The longest bond of each kind, in Å.
_HYDROXYL_BOND, _SUPEROXIDE_BOND, _PEROXIDE_BOND = 0.9765, 1.4175, 1.5645
_OXYGEN_BY_CHARGE = {1.0: "peroxide", 0.5: "superoxide", 0.33: "ozonide"}
_SULFUR_REACH, _FIRST_SHELL = 3.6, 0.4  # Å; the second is beyond the nearest neighbour
# Oxidation states are not guessed for a formula with more atoms. pymatgen's scheme stops at 20, but
# the Materials Project hands it the states, and `train` bears them out up to here.
_MOST_GUESSED_ATOMS = 50


def mp2020_corrections(batch: CrystalBatch) -> Floats:
    """In eV/atom."""
    corrections = np.array(list(map(_composition_correction, batch.compositions)))
    for element, by_crystal in ((_OXYGEN, _oxygen_corrections), (_SULFUR, _sulfur_corrections)):
        shares = batch.mean_of_atoms(1.0 * (batch.numbers == element))
        if shares.any():
            corrections += shares * (shares < 1) * by_crystal(batch)
    return corrections


def formula_correction(composition: Composition, oxide_type: str | None = None) -> float:
    """In eV/atom, where there is no cell, so that charges must stand in for the bonds of O and S.

    `oxide_type` is pymatgen's, such as `peroxide`, where it is known.
    """
    if len(composition.numbers) == 1:
        return 0.0
    shares = dict(zip(composition.numbers, composition.fractions, strict=True))
    total = _composition_correction(composition)
    if oxygen := shares.get(_OXYGEN):
        electrons = sum(share * highest_state(z) for z, share in shares.items() if z != _OXYGEN)
        guess = _OXYGEN_BY_CHARGE.get(round(electrons / oxygen, 2), "oxide")
        kind = oxide_type or guess
        total += oxygen * anion_correction(kind if kind in _OXYGEN_BY_CHARGE.values() else "oxide")
    if _SULFUR in shares and (
        max(_PULLS[z] for z in shares) == _PULLS[_SULFUR]
        or _likeliest_states(composition).get(_SULFUR, 0.0) < 0
    ):
        total += shares[_SULFUR] * anion_correction("S")
    return total


def anion_correction(name: str) -> float:
    """In eV for each atom of an element, or of a kind of oxygen such as `peroxide`."""
    return float(_constants()["CompositionCorrections"].get(name, 0.0))


def mixing_correction(symbol: str) -> float:
    """In eV for each atom of a metal that gets a Hubbard U, in an oxide or a fluoride."""
    return float(_constants()["GGAUMixingCorrections"]["O"].get(symbol, 0.0))


@cache
def _constants() -> Any:
    """From pymatgen's file. Its module takes seconds to import."""
    path = files("pymatgen.analysis") / "compatibility" / "MP2020Compatibility.yaml"
    return loadfn(str(path))["Corrections"]


@lru_cache(maxsize=4096)
def _composition_correction(composition: Composition) -> float:
    """All but those of O and S, which depend on their bonds."""
    if len(composition.numbers) == 1:
        return 0.0
    anion = max(composition.numbers, key=lambda z: (_PULLS[z], z == _PALLADIUM))
    # For mixing GGA+U with GGA, in oxides and fluorides.
    mixing = _constants()["GGAUMixingCorrections"].get(SYMBOLS[anion], {})
    total = 0.0
    for z, share in zip(composition.numbers, composition.fractions, strict=True):
        total += share * mixing.get(SYMBOLS[z], 0.0)
        energy = anion_correction(SYMBOLS[z]) * (z != _SULFUR)
        if energy and (z == anion or _likeliest_states(composition).get(z, 0.0) < 0):
            total += share * energy
    return total


def _oxygen_corrections(batch: CrystalBatch) -> Floats:
    centres = np.flatnonzero(batch.numbers[batch.centre_atoms] == _OXYGEN)
    bonds = bonds_of(batch, np.full(len(batch.numbers), _PEROXIDE_BOND / 2), centres)
    ends, lengths = batch.numbers[bonds.site], bonds.lengths

    def most(is_kind: np.ndarray) -> np.ndarray:
        """Of such bonds at any one oxygen of each crystal."""
        counts = np.bincount(bonds.centre[is_kind], minlength=len(batch.owners))
        return np.maximum.reduceat(counts, batch.first_centres[:-1])

    short = most((ends == _OXYGEN) & (lengths < _SUPEROXIDE_BOND))
    kinds = {
        "oxide": most((ends == _HYDROGEN) & (lengths < _HYDROXYL_BOND)) > 0,
        "ozonide": short > 1,
        "superoxide": short > 0,
        "peroxide": most(ends == _OXYGEN) > 0,
    }
    energies = list(map(anion_correction, kinds))
    return np.select(list(kinds.values()), energies, anion_correction("oxide"))


def _sulfur_corrections(batch: CrystalBatch) -> Floats:
    """None where some sulfur's nearest neighbours are more electronegative than it is."""
    centres = np.flatnonzero(batch.numbers[batch.centre_atoms] == _SULFUR)
    bonds = bonds_of(batch, np.full(len(batch.numbers), _SULFUR_REACH / 2), centres)
    order = np.lexsort((bonds.lengths, bonds.centre))
    lengths, nearest = bonds.lengths[order], np.searchsorted(bonds.centre, bonds.centre)
    is_in_shell = (np.arange(len(order)) < nearest + 4) & (
        lengths < lengths[nearest] + _FIRST_SHELL
    )
    pulls = _PULLS[batch.numbers[bonds.site[order]]] - _PULLS[_SULFUR]
    is_sulfate = np.bincount(bonds.centre, is_in_shell * pulls, len(batch.owners)) > 1e-9
    has_sulfate = np.bincount(batch.owners, is_sulfate) > 0
    return np.where(has_sulfate, 0.0, anion_correction("S"))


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
