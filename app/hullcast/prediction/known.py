"""What DFT has found for a material already: in the references, and among the computed phases."""

from typing import Literal, NamedTuple

from hullcast.core.material import Material
from hullcast.thermo.computed_phases import Computed
from hullcast.thermo.references import References, SetEntry
from hullcast.thermo.stability import is_gap, is_within_threshold


class Known(NamedTuple):
    """Energies are in eV/atom."""

    entry: SetEntry | None = None
    # Of the composition, lowest first. None without their list.
    computed: list[Computed] | None = None
    # The energy that their distances count from. None where it can't be trusted.
    published_hull: float | None = None
    # The lowest of them that has the material's symmetry.
    match: Computed | None = None
    # Which of DFT's results answers for the material. None does for a cell, since many structures
    # share a formula and a space group.
    source: Literal["reference", "computed"] | None = None
    # Of the source or else the match, where it is at hand.
    energy: float | None = None


def known_of(material: Material, references: References, hull: float, learned_hull: float) -> Known:
    """Beside the two hulls' energies at its composition, which are NaN where they don't reach."""
    composition = material.composition
    entry = references.entry(composition)
    computed = references.computed.of(composition) if references.computed else None
    published = match = energy = None
    suspects = references.suspects_at(composition) if computed else ()
    if computed and not suspects:
        published = references.published_hull(composition, hull)
        if published is not None and not entry and is_gap(published, learned_hull, unchecked=True):
            published = None
    if computed and all(suspect.composition != composition for suspect in suspects):
        matches = (phase for phase in computed if material.symmetry.allows(phase.space_group))
        match = next((phase for phase in matches if phase.energy_above_hull is not None), None)
        # A suspect row lies too low, and so may have made any distance too large.
        if suspects and match and not is_within_threshold(match.energy_above_hull):
            match = None
    if material.is_disordered:
        return Known(entry, computed, published)
    if match and published is not None:
        energy = published + (match.energy_above_hull or 0.0)
    if entry and material.is_formula_alone and not _is_overruled(entry, references, match, energy):
        energy = entry.phase.formation_energy
        # An element's lowest polymorph lies at zero, whichever one the references list.
        energy = min(energy, 0.0) if len(composition.numbers) == 1 else energy
        return Known(entry, computed, published, match, "reference", energy)
    source: Literal["computed"] | None = "computed" if match and not material.crystal else None
    return Known(entry, computed, published, match, source, energy)


def _is_overruled(
    entry: SetEntry, references: References, match: Computed | None, energy: float | None
) -> bool:
    """The list is newer than the public table. Against a user's own result, the lower counts."""
    if match is None or energy is None:
        return False
    if entry.set_name == references.published_name:
        return bool(match.energy_above_hull)
    return energy < entry.phase.formation_energy
