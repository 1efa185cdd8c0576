"""Checks a table's energies against the learned hull, for where no known phases overlap it."""

from collections.abc import Mapping

import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
from hullcast.core.material import Material
from hullcast.models.registry import COMPOSITION_MODEL, Registry
from hullcast.thermo.energy_scale import MANY, SCALE_REMEDY
from hullcast.thermo.phases import Phase

# In eV/atom.
_LOWEST_BELOW_LEARNED_HULL = -1.2
_TYPICAL_DISTANCE_TO_LEARNED_HULL = (-0.4, 1.0)


def check_against_model(models: Registry, rows: Mapping[int, Phase]) -> None:
    """Catches gross faults only. `rows` are keyed by their row number."""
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
    is_shifted = len(rows) >= MANY and not low <= np.median(distances) <= high
    if is_shifted or distances.min() < _LOWEST_BELOW_LEARNED_HULL:
        worst = int(
            distances.argmax() if is_shifted and np.median(distances) > 0 else distances.argmin()
        )
        number, phase = list(rows.items())[worst]
        raise InputError(
            "invalid_references",
            f"Row {number}: {phase.formation_energy:g} for {phase.composition.formula} is far from "
            f"the {hull[worst]:.2f} expected of a stable phase there. These may be total energies, "
            f"or on another scale. {SCALE_REMEDY}",
        )
