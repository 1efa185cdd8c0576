"""What DFT has found for a composition already, to show beside a prediction."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from hullcast.core.composition import Composition
from hullcast.core.errors import Notice
from hullcast.core.material import Material
from hullcast.models.estimates import Estimates
from hullcast.models.networks import CompositionNetwork
from hullcast.prediction.results import ComputedPhase, Interval, ReferenceEntry
from hullcast.thermo.hull import ON_HULL
from hullcast.thermo.references import References
from hullcast.thermo.stability import GAP


class HullEnergies(NamedTuple):
    """At one composition, in eV/atom. NaN where a hull doesn't reach."""

    references: float
    learned: float


def hull_energies(
    estimates: Estimates, references: References, model: CompositionNetwork
) -> list[HullEnergies]:
    """Found only where `dft_fields` will need them."""
    compositions, computed = [m.composition for m in estimates.materials], references.computed
    row_of = {
        composition: row
        for row, composition in enumerate(compositions)
        if references.entry(composition) or (computed and computed.of(composition))
    }
    known = list(row_of)
    points = dict(zip(known, references.table.hull_at(known), strict=True)) if known else {}
    checked = [c for c in known if not references.entry(c) and model.card.supports(c.numbers)]
    if estimates.hull_energies is not None:
        energies = [float(estimates.hull_energies[row_of[c]]) for c in checked]
    else:
        energies = model.hull_energies(list(map(Material, checked))).tolist() if checked else []
    learned = dict(zip(checked, energies, strict=True))
    return [
        HullEnergies(points[c].energy if c in points else math.nan, learned.get(c, math.nan))
        for c in compositions
    ]


def dft_fields(material: Material, references: References, hulls: HullEnergies) -> dict[str, Any]:
    reference = _reference_entry(material.composition, references, hulls.references)
    computed = _computed_phases(material.composition, references, hulls)
    energy = None
    if material.is_formula_alone and reference:
        energy = reference.formation_energy_per_atom
    elif material.crystal is None and not material.is_disordered:
        # A cell is not matched by its space group, since many structures share one.
        matches = (phase for phase in computed or () if material.symmetry.allows(phase.space_group))
        energy = next((phase.formation_energy_per_atom for phase in matches), None)
    return {"reference": reference, "computed": computed, "dft_formation_energy_per_atom": energy}


def dft_notices(dft_energy: float | None, interval: Interval | None) -> Iterator[Notice]:
    if dft_energy is not None and interval and not interval[0] <= dft_energy <= interval[1]:
        message = (
            f"DFT gives {dft_energy:.3f} eV/atom for this material, which lies outside the "
            "predicted interval. Trust DFT."
        )
        yield Notice(code="differs_from_dft", message=message)


def _reference_entry(
    composition: Composition, references: References, hull: float
) -> ReferenceEntry | None:
    if (entry := references.entry(composition)) is None:
        return None
    above_hull = max(round(entry.phase.formation_energy - hull, 9), 0.0) + 0.0
    return ReferenceEntry(
        formula=entry.phase.composition.as_written,
        formation_energy_per_atom=entry.phase.formation_energy,
        energy_above_hull=above_hull,
        is_stable=above_hull <= ON_HULL,
        set=entry.set_name,
    )


def _computed_phases(
    composition: Composition, references: References, hulls: HullEnergies
) -> list[ComputedPhase] | None:
    if references.computed is None:
        return None
    rows = references.computed.of(composition)
    hull = _published_hull(composition, references, hulls) if rows else None
    return [
        ComputedPhase(
            space_group=space_group,
            energy_above_hull=distance,
            formation_energy_per_atom=(
                None if hull is None or distance is None else round(hull + distance, 4)
            ),
        )
        for distance, space_group in rows
    ]


def _published_hull(
    composition: Composition, references: References, hulls: HullEnergies
) -> float | None:
    """The energy that the list's distances are measured from, where it can be trusted."""
    table = references.published_table
    if table is None or references.suspects_at(composition):
        return None
    hull = hulls.references if table is references.table else table.hull_at([composition])[0].energy
    return hull if composition in table or hull - hulls.learned <= GAP else None
