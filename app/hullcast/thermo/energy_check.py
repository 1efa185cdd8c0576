"""Checks a new set of phases against the other sets and against the learned hull."""

from collections.abc import Mapping, Sequence

import numpy as np

from hullcast.core.errors import quote, references_error
from hullcast.core.material import Material
from hullcast.models.networks import CompositionNetwork
from hullcast.thermo.energy_scale import MANY, SCALE_REMEDY, check_same_scale
from hullcast.thermo.hull import Phase

# In eV/atom.
_LOWEST_BELOW_LEARNED_HULL = -1.2
_TYPICAL_DISTANCE_TO_LEARNED_HULL = (-0.4, 1.0)


def check_new_set(
    rows: Mapping[int, Phase],
    others: Mapping[str, Sequence[Phase]],
    model: CompositionNetwork,
    *,
    is_public: bool,
) -> None:
    """Refuses energies that seem to be on another scale. `rows` are keyed by row number."""
    phases = list(rows.values())
    for name, known in others.items():
        if is_public:
            check_same_scale(known, phases, f"The stored set {quote(name)}", "the public table")
        else:
            check_same_scale(phases, known, "The file", f"the set {quote(name)}")
    if not is_public:
        check_against_model(model, rows)


def check_against_model(model: CompositionNetwork, rows: Mapping[int, Phase]) -> None:
    """Catches gross faults only, but needs no overlap with known phases."""
    rows = {n: phase for n, phase in rows.items() if model.card.supports(phase.composition.numbers)}
    if not rows:
        return
    hull = model.hull_energies([Material(phase.composition) for phase in rows.values()])
    distances = np.array([phase.formation_energy for phase in rows.values()]) - hull
    low, high = _TYPICAL_DISTANCE_TO_LEARNED_HULL
    is_shifted = len(rows) >= MANY and not low <= np.median(distances) <= high
    if is_shifted or distances.min() < _LOWEST_BELOW_LEARNED_HULL:
        worst = int(
            distances.argmax() if is_shifted and np.median(distances) > 0 else distances.argmin()
        )
        number, phase = list(rows.items())[worst]
        raise references_error(
            f"Row {number}: {phase.formation_energy:g} for {phase.composition.as_written} is "
            f"far from the {hull[worst]:.2f} expected of a stable phase there. These may be total "
            f"energies, or on another scale. {SCALE_REMEDY}"
        )
