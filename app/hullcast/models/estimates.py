"""Formation energies with their 90% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.errors import Notice
from hullcast.core.material import Crystal, Material
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Basis, Card, Weights
from hullcast.models.flags import widening

COVERAGE = 0.9
# The largest half-width for a cell, in eV/atom. The fit overshoots for the strangest cells.
_WIDEST_OF_A_CELL = 0.6


class LikelyGroups(NamedTuple):
    """The space groups that a formula's lowest polymorph may have, likeliest first."""

    numbers: Integers  # (materials, 5)
    probabilities: Floats  # (materials, 5)
    energies: Floats  # (materials, 5), of which only the first `counts` are computed
    counts: Integers


class RelaxedCell(NamedTuple):
    """A cell before and after relaxation. Energies are in eV/atom, as `Response` defines them."""

    given: Crystal
    crystal: Crystal
    energy: float
    dft_shift: float
    spread: float
    energy_change: float
    steps: int
    converged: bool
    has_collapsed: bool = False
    soft_mode_gain: float | None = None  # None where soft modes were not followed
    # Its space group, then any that differ from it only by noise. Empty until those are sought.
    space_groups: tuple[int, ...] = ()

    def after(self, earlier: "RelaxedCell") -> "RelaxedCell":
        """This relaxation and the earlier one that it went on from, joined into one."""
        return self._replace(
            given=earlier.given,
            energy_change=earlier.energy_change + self.energy_change,
            steps=earlier.steps + self.steps,
            has_collapsed=earlier.has_collapsed or self.has_collapsed,
            soft_mode_gain=earlier.soft_mode_gain,
            space_groups=earlier.space_groups,
        )


@dataclass(frozen=True)
class Estimates:
    """One model's answers for materials that share a basis, a row each. Energies are in eV/atom."""

    card: Card
    basis: Basis
    materials: Sequence[Material]
    energies: Floats
    notices: list[list[Notice]]
    # The logarithm of an interval's width is a linear function of these.
    error_signals: Tensors = field(default_factory=dict)
    # The log-odds of being stable are a linear function of these, and of the hull distance.
    stability_signals: Tensors = field(default_factory=dict)
    # In eV/atom, what a known fault such as a failed relaxation adds to a row's half-width.
    added_errors: Floats | float = 0.0
    hull_energies: Floats | None = None
    likely_groups: LikelyGroups | None = None
    relaxed: Sequence[RelaxedCell] = ()
    # The cells that the energies are for.
    cells: CrystalBatch | None = None
    # For disordered materials: the estimates of each one's orderings, laid end to end.
    orderings: "Estimates | None" = None
    calibrated_as: str | None = None

    @property
    def calibration_key(self) -> str:
        return self.calibrated_as or self.basis

    def half_widths(self, weights: Weights | None = None) -> Floats:
        """Half of each formation energy's 90% interval in eV/atom, or of what `weights` fit."""
        if weights is None:
            weights = self.card.calibration.log_half_widths[self.calibration_key]
        usual = np.exp(weighted_sum(weights, self.error_signals))
        if self.cells is not None:
            usual = np.minimum(usual, _WIDEST_OF_A_CELL)
        return np.asarray(usual * widening(self.notices) + self.added_errors)


def weighted_sum(weights: Weights, signals: Tensors) -> Floats:
    """A linear function of the signals. The weight named `constant` is its intercept."""
    terms = (
        weight if name == "constant" else weight * signals[name].astype(float)
        for name, weight in weights.items()
    )
    return np.asarray(sum(terms), dtype=float)


def rounded(energies: np.ndarray) -> Floats:
    """To a µeV, beyond which single precision has only noise."""
    return energies.astype(np.float64).round(6)
