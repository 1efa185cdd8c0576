"""From a row of an evaluation to the fields of its result."""

import math
from collections.abc import Iterator
from typing import Any

from hullcast.core.symmetry import space_group_symbol
from hullcast.io.structures.writers import write_cif
from hullcast.prediction.evaluation import Evaluation
from hullcast.prediction.notices import dft_notices, stability_notices
from hullcast.prediction.results import (
    ComputedPhase,
    Product,
    ReferenceEntry,
    Relaxation,
    RelaxedStructure,
    StatedConditions,
    Version,
    interval,
)
from hullcast.thermo import computed_phases
from hullcast.thermo.hull import ON_HULL

Fields = dict[str, Any]


def formation_energy_fields(table: Evaluation) -> Iterator[Fields]:
    """Always the prediction, with any value of DFT's beside it."""
    estimates = table.estimates
    assert estimates
    model = Version.of(estimates.card)
    pairs = zip(estimates.energies.tolist(), estimates.half_widths().tolist(), strict=True)
    for row, (energy, half_width) in enumerate(pairs):
        bounds = interval(energy, half_width)
        yield _common_fields(table, row) | {
            "formation_energy_per_atom": energy,
            "formation_energy_interval": bounds,
            "model": model,
            "warnings": [*estimates.notices[row], *dft_notices(table.known[row], *bounds)],
        }


def stability_fields(table: Evaluation, row: int) -> Fields:
    estimates, distances, references = table.estimates, table.distances, table.references
    energy, distance = float(table.energies.values[row]), _tidy(distances.values[row])
    chance = None if math.isnan(distances.chances[row]) else float(distances.chances[row])
    source, is_estimated = table.sources[row], table.is_estimated[row]
    # Without the public table, the list of computed phases gives a distance but no decomposition.
    is_listed_only = source == "computed" and is_estimated
    uses_references = distances.uses_references[row] and not is_listed_only
    is_convex = uses_references or source == "computed"
    sets = dict(references.versions) if uses_references else {}
    if source == "computed" and references.computed:
        sets[computed_phases.NAME] = references.computed.version
    hull_model = table.plan.hull_network or table.plan.hull_model
    notices = list(stability_notices(table, row))
    fields: Fields = _common_fields(table, row) | {
        "formation_energy_per_atom": energy,
        "formation_energy_interval": None,
        "model": None,
        "warnings": notices,
        "verdict": table.verdict(row),
        "energy_source": source,
        "energy_above_hull": max(distance, 0.0),
        "hull_distance": distance,
        "hull_distance_interval": None,
        "hull_method": "convex-hull" if is_convex else "learned",
        "hull_model": None if is_convex else Version.of(hull_model.card),
        "probability_stable": chance,
        "decomposition": Product.all_of(table.point_at(row)) if uses_references else None,
        "reference_sets": Version.of_sets(sets),
    }
    if row in table.margins and chance:
        fields["stability_margin"] = _tidy(table.margins[row], 6)
    if estimates and source == "given":
        fields["predicted_formation_energy_per_atom"] = float(estimates.energies[row])
    if estimates and is_estimated:
        bounds = interval(energy, table.energies.half_widths[row])
        fields |= {"formation_energy_interval": bounds, "model": Version.of(estimates.card)}
        if all(notice.code != "differs_from_dft" for notice in notices):
            notices += dft_notices(table.known[row], *bounds)
    if heating := table.heating:
        gibbs, width = heating.gibbs_energies[row], table.energies.half_widths[row]
        fields |= {
            "conditions": StatedConditions.of(table.plan.conditions),
            "gibbs_energy_per_atom": _tidy(gibbs),
            "gibbs_energy_interval": interval(
                gibbs, math.hypot(width, heating.gibbs_half_widths[row])
            ),
            "hull_distance_interval": interval(
                distance, math.hypot(distances.half_widths[row], heating.half_widths[row])
            ),
        }
    elif source == "predicted":
        fields["hull_distance_interval"] = interval(distance, distances.half_widths[row])
    return fields


def relaxed_structure(table: Evaluation, row: int) -> RelaxedStructure:
    fields = stability_fields(table, row)
    if each := table.orderings:
        count = len(each) // len(table)
        own = (relaxed_structure(each, row * count + n) for n in range(count))
        orderings = sorted(own, key=lambda ordering: ordering.formation_energy_per_atom)
        lowest = {name: getattr(orderings[0], name) for name in ("relaxation", "cif", "poscar")}
        return RelaxedStructure(**fields | lowest, orderings=orderings)
    crystal = table.relaxed[row].crystal
    return RelaxedStructure.of(crystal, cif=write_cif(crystal), **fields)


def _common_fields(table: Evaluation, row: int) -> Fields:
    material, known = table.materials[row], table.known[row]
    hull, energy = known.dft_origin, known.dft_energy
    return {
        "formula": material.composition.as_written,
        "composition": material.composition.fractions_by_symbol,
        "space_group": material.symmetry.space_group,
        "basis": table.basis,
        "relaxation": _relaxation(table, row),
        "dft_formation_energy_per_atom": energy and _tidy(energy),
        "is_computed": known.is_computed,
        "reference": known.entry and _reference_entry(table, row),
        "computed": known.computed
        and [
            ComputedPhase(
                space_group=space_group,
                energy_above_hull=distance,
                formation_energy_per_atom=(
                    None if hull is None or distance is None else _tidy(hull + distance)
                ),
            )
            for distance, space_group in known.computed
        ],
    }


def _reference_entry(table: Evaluation, row: int) -> ReferenceEntry:
    entry = table.known[row].entry
    assert entry
    own = table.references.hull.phase_of(entry.phase.composition)
    assert own
    # The newer list may have put it above the hull.
    energy = max(entry.phase.formation_energy, own.formation_energy)
    above_hull = max(_tidy(energy - table.points[row].energy), 0.0)
    return ReferenceEntry(
        formula=entry.phase.composition.as_written,
        formation_energy_per_atom=entry.phase.formation_energy,
        energy_above_hull=above_hull,
        is_stable=above_hull <= ON_HULL,
        set=entry.set_name,
    )


def _relaxation(table: Evaluation, row: int) -> Relaxation | None:
    if not table.relaxed:
        return None
    end, space_group = table.relaxed[row], table.space_groups[row]
    given, relaxed = (cell.volume / len(cell.numbers) for cell in (end.given, end.crystal))
    return Relaxation(
        converged=end.converged,
        steps=end.steps,
        energy_change=_tidy(end.energy_change, 6),
        volume_change=_tidy(relaxed / given - 1, 6),
        space_group=space_group,
        space_group_symbol=space_group_symbol(space_group) if space_group else None,
        soft_mode_gain=end.soft_mode_gain and _tidy(end.soft_mode_gain, 6),
    )


def _tidy(value: float, decimals: int = 9) -> float:
    """Without the solver's rounding noise, or a negative zero."""
    return round(float(value), decimals) + 0.0
