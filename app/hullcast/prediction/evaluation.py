"""Every energy, chance and verdict that hullcast states comes from `evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Integers, Mask
from hullcast.core.errors import WarningCode
from hullcast.core.material import Material
from hullcast.core.space_group import space_group_of
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP
from hullcast.models.estimates import COVERAGE, Estimates, RelaxedCell
from hullcast.models.flags import EFFECTS, Effect, have
from hullcast.prediction.energies import estimate
from hullcast.prediction.heating import Heating
from hullcast.prediction.known import Known, known_of
from hullcast.prediction.plans import Plan
from hullcast.thermo.hull import ON_HULL, EnergySource, HullPoint
from hullcast.thermo.references import References
from hullcast.thermo.stability import (
    CHANCE_GRADES,
    ChanceFits,
    Distances,
    Energies,
    Hulls,
    Verdict,
    hull_distances,
    is_gap,
    is_within_threshold,
    verdict_of,
)
from hullcast.thermo.surplus_anions import surplus_corrections

# A given energy is suspect beyond this many half-widths from the prediction and this many eV/atom,
_SUSPECT_HALF_WIDTHS, _SUSPECT_DIFFERENCE = 3.0, 0.15
# and wherever it lies this far below the hull.
_SUSPECT_DEPTH = 1.0
# For each eV/atom: the odds that a cell with a computed phase's formula and space group is another
# structure, which happens to lie at that energy. It takes one such cell in ten to be another, and
# those to spread over 0.2 eV/atom.
_OTHER_STRUCTURES = 0.5


class Judgement(NamedTuple):
    distances: Distances  # with NaN for a chance that is withheld
    # The warnings that the evaluation itself raised, each with a mask of its rows.
    flags: dict[WarningCode, Mask]
    surplus_elements: Integers  # the atomic number whose uncharged atoms lower each energy most
    # The chance that a cell is the computed phase of its formula and space group.
    match_chances: Floats


def evaluate(
    materials: Sequence[Material], plan: Plan, references: References, given: Floats | None = None
) -> "Evaluation":
    """For materials that share a basis, and perhaps with the caller's own energies in eV/atom.

    >>> from hullcast.core.composition import Composition
    >>> from hullcast.models.registry import Registry
    >>> oxides = [Material(Composition.of({12: n, 8: 1})) for n in (1, 7)]
    >>> table = evaluate(oxides, Plan.of(Registry().composition), References({}))
    >>> table.distances.chances > 0.5
    array([ True, False])
    """
    estimates = estimate(materials, plan) if plan.model else None
    return Evaluation(materials, estimates, plan, references, given)


@dataclass(frozen=True)
class Evaluation:
    """A table with a row for each material. Each column is worked out when it is first asked for.

    Without `estimates`, each material needs a `given` energy or one of DFT's.
    """

    materials: Sequence[Material]
    estimates: Estimates | None
    plan: Plan
    references: References
    given: Floats | None = None
    # To score known compounds as if they were new, each meets the hull of the other phases.
    hides_own_entry: bool = False

    def __len__(self) -> int:
        return len(self.materials)

    @property
    def distances(self) -> Distances:
        return self.judgement.distances

    @property
    def relaxed(self) -> Sequence[RelaxedCell]:
        """Where each cell ended. Empty where nothing was relaxed."""
        return self.estimates.relaxed if self.estimates else ()

    def verdict(self, row: int) -> Verdict:
        distances, source = self.distances, self.sources[row]
        chance, half_width = float(distances.chances[row]), float(distances.half_widths[row])
        if chance == 0 or self.judgement.match_chances[row] > 0.5:
            half_width = 0.0  # DFT or a warning set the chance, so the interval plays no part
        is_exact = source == "computed" or (
            source != "predicted" and distances.uses_references[row]
        )
        distance = float(distances.values[row])
        if self.heating and chance >= (1 - COVERAGE) / 2:
            distance = 0.0  # heat is less sure, so a chance within the interval leaves it open
        elif self.heating:
            distance -= min(self.hulls.leeways[row], 0)
        return verdict_of(
            distance,
            None if is_exact and not self.heating else half_width,
            None if math.isnan(chance) else chance,
        )

    def dft_distance(self, row: int) -> float:
        """In eV/atom, the hull distance of the computed phase with this formula and symmetry."""
        known = self.known[row]
        assert known.match
        hull = float(self.hulls.references[row])
        if known.energy is not None and not math.isnan(hull):
            return known.energy - hull
        lowered = float(self._cold_hulls.references[row]) - hull if self.heating else 0.0
        return (known.match.energy_above_hull or 0.0) + lowered

    @cached_property
    def space_groups(self) -> list[int | None]:
        """Each relaxed cell's space group, or else the one that the material was given with."""
        if ends := self.relaxed:
            return [next(iter(end.space_groups), 0) or space_group_of(end.crystal) for end in ends]
        return [material.symmetry.space_group for material in self.materials]

    @cached_property
    def known(self) -> list[Known]:
        references, computed = self.references, self.references.computed
        known = [Known(computed=[], is_computed=False) if computed else Known()] * len(self)
        for row, material in enumerate(() if self.hides_own_entry else self.materials):
            composition = material.composition
            if references.entry(composition) or (computed and composition in computed):
                if material.crystal and (group := self._computed_group(row)):
                    material = replace(material, symmetry=SYMMETRY_OF_SPACE_GROUP[group])
                point = self.points[row] if self.points else None
                known[row] = known_of(material, references, point, self._checking_hull[row])
        return known

    @cached_property
    def sources(self) -> list[EnergySource]:
        """The caller's energy counts first, then DFT's, then a model's."""
        if self.given is not None:
            return ["given"] * len(self)
        prefers_dft = self.plan.prefers_dft and not self.plan.hull_network
        return [(prefers_dft and known.source) or "predicted" for known in self.known]

    @cached_property
    def is_estimated(self) -> Mask:
        """Whether the formation energy is a model's. It is for a computed phase too, where DFT
        gives only the hull distance."""
        pairs = zip(self.sources, self.known, strict=True)
        return np.array(
            [s == "predicted" or (s == "computed" and k.energy is None) for s, k in pairs]
        )

    @cached_property
    def energies(self) -> Energies:
        estimates, is_estimated, none = self.estimates, self.is_estimated, np.zeros(len(self))
        values = self.given
        if values is None:
            values = estimates.energies.copy() if estimates else none.copy()
            for row in np.flatnonzero(~is_estimated):
                values[row] = self.known[row].energy
        if estimates is None or self.given is not None:
            return Energies(values, none, none)
        calibration = (self.plan.hull_network or estimates).card.calibration
        on_learned = calibration.log_half_widths[f"{estimates.calibration_key}/learned"]
        widths = (is_estimated * estimates.half_widths(weights) for weights in (None, on_learned))
        return Energies(values, *widths, estimates.stability_signals)  # type: ignore[call-arg, arg-type]

    @cached_property
    def points(self) -> Sequence[HullPoint]:
        """The references' hull at each composition, at 0 K. Empty without references."""
        if not self.references.versions:
            return []
        compositions = [material.composition for material in self.materials]
        return self.references.hull.at(compositions, hide_own=self.hides_own_entry)

    @cached_property
    def heating(self) -> Heating | None:
        """None at 0 K."""
        if (conditions := self.plan.conditions) is None:
            return None
        compositions = [material.composition for material in self.materials]
        return Heating.of(compositions, self.energies.values, self.references, conditions)

    def point_at(self, row: int) -> HullPoint:
        """The references' hull there, at the plan's conditions."""
        return (self.heating or self).points[row]

    @cached_property
    def hulls(self) -> Hulls:
        """At the plan's conditions, as the formation energies that would lie on them."""
        cold = self._cold_hulls
        if (heating := self.heating) is None:
            return cold
        return cold._replace(
            references=heating.hull_energies,
            learned=cold.learned - cold.references + heating.hull_energies,
            half_widths=heating.half_widths,
            leeways=heating.leeways,
        )

    @cached_property
    def _cold_hulls(self) -> Hulls:
        references, has_entry = self.references, np.array([bool(k.entry) for k in self.known])
        on_references = np.full(len(self), np.nan)
        if network := self.plan.hull_network:
            values = self.energies.values
            learned = values - network.hull_distances(self.materials, values)
            return Hulls(on_references, learned, has_entry)
        if self.points:
            is_covered = [
                references.elements.issuperset(m.composition.numbers) for m in self.materials
            ]
            on_references = np.where(is_covered, [point.energy for point in self.points], np.nan)
        learned = np.where(np.isnan(on_references), self._learned_hull, self._checking_hull)
        for row in np.flatnonzero(is_gap(on_references, learned, unchecked=False)).tolist():
            # The model learnt its hull with the suspect rows in it, so their absence is no gap.
            if references.suspects_at(self.materials[row].composition):
                learned[row] = on_references[row]
        return Hulls(on_references, learned, has_entry, references.hold_a_database)

    @cached_property
    def judgement(self) -> Judgement:
        energies, estimates = self.energies, self.estimates
        is_predicted = np.array([source == "predicted" for source in self.sources])
        distances, match_chances = self._weigh_in_dft(
            hull_distances(energies, self.hulls, self._chance_fits)
        )

        def dft_hull_at(row: int) -> HullPoint | None:
            """Without estimated phases, whose energies hold no MP2020 correction to cancel."""
            if not (self.points and distances.uses_references[row]):
                return None
            return self.references.unestimated_at(self.materials[row].composition, self.points[row])

        surpluses, elements = surplus_corrections(
            [material.composition for material in self.materials],
            estimates.cells if estimates else None,
            dft_hull_at,
        )
        corrected_chances = distances.chances
        if (surpluses := surpluses * is_predicted).any():
            # Takes back the MP2020 corrections of uncharged atoms. Which atoms those are is in
            # doubt, so the intervals widen.
            widths = (np.hypot(width, surpluses / 2) for width in energies[1:3])
            raised = Energies(energies.values + surpluses, *widths, energies.signals)  # type: ignore[call-arg]
            # A cell that DFT has computed keeps DFT's verdict, corrections and all.
            drops = (
                distances.chances - hull_distances(raised, self.hulls, self._chance_fits).chances
            )
            corrected_chances = distances.chances - (1 - match_chances) * drops.clip(min=0) * (
                surpluses > 0
            )

        is_unchecked = self.hulls.has_gap & np.isnan(self._checking_hull)
        lowest = distances.values - distances.half_widths
        is_unordered = np.array([material.is_disordered for material in self.materials])
        flags: dict[WarningCode, Mask] = {
            "trapped_molecules": np.digitize(corrected_chances, CHANCE_GRADES)
            < np.digitize(distances.chances, CHANCE_GRADES),
            # The energy is that of the composition's best ordering, which disorder lies above.
            "unresolved_disorder": is_predicted & is_unordered & (self.basis != "disordered"),
            "unknown_hull": is_unchecked
            & (is_within_threshold(lowest) | ~distances.uses_references),
            "energy_scale": self._is_on_another_scale(),
        }
        withholding = [rows for code, rows in flags.items() if EFFECTS[code] is Effect.WITHHOLDS]
        is_withheld = np.any(withholding, axis=0)
        if estimates:
            is_withheld |= is_predicted & have(Effect.WITHHOLDS, estimates.notices)
        chances = np.where(is_withheld, np.nan, corrected_chances.round(6))
        if estimates:
            # A slab or molecule gets a chance of 0, or no verdict if its energy was given.
            rows = have(Effect.RULES_OUT, estimates.notices)
            chances[rows] = np.where(is_predicted[rows], 0.0, np.nan)
        return Judgement(distances._replace(chances=chances), flags, elements, match_chances)

    @cached_property
    def margins(self) -> dict[int, float]:
        """By row, how far in eV/atom each surely stable compound lies below its competitors."""
        distances, values = self.distances, self.energies.values
        is_stable = distances.uses_references & (distances.values <= ON_HULL)
        rows = [
            row
            for row in np.flatnonzero(is_stable).tolist()
            if self.given is not None or (self.known[row].entry and not self.is_estimated[row])
            if len(self.materials[row].composition.numbers) > 1
        ]
        if heating := self.heating:
            return {row: max(heating.depths[row] - distances.values[row], 0.0) for row in rows}
        compositions = [self.materials[row].composition for row in rows]
        others = self.references.hull.at(compositions, hide_own=True) if rows else []
        return {row: max(p.energy - values[row], 0.0) for row, p in zip(rows, others, strict=True)}

    @cached_property
    def orderings(self) -> "Evaluation | None":
        """For disordered materials: the evaluation of each one's orderings, laid end to end."""
        each = self.estimates.orderings if self.estimates else None
        return Evaluation(each.materials, each, self.plan, self.references) if each else None

    @property
    def basis(self) -> str:
        return self.estimates.basis if self.estimates else "formula"

    def _computed_group(self, row: int) -> int | None:
        """The cell's space group, or one that differs only by noise if DFT has computed that."""
        if self.relaxed and self.references.computed:
            phases = self.references.computed.of(self.materials[row].composition)
            for group in self.relaxed[row].space_groups:
                if any(phase.space_group == group for phase in phases):
                    return group
        return self.space_groups[row]

    def _weigh_in_dft(self, distances: Distances) -> tuple[Distances, Floats]:
        """Uses DFT's hull distance where the list of computed phases has the material.

        A formula takes it outright. A cell may be another structure of the same space group, so its
        chance moves towards DFT's verdict by the chance of a match, which is returned too.
        """
        values, half_widths, chances = (column.copy() for column in distances[:3])
        match_chances, shares, of_dft = np.zeros((3, len(self)))
        for row, known in enumerate(self.known if self.references.computed else ()):
            if known.match is None or not (self.plan.prefers_dft and self.is_estimated[row]):
                continue
            distance = of_dft[row] = self.dft_distance(row)
            if self.sources[row] == "computed":
                values[row], half_widths[row], shares[row] = distance, 0.0, 1.0
            else:
                # Errors fall off about exponentially.
                miss, scale = abs(values[row] - distance), half_widths[row] / -np.log(1 - COVERAGE)
                density = np.exp(-miss / scale) / (2 * scale)
                shares[row] = match_chances[row] = density / (density + _OTHER_STRUCTURES)
                half_widths[row] = max(half_widths[row], miss * (shares[row] > 1 - COVERAGE))
        if shares.any():
            chances += shares * (self.hulls.exact_chances(of_dft) - chances)
        answered = distances._replace(values=values, half_widths=half_widths, chances=chances)
        return answered, match_chances

    @cached_property
    def _chance_fits(self) -> ChanceFits:
        network, estimates = self.plan.hull_network, self.estimates
        exact = (network or self.plan.hull_model).card.calibration.stable_logits["given/learned"]
        if estimates is None or self.given is not None:
            return ChanceFits({}, {}, exact)
        logits = (network or estimates).card.calibration.stable_logits
        on_references = {} if network else logits[f"{estimates.calibration_key}/convex-hull"]
        return ChanceFits(on_references, logits[f"{estimates.calibration_key}/learned"], exact)

    @cached_property
    def _learned_hull(self) -> Floats:
        if self.estimates is None:
            return np.full(len(self), np.nan)
        if self.estimates.hull_energies is None:
            return self.plan.hull_model.hull_energies(self.materials)
        return self.estimates.hull_energies

    @cached_property
    def _checking_hull(self) -> Floats:
        """The learned hull, but NaN where it rests on a stand-in for an element."""
        if self.plan.model is self.plan.hull_model:
            return self._learned_hull
        card = self.plan.hull_model.card
        is_learnt = [card.supports(material.composition.numbers) for material in self.materials]
        return np.where(is_learnt, self._learned_hull, np.nan)

    def _is_on_another_scale(self) -> Mask:
        if (given := self.given) is None:
            return np.zeros(len(self), dtype=bool)
        cold = self._cold_hulls
        is_deep = given < np.fmin(cold.references, cold.learned) - _SUSPECT_DEPTH
        if (estimates := self.estimates) is None:
            return is_deep
        tolerance = np.maximum(_SUSPECT_HALF_WIDTHS * estimates.half_widths(), _SUSPECT_DIFFERENCE)
        if estimates.cells is None:  # it may be for any polymorph, and those lie higher
            tolerance = np.maximum(tolerance, _SUSPECT_DEPTH * (given > estimates.energies))
        # An energy that DFT's own results bear out is on its scale, whatever a model thinks.
        dft = np.array([np.nan if known.energy is None else known.energy for known in self.known])
        return np.asarray(
            is_deep | (np.fmin(abs(given - estimates.energies), abs(given - dft)) > tolerance)
        )
