"""What DFT has found for a material already: in the references, and among the computed phases."""

from typing import Literal, NamedTuple

from hullcast.core.composition import Composition
from hullcast.core.material import Material
from hullcast.thermo.computed_phases import Computed
from hullcast.thermo.hull import HullPoint
from hullcast.thermo.references import References, SetEntry
from hullcast.thermo.stability import is_gap


class Known(NamedTuple):
    """DFT's results for one material. Energies are in eV/atom."""

    entry: SetEntry | None = None
    # The composition's computed phases, lowest first. None without their list.
    computed: list[Computed] | None = None
    # Whether DFT has computed the material in its own symmetry. None where that can't be told.
    is_computed: bool | None = None
    # The hull that the computed phases' distances count from. None where it can't be trusted.
    origin: HullPoint | None = None
    # The lowest computed phase that has the material's symmetry.
    match: Computed | None = None
    # Which of DFT's results answers for the material. None does for a cell, since many structures
    # share a formula and a space group.
    source: Literal["reference", "computed"] | None = None
    # The formation energy of the `source` or, for a cell, of the `match`.
    energy: float | None = None

    @property
    def dft_origin(self) -> float | None:
        """The energy of the `origin` hull. None where a model supplied part of it."""
        if self.origin is None or any(phase.half_width for phase, _ in self.origin.products):
            return None
        return self.origin.energy

    @property
    def dft_energy(self) -> float | None:
        """The `energy` where it is DFT's alone. None where a model supplied part of it."""
        return self.energy if self.source == "reference" or self.dft_origin is not None else None


def known_of(
    material: Material, references: References, point: HullPoint | None, learned_hull: float
) -> Known:
    """Looks the material up. The references' `point` and the `learned_hull` are both at its
    composition, and the latter is NaN for an element that the model lacks."""
    composition = material.composition
    entry = references.entry(composition)
    computed = references.computed.of(composition) if references.computed else None
    alike = [phase for phase in computed or () if material.symmetry.allows(phase.space_group)]
    is_computed = None if computed is None else bool(alike)
    if entry and not computed:
        # The references have no space groups.
        is_computed = material.is_formula_alone or None

    origin = energy = None
    if any(row.composition == composition for row in references.suspects):
        # The list's distances count from this suspect row, so only an estimate of it is used.
        own = references.hull.phase_of(composition)
        alike = [p for p in alike if own and own.is_estimated and p.energy_above_hull == 0]
        origin = references.published_at(composition, point) if alike and point else None
    elif computed and point:
        origin = _origin(composition, computed[0], references, point, learned_hull)
    match = next((phase for phase in alike if phase.energy_above_hull is not None), None)
    if material.is_disordered:
        return Known(entry, computed, is_computed, origin)
    if match and origin:
        energy = origin.energy + (match.energy_above_hull or 0.0)
    if entry and material.is_formula_alone:
        own = references.hull.phase_of(composition)
        assert own
        is_undercut = match and match.energy_above_hull and (energy or 0.0) < own.formation_energy
        if own.source == "reference" and not (origin and is_undercut):
            return Known(
                entry, computed, is_computed, origin, match, "reference", own.formation_energy
            )
    source: Literal["computed"] | None = "computed" if match and not material.crystal else None
    return Known(entry, computed, is_computed, origin, match, source, energy)


def _origin(
    composition: Composition,
    lowest: Computed,
    references: References,
    point: HullPoint,
    learned_hull: float,
) -> HullPoint | None:
    if (published := references.published_at(composition, point)) is None:
        return None
    if lowest.energy_above_hull and references.suspects_at(composition):
        return references.with_suspects_at(composition)
    if composition not in references.hull and is_gap(
        published.energy, learned_hull, unchecked=True
    ):
        return None
    return published
