"""Gathers what `stability` needs for many materials, and keeps what it says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import Notice, WarningCode
from hullcast.core.material import Material
from hullcast.models.estimates import Column, Estimates
from hullcast.models.networks import CompositionNetwork, HullNetwork
from hullcast.prediction.results import EnergySource
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast.thermo.phases import HullPoint, Phase
from hullcast.thermo.references import References, SetEntry
from hullcast.thermo.stability import (
    GAP,
    NO_VERDICT,
    Energies,
    Hulls,
    Mask,
    Odds,
    Verdicts,
    stability,
)

# A given energy is suspect beyond this many half-widths from the prediction and this many eV/atom,
_SUSPECT_HALF_WIDTHS = 3.0
_SUSPECT_DIFFERENCE = 0.15
# and wherever it lies this far below the hull.
_SUSPECT_DEPTH = 1.0
# The highest probability that a predicted energy with one of these warnings may get.
_CEILINGS: dict[WarningCode, float] = {
    "sparse_cell": 0.0,
    **dict.fromkeys(("strained_cell", "close_contact", "trapped_molecules"), NO_VERDICT),
    **dict.fromkeys(("not_converged", "collapsed", "fell_apart", "shallow_minimum"), NO_VERDICT),
}
# These are about the cell, and so hold whatever the source of its energy.
_CELL_FAULTS = ("sparse_cell", "not_converged", "collapsed", "fell_apart")
_NO_REFERENCES = Notice(
    code="no_references",
    message="No reference phases are loaded, so the hull is a model's estimate. For the exact hull "
    "and decomposition products, run `hullcast references fetch`.",
)


class HullSources(NamedTuple):
    references: References
    composition_model: CompositionNetwork
    # Whoever names the paper's hull network wants its answer, references or not.
    hull_network: HullNetwork | None = None
    # To score known compounds as if they were new, each meets the hull of the other phases.
    hides_own_entry: bool = False


@dataclass(frozen=True)
class HullDistances:
    """The stability of materials that share a model and a basis, a row each."""

    materials: Sequence[Material]
    estimates: Estimates | None
    sources: HullSources
    energy_sources: Sequence[EnergySource]
    energies: Energies
    hulls: Hulls
    verdicts: Verdicts
    entries: Sequence[SetEntry | None]
    points: Sequence[HullPoint]  # empty without references
    is_suspect: Mask  # whether a given energy seems to be on another scale

    def notices(self, row: int) -> Iterator[Notice]:
        if self.estimates:
            is_predicted = self.energy_sources[row] == "predicted"
            yield from (
                notice
                for notice in self.estimates.notices[row]
                if is_predicted or notice.code in _CELL_FAULTS
            )
        if self.is_suspect[row]:
            yield self._scale_notice(row)
        if self.sources.hull_network is None:
            references = self.sources.references
            if not self.points:
                yield _unreadable(references.fault) if references.fault else _NO_REFERENCES
            elif self.verdicts.has_gap[row]:
                yield self._gap_notice(row)
            if self.points and references.suspects:
                yield from suspect_notices(references.suspects_at(self.materials[row].composition))

    def _scale_notice(self, row: int) -> Notice:
        fault = (
            f"far from the predicted {self.estimates.energies[row]:.2f} eV/atom"
            if self.estimates
            else "far below the hull"
        )
        message = (
            f"The given energy is {fault}, so there is no confident verdict. Check that it is a "
            "formation energy in eV/atom, on the Materials Project's GGA/GGA+U energy scale with "
            "MP2020 corrections."
        )
        return Notice(code="energy_scale", message=message)

    def _gap_notice(self, row: int) -> Notice:
        numbers, known = self.materials[row].composition.numbers, self.sources.references.elements
        if missing := " or ".join(SYMBOLS[z] for z in numbers if z not in known):
            cause = f"hold nothing with {missing}"
        elif np.isnan(self.hulls.learned[row]):
            cause = "are few, and no model can check them for gaps here"
        else:
            cause = "seem to lack stable phases here"
        is_exact = self.verdicts.uses_references[row]
        effect = "the true distance may be larger" if is_exact else "the hull is a model's estimate"
        message = f"The references {cause}, so {effect}. Import the missing phases to mend that."
        return Notice(code="reference_gap", message=message)


def hull_distances(
    materials: Sequence[Material],
    estimates: Estimates | None,
    sources: HullSources,
    given: Column | None = None,
) -> HullDistances:
    """Without `estimates`, each material needs a `given` energy or an entry in the references."""
    references, compositions = sources.references, [m.composition for m in materials]
    hides = sources.hides_own_entry
    entries = [None if hides else references.entry(c) for c in compositions]
    points = references.table.hull_at(compositions, hide_own=hides) if references.versions else []
    usable_entries = [None] * len(materials) if sources.hull_network else entries
    energy_sources, values = _choose_energies(materials, estimates, usable_entries, given)

    reference_hull = np.full(len(materials), np.nan)
    if points and not sources.hull_network:
        is_covered = [references.elements.issuperset(c.numbers) for c in compositions]
        reference_hull = np.where(is_covered, [point.energy for point in points], np.nan)
    learned_hull = _learned_hull(materials, estimates, values, sources).copy()
    for row in np.flatnonzero(reference_hull - learned_hull > GAP):
        # The model learnt its hull with the suspect rows in it, so their absence is no gap.
        if references.suspects_at(compositions[row]):
            learned_hull[row] = reference_hull[row]
    hulls = Hulls(
        reference_hull,
        learned_hull,
        np.array([entry is not None for entry in entries]),
        references.hold_a_database,
    )

    is_suspect = (
        np.zeros(len(materials), bool) if given is None else _is_suspect(given, estimates, hulls)
    )
    is_predicted = np.array([source == "predicted" for source in energy_sources])
    ceilings = np.where(is_suspect, NO_VERDICT, 1.0)
    half_widths = learned_half_widths = np.zeros(len(materials))
    on_references, on_learned = {}, {}
    learned_card = sources.hull_network.card if sources.hull_network else None
    if estimates:
        ceilings = np.minimum(ceilings, _ceilings(estimates, is_predicted))
    if estimates and given is None:
        calibration, key = (learned_card or estimates.card).calibration, estimates.calibration_key
        half_widths = is_predicted * estimates.half_widths()
        learned_widths = calibration.log_half_widths[f"{key}/learned"]
        learned_half_widths = is_predicted * estimates.half_widths(learned_widths)
        on_learned = calibration.stable_logits[f"{key}/learned"]
        on_references = {} if learned_card else calibration.stable_logits[f"{key}/convex-hull"]
    exact_card = learned_card or sources.composition_model.card
    odds = Odds(on_references, on_learned, exact_card.calibration.stable_logits["given/learned"])

    signals = estimates.stability_signals if estimates else {}
    energies = Energies(values, half_widths, learned_half_widths, ceilings, signals)
    verdicts = stability(energies, hulls, odds)
    return HullDistances(
        materials,
        estimates,
        sources,
        energy_sources,
        energies,
        hulls,
        verdicts,
        entries,
        points,
        is_suspect,
    )


def suspect_notices(suspects: Sequence[Phase]) -> Iterator[Notice]:
    if names := " and ".join(phase.composition.as_written for phase in suspects):
        message = (
            f"The public table's energy for {names} seems far too low, and was left out of the "
            "hull. With it this answer would differ, and so may the Materials Project's website."
        )
        yield Notice(code="suspect_reference", message=message)


def _unreadable(fault: str) -> Notice:
    message = f"The reference phases can't be read, so the hull is a model's estimate. {fault}"
    return Notice(code="references_unreadable", message=message)


def _choose_energies(
    materials: Sequence[Material],
    estimates: Estimates | None,
    entries: Sequence[SetEntry | None],
    given: Column | None,
) -> tuple[list[EnergySource], Column]:
    """The caller's energy counts first, then a reference's for a formula alone, then a model's."""
    if given is not None:
        return ["given"] * len(materials), given
    sources: list[EnergySource] = ["predicted"] * len(materials)
    energies = estimates.energies.copy() if estimates else np.full(len(materials), np.nan)
    for row, (material, entry) in enumerate(zip(materials, entries, strict=True)):
        if entry and material.is_formula_alone:
            sources[row], energies[row] = "reference", entry.phase.formation_energy
            if len(material.composition.numbers) == 1:
                # An element's lowest polymorph lies at zero, whichever one the references list.
                energies[row] = min(energies[row], 0.0)
    return sources, energies


def _learned_hull(
    materials: Sequence[Material],
    estimates: Estimates | None,
    energies: Column,
    sources: HullSources,
) -> Column:
    if sources.hull_network:
        return energies - sources.hull_network.hull_distances(materials, energies)
    if estimates is None:
        return np.full(len(materials), np.nan)
    if estimates.hull_energies is None:
        return sources.composition_model.hull_energies(materials)
    return estimates.hull_energies


def _is_suspect(given: Column, estimates: Estimates | None, hulls: Hulls) -> Mask:
    is_deep = given < np.fmin(hulls.references, hulls.learned) - _SUSPECT_DEPTH
    if estimates is None:
        return is_deep
    tolerance = np.maximum(_SUSPECT_HALF_WIDTHS * estimates.half_widths(), _SUSPECT_DIFFERENCE)
    return is_deep | (np.abs(given - estimates.energies) > tolerance)


def _ceilings(estimates: Estimates, is_predicted: Mask) -> Column:
    # A cell whose strain alone costs more than the threshold is not stable as it is given.
    strain_costs = is_predicted * estimates.elastic_energies / STABILITY_THRESHOLD
    ceilings = np.exp(-(strain_costs**4))
    for row, (material, notices) in enumerate(
        zip(estimates.materials, estimates.notices, strict=True)
    ):
        if is_predicted[row] and material.is_disordered and estimates.basis != "disordered":
            # The energy is that of the composition's best ordering, which disorder lies above.
            ceilings[row] = NO_VERDICT
        for notice in notices:
            if is_predicted[row] or notice.code == "sparse_cell":
                ceilings[row] = min(ceilings[row], _CEILINGS.get(notice.code, 1.0))
    return np.asarray(ceilings)
