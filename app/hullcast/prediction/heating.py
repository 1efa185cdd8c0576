"""What a temperature and an atmosphere do to the hull at each material. Energies are in eV/atom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.thermo.hull import STABILITY_THRESHOLD, HullPoint, Phase, combined_half_width
from hullcast.thermo.references import References
from hullcast.thermo.vibrations import exchanges_gas


class Heating(NamedTuple):
    """Every array has a row for each material."""

    gibbs_energies: Floats
    gibbs_half_widths: Floats  # of the 90% interval that heat adds
    unanchored: Floats  # the share of its atoms that no measured compound accounts for
    points: list[HullPoint]
    # The formation energy at which the material would lie on the hull.
    hull_energies: Floats
    # How far the hull's own phase of this composition lies below all others, or 0.
    depths: Floats
    # Whether those others include a gas.
    meets_gas: Mask
    # Of the 90% interval that heat adds to the distance from those others.
    half_widths: Floats

    @property
    def leeways(self) -> Floats:
        """How much higher than usual the material may lie and still be stable.

        A solid that is slightly above other solids may last, but one that can lose a gas won't.
        """
        return self.depths - STABILITY_THRESHOLD * self.meets_gas

    @classmethod
    def of(
        cls,
        compositions: Sequence[Composition],
        formation_energies: Floats,
        references: References,
        conditions: Conditions,
    ) -> "Heating":
        table = references.gibbs.table(compositions, formation_energies)
        energies, own_widths, is_measured = table.at(conditions)
        hull = references.hull_at(conditions)
        points = hull.at(compositions, hide_own=True)
        depths, half_widths = np.zeros((2, len(compositions)))
        meets_gas = np.array(
            [exchanges_gas(c, p.products) for c, p in zip(compositions, points, strict=True)]
        )
        for row, (composition, others) in enumerate(zip(compositions, points, strict=True)):
            rivals = (pair for pair in others.products if pair[0].composition != composition)
            material = Phase(composition, 0.0).heated(
                0.0, own_widths.item(row), is_measured.item(row)
            )
            half_widths[row] = combined_half_width([(material, -1.0), *rivals])
            if (own := hull.phase_of(composition)) and own.energy < others.energy:
                depths[row] = others.energy - own.energy
                points[row] = others._replace(energy=own.energy, products=[(own, 1.0)])
        on_hull = formation_energies - energies + [point.energy for point in points]
        return cls(
            energies, own_widths, table.unanchored, points, on_hull, depths, meets_gas, half_widths
        )
