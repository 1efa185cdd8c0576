"""The energy of a disordered structure, from its relaxed random orderings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hullcast.core.errors import Notice
from hullcast.core.material import Material
from hullcast.models.cards import Basis, Card
from hullcast.models.estimates import Estimates, rounded
from hullcast.models.potential_energies import RelaxingModel

if TYPE_CHECKING:
    from hullcast.models.registry import Registry

# Standard deviations on each side that hold 90%.
_SPREADS = 1.645


@dataclass(frozen=True)
class Disordered:
    """An `EnergyModel` that gives the orderings' mean, with their spread added to the interval."""

    model: RelaxingModel

    @property
    def card(self) -> Card:
        return self.model.card

    @property
    def registry(self) -> "Registry":
        return self.model.registry

    @property
    def fingerprint(self) -> str:
        return f"{type(self).__name__} {self.model.fingerprint}"

    def basis_of(self, material: Material) -> Basis:
        return "disordered"

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        cells = [Material(c.composition, crystal=c) for m in materials for c in m.orderings]
        each = self.model.estimate(cells)

        def by_material(values: np.ndarray | float) -> np.ndarray:
            return np.broadcast_to(values, len(cells)).reshape(len(materials), -1)

        # Whole atoms miss the composition a little, and the hull's slope makes up for that.
        hull_at = self.registry.composition.hull_energies
        energies = by_material(each.energies - hull_at(cells)) + hull_at(materials)[:, None]
        spreads = energies.std(axis=1, ddof=1)
        notices: list[list[Notice]] = [
            list({notice.code: notice for row in rows for notice in each.notices[row]}.values())
            for rows in by_material(np.arange(len(cells))).tolist()
        ]
        return Estimates(
            self.card,
            "disordered",
            materials,
            rounded(energies.mean(axis=1)),
            notices,
            {name: by_material(signal).mean(axis=1) for name, signal in each.error_signals.items()},
            added_errors=by_material(each.added_errors).mean(axis=1) + _SPREADS * spreads,
            calibrated_as=each.calibration_key,
        )
