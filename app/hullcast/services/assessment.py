"""Weighs a model's estimates against the references: which energy counts, and which hull."""

from collections.abc import Iterator, Sequence

import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice
from hullcast.core.material import Material
from hullcast.models.estimates import estimate
from hullcast.models.registry import COMPOSITION_MODEL, Model
from hullcast.models.stability import (
    Distances,
    learned_distances,
    learned_hull_energies,
    model_roles,
)
from hullcast.services.results import (
    EnergySource,
    Product,
    ReferenceEntry,
    Stability,
    Version,
    interval,
)
from hullcast.storage.references import References
from hullcast.thermo.hull import ON_HULL, STABILITY_THRESHOLD

# References whose hull lies this far above the learnt one, in eV/atom, are missing phases.
_GAP = 0.2
_ROUNDING = 1e-3  # of an energy as people copy it
# A given energy is suspect beyond this many half-widths of the interval, and this many eV/atom.
_SUSPECT_HALF_WIDTHS = 3.0
_SUSPECT_DIFFERENCE = 0.15

_NO_REFERENCES = Notice(
    code="no_references",
    message="No reference phases are loaded, so the hull is a model's estimate. For the exact hull "
    "and decomposition products, run `hullcast references fetch`.",
)


class Assessment:
    """Stability of materials that share a basis: arrays to rank by, and full results on demand."""

    def __init__(
        self,
        references: References,
        model: Model,
        materials: Sequence[Material],
        given: np.ndarray | None = None,
    ) -> None:
        energy_model, hull_network = model_roles(model)
        models = model.registry
        self.estimates = estimate(energy_model, materials)
        self._predicted, self._half_widths = self.estimates.energies, self.estimates.half_widths()
        self.energies = (self._predicted if given is None else given).copy()
        self._is_given = given is not None

        uncertain = None if self._is_given else self.estimates
        learned_hull = learned_hull_energies(models, self.estimates)
        learned = learned_distances(
            models, materials, self.energies, uncertain, learned_hull, hull_network
        )
        self.distances, self.probabilities = learned.values, learned.probabilities()
        self._learned_half_widths = learned.half_widths()
        self._hull_model = Version.of((hull_network or models[COMPOSITION_MODEL]).card)

        compositions = [material.composition for material in materials]
        self._references = references
        self._entries = [references.entry(composition) for composition in compositions]
        self._points = references.table.hull_at(compositions) if references.versions else []
        self.in_references = np.array([entry is not None for entry in self._entries])
        self._is_exact = self._uses_reference = self.has_gap = np.zeros(len(materials), dtype=bool)
        # Whoever names the paper's hull network wants its answer, references or not.
        self._wants_references = hull_network is None
        if self._points and self._wants_references:
            self._use_references(learned_hull)

    def _use_references(self, learned_hull: np.ndarray) -> None:
        materials = self.estimates.materials
        self._uses_reference = np.zeros(len(materials), dtype=bool)
        for row, (material, entry) in enumerate(zip(materials, self._entries, strict=True)):
            if entry and not self._is_given and material == Material(material.composition):
                self._uses_reference[row], self.energies[row] = True, entry.phase.formation_energy
        hull = np.array([point.energy for point in self._points])
        uncertain = None if self._is_given else self.estimates
        exact = Distances(
            self.energies - hull, "convex-hull", self.estimates.card, uncertain, self.in_references
        )

        elements = self._references.elements
        is_covered = np.array([elements.issuperset(m.composition.numbers) for m in materials])
        self.has_gap = ~is_covered | ((hull - learned_hull > _GAP) & ~self.in_references)
        # Below a hull with phases missing, a compound is no discovery: the gap is all that shows.
        self._is_exact = is_covered & ~(self.has_gap & (exact.values < -_ROUNDING))
        self.distances = np.where(self._is_exact, exact.values, self.distances)
        self.probabilities = np.select(
            [self._uses_reference, ~self.has_gap],
            [exact.values <= STABILITY_THRESHOLD, exact.probabilities()],
            self.probabilities,
        )

    def result(self, row: int) -> Stability:
        material = self.estimates.materials[row]
        source, is_exact = self._energy_source(row), self._is_exact[row]
        energy, distance = float(self.energies[row]), _tidy(self.distances[row])
        energy_interval = distance_interval = model = None
        if source == "predicted" and self._learned_half_widths is not None:
            half_widths = self._half_widths if is_exact else self._learned_half_widths
            energy_interval = interval(energy, self._half_widths[row])
            distance_interval = interval(distance, half_widths[row])
            model = Version.of(self.estimates.card)
        return Stability(
            formula=material.composition.formula,
            composition=material.composition.fractions_by_symbol,
            space_group=material.symmetry.space_group,
            basis=self.estimates.basis,
            formation_energy_per_atom=energy,
            formation_energy_interval=energy_interval,
            model=model,
            warnings=list(self._notices(row)),
            energy_source=source,
            energy_above_hull=max(distance, 0.0),
            hull_distance=distance,
            hull_distance_interval=distance_interval,
            hull_method="convex-hull" if is_exact else "learned",
            hull_model=None if is_exact else self._hull_model,
            probability_stable=round(float(self.probabilities[row]), 6),
            decomposition=self._decomposition(row) if is_exact else None,
            reference_sets=Version.of_sets(self._references.versions) if is_exact else [],
            reference=self._reference_entry(row),
        )

    def _energy_source(self, row: int) -> EnergySource:
        if self._is_given:
            return "given"
        return "reference" if self._uses_reference[row] else "predicted"

    def _reference_entry(self, row: int) -> ReferenceEntry | None:
        if (entry := self._entries[row]) is None:
            return None
        above_hull = max(_tidy(entry.phase.formation_energy - self._points[row].energy), 0.0)
        return ReferenceEntry(
            formula=entry.phase.composition.formula,
            formation_energy_per_atom=entry.phase.formation_energy,
            energy_above_hull=above_hull,
            is_stable=above_hull <= ON_HULL,
            set=entry.set_name,
        )

    def _decomposition(self, row: int) -> list[Product]:
        return [
            Product(
                formula=phase.composition.formula,
                fraction=_tidy(share),
                formation_energy_per_atom=phase.formation_energy,
            )
            for phase, share in sorted(self._points[row].products, key=lambda product: -product[1])
        ]

    def _notices(self, row: int) -> Iterator[Notice]:
        if self._energy_source(row) == "predicted":
            yield from self.estimates.notices[row]
        tolerance = max(_SUSPECT_HALF_WIDTHS * self._half_widths[row], _SUSPECT_DIFFERENCE)
        if self._is_given and abs(self.energies[row] - self._predicted[row]) > tolerance:
            message = (
                f"The given energy is far from the predicted {self._predicted[row]:.2f} eV/atom. "
                "Check that it is a formation energy in eV/atom, on the Materials Project's "
                "GGA/GGA+U energy scale with MP2020 corrections."
            )
            yield Notice(code="energy_scale", message=message)
        if self._wants_references and not self._points:
            yield _NO_REFERENCES
        if self.has_gap[row]:
            yield self._gap_notice(row)

    def _gap_notice(self, row: int) -> Notice:
        numbers = self.estimates.materials[row].composition.numbers
        missing = " or ".join(SYMBOLS[z] for z in numbers if z not in self._references.elements)
        cause = f"hold nothing with {missing}" if missing else "seem to lack stable phases here"
        effect = (
            "the true distance may be larger"
            if self._is_exact[row]
            else "the hull is a model's estimate"
        )
        message = f"The references {cause}, so {effect}. Import the missing phases to mend that."
        return Notice(code="reference_gap", message=message)


def _tidy(value: float) -> float:
    """Without the solver's rounding noise, or a negative zero."""
    return round(float(value), 9) + 0.0
