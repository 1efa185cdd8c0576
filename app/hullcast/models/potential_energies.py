"""Formation energies from potentials: of cells as given, and of the crystals that they relax to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hullcast.core.errors import Notice
from hullcast.core.families import families
from hullcast.core.material import Material
from hullcast.core.orbits import symmetrized
from hullcast.features.descriptors import crystals_of
from hullcast.features.frames import Frame, frame_of
from hullcast.models import novelty
from hullcast.models.blend import Blend, Opinions, log_disagreement
from hullcast.models.cards import Basis, Card
from hullcast.models.corrections import mp2020_correction
from hullcast.models.estimates import Estimates, rounded
from hullcast.models.forces import Response
from hullcast.models.networks import StructureNetwork
from hullcast.models.potentials import PotentialModel
from hullcast.models.rough_cells import RoughCell, finish_all, relax_all

if TYPE_CHECKING:
    from hullcast.models.registry import Registry

# In eV/atom. A relaxation that failed may have ended this far from a real minimum.
_FAILED_RELAXATION_ERROR = 0.3
_NOTABLE_SLIDE = 0.05  # eV/atom


@dataclass(frozen=True)
class _WithPotential:
    """What the next two `EnergyModel`s share.

    `potential` always runs, since it knows its own errors. Any `finisher` gives the energy.
    """

    potential: PotentialModel
    finisher: PotentialModel | None = None

    @property
    def card(self) -> Card:
        return (self.finisher or self.potential).card

    @property
    def registry(self) -> "Registry":
        return (self.finisher or self.potential).registry

    @property
    def fingerprint(self) -> str:
        models = filter(None, (self.potential, self.finisher))
        return " ".join([type(self).__name__, *(model.fingerprint for model in models)])

    def basis_of(self, material: Material) -> Basis:
        return "structure"


@dataclass(frozen=True)
class AsGiven(_WithPotential):
    """The energy that DFT would give each cell without moving an atom."""

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        cells = list(map(symmetrized, crystals_of(materials)))

        def opinions_of(potential: PotentialModel) -> Opinions:
            frames = [frame_of(crystal, potential.cutoff, orbits) for crystal, orbits in cells]
            return _opinions(potential, frames, potential.respond(frames))

        energies, log_spreads = opinions_of(self.potential)
        signals = {"log_spread": log_spreads, **families([m.composition for m in materials])}
        if self.finisher:
            finished = opinions_of(self.finisher).energies
            signals["log_finisher_disagreement"] = log_disagreement(finished, energies)
            energies = finished
        notices = novelty.notices(self.card, materials)
        return Estimates(self.card, "structure", materials, rounded(energies), notices, signals)


@dataclass(frozen=True, kw_only=True)
class Relaxed(_WithPotential):
    """The energy of the crystal that each cell relaxes to.

    With no finisher, it is a `Blend` of the potential's and the `structure` network's.
    """

    structure: StructureNetwork

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint} {self.structure.fingerprint}"

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        return self.estimate_relaxed(materials, relax_all(self.potential, crystals_of(materials)))

    def estimate_relaxed(
        self, materials: Sequence[Material], cells: Sequence[RoughCell]
    ) -> Estimates:
        """For cells that `potential` has relaxed already."""
        blend = self.blend(materials, cells)
        energies = blend.energies(self.potential.card.calibration.blend)
        signals = blend.error_signals() | families([m.composition for m in materials])
        notices = novelty.notices(self.card, materials)
        if self.finisher:
            finish_all(self.finisher, cells)
            finished = _final_opinions(self.finisher, cells).energies
            signals["log_finisher_disagreement"] = log_disagreement(finished, energies)
            energies, slides = finished, np.zeros(len(cells))
        else:
            slides = blend.slides
        for row in np.flatnonzero(slides > _NOTABLE_SLIDE):
            notices[row].append(_slide_notice(slides[row]))
        energies = rounded(energies)
        estimates = Estimates(
            self.card, "structure", materials, energies, notices, signals, added_errors=slides
        )
        return _with_relaxations(estimates, cells)

    def blend(self, materials: Sequence[Material], cells: Sequence[RoughCell]) -> Blend:
        falls, slides = np.array([(cell.expected_fall, cell.slide) for cell in cells]).T
        energies, log_spreads = _final_opinions(self.potential, cells)
        potential = Opinions(energies + slides, log_spreads)
        return Blend(potential, self._second_opinions(materials, cells), falls, slides)

    def _second_opinions(
        self, materials: Sequence[Material], cells: Sequence[RoughCell]
    ) -> Opinions:
        """`structure` judges a rough cell once it is relaxed, and a cell at rest as it was given.

        That is nearer DFT's cell than the potential's own minimum is, unless the relaxation only
        tidied it and `structure` agrees that it became lower.
        """

        def judged(versions: Sequence[Material], is_needed: np.ndarray) -> np.ndarray:
            opinions = np.zeros((2, len(cells)))
            if len(rows := np.flatnonzero(is_needed)):
                outputs = self.structure.run([versions[row] for row in rows.tolist()])
                opinions[:, rows] = rounded(outputs["formation_energy"]), outputs["log_spread"]
            return opinions

        rests, tidyings = np.array([(cell.rest, cell.tidying) for cell in cells]).T
        given = judged(materials, rests > 0)
        relaxed = judged(_moved(materials, cells), (rests < 1) | (tidyings > 0))
        given_shares = rests * (1 - tidyings * (relaxed[0] < given[0]))
        return Opinions(*(relaxed + given_shares * (given - relaxed)))


@dataclass(frozen=True)
class RelaxedForOwnNetwork:
    """The potential relaxes each cell, and a user's own `structure` gives the energy."""

    potential: PotentialModel
    structure: StructureNetwork

    @property
    def card(self) -> Card:
        return self.structure.card

    @property
    def registry(self) -> "Registry":
        return self.structure.registry

    @property
    def fingerprint(self) -> str:
        return f"{type(self).__name__} {self.potential.fingerprint} {self.structure.fingerprint}"

    def basis_of(self, material: Material) -> Basis:
        return "structure"

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        return self.estimate_relaxed(materials, relax_all(self.potential, crystals_of(materials)))

    def estimate_relaxed(
        self, materials: Sequence[Material], cells: Sequence[RoughCell]
    ) -> Estimates:
        estimates = self.structure.estimate(_moved(materials, cells))
        return _with_relaxations(
            replace(estimates, materials=materials, elastic_energies=0.0), cells
        )


RelaxingModel = Relaxed | RelaxedForOwnNetwork


def _opinions(
    potential: PotentialModel, frames: Sequence[Frame], responses: Sequence[Response]
) -> Opinions:
    potential.registry.count_runs(potential.card.name, 0, len(frames))
    atoms = np.array([len(frame.crystal.numbers) for frame in frames])
    energies = np.array([response.energy for response in responses]) / atoms
    spreads = np.array([response.spread for response in responses]) / atoms
    return Opinions(energies + list(map(mp2020_correction, frames)), np.log(spreads + 1e-4))


def _final_opinions(potential: PotentialModel, cells: Sequence[RoughCell]) -> Opinions:
    ends = [cell.relaxation.end for cell in cells]
    return _opinions(potential, [end.frame for end in ends], [end.response for end in ends])


def _moved(materials: Sequence[Material], cells: Sequence[RoughCell]) -> list[Material]:
    return [replace(m, crystal=cell.crystal) for m, cell in zip(materials, cells, strict=True)]


def _with_relaxations(estimates: Estimates, cells: Sequence[RoughCell]) -> Estimates:
    faults: list[Notice | None] = [cell.fault() for cell in cells]
    has_failed = np.array([fault is not None for fault in faults])
    return replace(
        estimates,
        notices=[
            [*own, fault] if fault else own
            for own, fault in zip(estimates.notices, faults, strict=True)
        ],
        added_errors=estimates.added_errors + _FAILED_RELAXATION_ERROR * has_failed,
        relaxed=[cell.summary() for cell in cells],
    )


def _slide_notice(slide: float) -> Notice:
    message = (
        f"The cell was nearly at rest, yet relaxed to {slide:.2f} eV/atom below the energy that is "
        "given here. DFT may stop at either, so the interval covers both and there is no verdict. "
        "For the lower one, send the relaxed cell."
    )
    return Notice(code="shallow_minimum", message=message)
