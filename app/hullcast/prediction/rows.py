"""From a row of a table of estimates or hull distances to the fields of its result."""

import math
from collections.abc import Iterator
from typing import Any

from hullcast.core.material import Material
from hullcast.core.space_group import space_group_of_crystal
from hullcast.core.symmetry import space_group_symbol
from hullcast.io.structures.writers import write_cif, write_poscar
from hullcast.models.estimates import Estimates
from hullcast.models.networks import CompositionNetwork
from hullcast.prediction.dft_values import HullEnergies, dft_fields, dft_notices, hull_energies
from hullcast.prediction.hull_distances import HullDistances
from hullcast.prediction.results import Product, Relaxation, Version, interval
from hullcast.thermo.references import References

Fields = dict[str, Any]


def formation_energy_fields(
    estimates: Estimates, references: References, hull_model: CompositionNetwork
) -> Iterator[Fields]:
    model = Version.of(estimates.card)
    hulls = hull_energies(estimates, references, hull_model)
    pairs = zip(estimates.energies.tolist(), estimates.half_widths().tolist(), strict=True)
    for row, (energy, half_width) in enumerate(pairs):
        material, bounds = estimates.materials[row], interval(energy, half_width)
        known = dft_fields(material, references, hulls[row])
        doubts = dft_notices(known["dft_formation_energy_per_atom"], bounds)
        yield {
            **_identity(material),
            **known,
            "basis": estimates.basis,
            "formation_energy_per_atom": energy,
            "formation_energy_interval": bounds,
            "model": model,
            "warnings": [*estimates.notices[row], *doubts],
            "relaxation": _relaxation(estimates, row),
        }


def stability_fields(table: HullDistances, row: int) -> Fields:
    estimates, verdicts, sources = table.estimates, table.verdicts, table.sources
    energy, distance = float(table.energies.values[row]), _tidy(verdicts.distances[row])
    is_exact = verdicts.uses_references[row]
    hull_model = sources.hull_network or sources.composition_model
    fields: Fields = _identity(table.materials[row]) | {
        "basis": estimates.basis if estimates else "formula",
        "formation_energy_per_atom": energy,
        "formation_energy_interval": None,
        "model": None,
        "warnings": list(table.notices(row)),
        "relaxation": estimates and _relaxation(estimates, row),
        "energy_source": table.energy_sources[row],
        "energy_above_hull": max(distance, 0.0),
        "hull_distance": distance,
        "hull_distance_interval": None,
        "hull_method": "convex-hull" if is_exact else "learned",
        "hull_model": None if is_exact else Version.of(hull_model.card),
        "probability_stable": round(float(verdicts.probabilities[row]), 6),
        "decomposition": _decomposition(table, row) if is_exact else None,
        "reference_sets": Version.of_sets(sources.references.versions) if is_exact else [],
    }
    hull = table.points[row].energy if table.points else math.nan
    hulls = HullEnergies(hull, float(table.hulls.learned[row]))
    fields |= dft_fields(table.materials[row], sources.references, hulls)
    if estimates and table.energy_sources[row] == "predicted":
        fields["formation_energy_interval"] = interval(energy, table.energies.half_widths[row])
        fields["hull_distance_interval"] = interval(distance, verdicts.half_widths[row])
        fields["model"] = Version.of(estimates.card)
        fields["warnings"] += dft_notices(
            fields["dft_formation_energy_per_atom"], fields["formation_energy_interval"]
        )
    return fields


def relaxed_fields(table: HullDistances, row: int) -> Fields:
    assert table.estimates
    assert table.estimates.relaxed
    crystal = table.estimates.relaxed[row].crystal
    return stability_fields(table, row) | {
        "cif": write_cif(crystal),
        "poscar": write_poscar(crystal),
    }


def _identity(material: Material) -> Fields:
    return {
        "formula": material.composition.as_written,
        "composition": material.composition.fractions_by_symbol,
        "space_group": material.symmetry.space_group,
    }


def _relaxation(estimates: Estimates, row: int) -> Relaxation | None:
    if estimates.relaxed is None:
        return None
    cell = estimates.relaxed[row]
    space_group = space_group_of_crystal(cell.crystal)
    return Relaxation(
        converged=cell.converged,
        steps=cell.steps,
        energy_change=_tidy(cell.energy_change, 6),
        volume_change=_tidy(cell.volume_change, 6),
        space_group=space_group,
        space_group_symbol=space_group_symbol(space_group) if space_group else None,
    )


def _decomposition(table: HullDistances, row: int) -> list[Product]:
    return [
        Product(
            formula=phase.composition.as_written,
            fraction=_tidy(share),
            formation_energy_per_atom=phase.formation_energy,
        )
        for phase, share in sorted(table.points[row].products, key=lambda product: -product[1])
    ]


def _tidy(value: float, decimals: int = 9) -> float:
    """Without the solver's rounding noise, or a negative zero."""
    return round(float(value), decimals) + 0.0
