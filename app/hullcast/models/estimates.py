"""Formation energies with their 90% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hullcast.core.errors import Notice
from hullcast.core.families import families
from hullcast.core.material import Material
from hullcast.core.symmetry import CLASS_COUNTS, UNKNOWN_SYMMETRY
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Basis, Card, Weights
from hullcast.models.novelty import novelty_notices, strain_energy, widening
from hullcast.models.registry import Model

COVERAGE = 0.9


@dataclass(frozen=True)
class Estimates:
    """One model's answers for materials that share a basis, a row each."""

    card: Card
    basis: Basis
    materials: Sequence[Material]
    outputs: Tensors
    notices: list[list[Notice]]

    @property
    def energies(self) -> np.ndarray:
        return self.outputs["formation_energy"].astype(np.float64).round(6)

    @cached_property
    def error_signals(self) -> Tensors:
        """What the logarithm of the interval's width is a linear function of."""
        signals: Tensors = {"constant": np.ones(len(self.materials))}
        if "log_spread" in self.outputs:
            signals["log_spread"] = self.outputs["log_spread"]
            signals |= families([material.composition for material in self.materials])
        if "disagreement" in self.outputs:
            signals["log_disagreement"] = np.log(self.outputs["disagreement"] + 0.01)
        return signals

    def half_widths(self, weights: Weights | None = None) -> np.ndarray:
        """Of the formation energy's interval, unless `weights` calibrate another."""
        weights = weights or self.card.calibration.log_half_widths[self.basis]
        usual = np.exp(weighted_sum(weights, self.error_signals))
        return np.asarray(usual * widening(self.notices) + strain_energy(self.outputs))


def basis_of(card: Card, material: Material) -> Basis:
    """The finest thing about the material that the model uses."""
    if card.requires == "structure":
        return "structure"
    takes_symmetry = any(descriptor in CLASS_COUNTS for descriptor in card.descriptors)
    return "symmetry" if takes_symmetry and material.symmetry != UNKNOWN_SYMMETRY else "formula"


def estimate(model: Model, materials: Sequence[Material]) -> Estimates:
    (basis,) = {basis_of(model.card, material) for material in materials}
    outputs = model.run(materials)
    notices = novelty_notices(model.card, materials, outputs)
    return Estimates(model.card, basis, materials, outputs, notices)


def weighted_sum(weights: Weights, signals: Tensors) -> np.ndarray:
    return np.asarray(sum(weight * signals[name].astype(float) for name, weight in weights.items()))
