"""Checks that imports are formation energies in eV/atom, on the Materials Project's scale.

One energy that is too low spoils the hull of its whole system, so low ones are judged strictly.
High ones may just be metastable phases.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hullcast.chemistry.composition import Composition
from hullcast.chemistry.elements import SYMBOLS
from hullcast.chemistry.material import Material
from hullcast.inference.registry import COMPOSITION_MODEL, Registry
from hullcast.problems import InputError
from hullcast.thermo.phases import Phase

# All in eV/atom. No known compound lies below -4.5.
_POSSIBLE_ENERGIES = (-4.7, 6.0)
_LOWEST_ELEMENT = -0.05
_LOWEST_SINGLE_SHIFT = -0.3
# The shifts that are allowed where sets share few compositions, and where they share more.
_FEW_SHIFTS = (-0.15, 0.5)
_MANY_SHIFTS = (-0.04, 0.08)
_MANY = 3
_LOWEST_BELOW_LEARNED_HULL = -1.2
_TYPICAL_DISTANCE_TO_LEARNED_HULL = (-0.4, 1.0)

_NEEDED = (
    "References need formation energies in eV/atom, on the GGA/GGA+U scale with MP2020 corrections."
)
_OVERRIDE = "If that is what these are, pass --same-scale."


def check_energy(phase: Phase) -> None:
    formula, energy = phase.composition.formula, phase.formation_energy
    if abs(energy) > 20:
        guess = "kJ/mol, meV, or a total energy of a whole cell"
    elif not _POSSIBLE_ENERGIES[0] <= energy <= _POSSIBLE_ENERGIES[1]:
        guess = "a total energy, or an energy for each formula unit"
    elif len(phase.composition.numbers) == 1 and energy < _LOWEST_ELEMENT:
        guess = "a total energy, since an element's formation energy is zero or more"
    else:
        return
    raise InputError(
        "invalid_references", f"{energy:g} for {formula} looks like {guess}. {_NEEDED}"
    )


def check_same_scale(
    phases: Sequence[Phase], trusted: Sequence[Phase], subject: str, trusted_name: str
) -> None:
    """Compare the lowest energies of the compounds that both hold."""
    ours, theirs = _lowest(phases), _lowest(trusted)
    shared = [c for c in ours if c in theirs and len(c.numbers) > 1]
    if not shared:
        return
    shifts = np.array([ours[c] - theirs[c] for c in shared])
    low, high = _MANY_SHIFTS if len(shifts) >= _MANY else _FEW_SHIFTS
    if np.median(shifts) < low or shifts.min() < _LOWEST_SINGLE_SHIFT:
        example = shared[shifts.argmin()]
    elif np.quantile(shifts, 0.25) > high:
        example = shared[shifts.argmax()]
    else:
        return
    raise InputError(
        "invalid_references",
        f"{subject} seems to be on another energy scale than {trusted_name}: {example.formula} has "
        f"{ours[example]:.3f} against {theirs[example]:.3f}, and the median difference over "
        f"{len(shared)} shared compounds is {np.median(shifts):+.3f} eV/atom. "
        f"{_NEEDED} {_OVERRIDE}",
    )


def check_against_model(models: Registry, rows: Mapping[int, Phase]) -> None:
    """Catches gross faults where no other set overlaps."""
    model = models[COMPOSITION_MODEL]
    supported = set(model.card.supported_elements)
    rows = {
        n: p for n, p in rows.items() if all(SYMBOLS[z] in supported for z in p.composition.numbers)
    }
    if not rows:
        return
    hull = model.run([Material(phase.composition) for phase in rows.values()])["hull_energy"]
    distances = np.array([phase.formation_energy for phase in rows.values()]) - hull
    low, high = _TYPICAL_DISTANCE_TO_LEARNED_HULL
    is_shifted = len(rows) >= _MANY and not low <= np.median(distances) <= high
    if is_shifted or distances.min() < _LOWEST_BELOW_LEARNED_HULL:
        worst = int(
            distances.argmax() if is_shifted and np.median(distances) > 0 else distances.argmin()
        )
        number, phase = list(rows.items())[worst]
        raise InputError(
            "invalid_references",
            f"Row {number}: {phase.formation_energy:g} for {phase.composition.formula} is far from "
            f"the {hull[worst]:.2f} expected of a stable phase there. These may be total energies, "
            f"or on another scale. {_NEEDED} {_OVERRIDE}",
        )


def _lowest(phases: Sequence[Phase]) -> dict[Composition, float]:
    return dict(sorted(phases, key=lambda phase: -phase.formation_energy))
