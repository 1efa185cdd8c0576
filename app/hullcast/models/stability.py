"""Distances to the hull: learnt ones, their intervals, and the chance of being stable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hullcast.core.material import Material
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Card
from hullcast.models.estimates import Estimates, weighted_sum
from hullcast.models.registry import COMPOSITION_MODEL, Model, Registry
from hullcast.thermo.hull import STABILITY_THRESHOLD

HullMethod = Literal["convex-hull", "learned"]

# The paper's hull network takes a formation energy, which this model predicts for it.
ENERGY_MODEL_OF_HULL_NETWORK = "dnn-space-group"
_EXACT_ENERGY_SCALE = 0.03  # eV/atom; about the error of a learnt hull


@dataclass(frozen=True)
class Distances:
    """Signed distances to a hull, with what is needed to say how sure they are."""

    values: np.ndarray
    method: HullMethod
    card: Card  # whose calibration applies
    estimates: Estimates | None  # None where the formation energies are exact
    has_reference: np.ndarray | None = None

    @property
    def calibration_key(self) -> str:
        return f"{self.estimates.basis if self.estimates else 'given'}/{self.method}"

    def half_widths(self) -> np.ndarray | None:
        if self.estimates is None:
            return None
        if self.method == "convex-hull":
            return self.estimates.half_widths()
        return self.estimates.half_widths(
            self.card.calibration.log_half_widths[self.calibration_key]
        )

    def stability_signals(self) -> Tensors:
        """What the log-odds of being stable are a linear function of."""
        widths = self.half_widths()
        scale = _EXACT_ENERGY_SCALE if widths is None else widths / 2
        # Errors have heavy tails, so the odds grow slower than the margin does.
        margin = np.arcsinh((STABILITY_THRESHOLD - self.values) / scale)
        signals = {
            "constant": np.ones(len(margin)),
            "margin": margin,
            "shortfall": margin.clip(max=0),
        }
        if self.has_reference is not None:
            signals["has_reference"] = self.has_reference
        outputs = self.estimates.outputs if self.estimates else {}
        if "plausible_logit" in outputs:
            signals["stable_logit"] = outputs["stable_logit"]
            signals["implausibility"] = np.logaddexp(0, -outputs["plausible_logit"])
            signals["plausible_logit"] = outputs["plausible_logit"]
        return signals

    def probabilities(self) -> np.ndarray:
        if self.estimates is None and self.method == "convex-hull":
            return (self.values <= STABILITY_THRESHOLD).astype(float)
        weights = self.card.calibration.stable_logits[self.calibration_key]
        logits = weighted_sum(weights, self.stability_signals())
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def model_roles(model: Model) -> tuple[Model, Model | None]:
    """For a model that was asked for: the one that gives energies, and any hull network."""
    if model.card.predicts == "hull_distance":
        return model.registry[ENERGY_MODEL_OF_HULL_NETWORK], model
    return model, None


def learned_hull_energies(registry: Registry, estimates: Estimates) -> np.ndarray:
    """The hull's energy at each composition, as the composition network sees it."""
    outputs = estimates.outputs
    if "hull_energy" not in outputs:
        formulas = [Material(material.composition) for material in estimates.materials]
        outputs = registry[COMPOSITION_MODEL].run(formulas)
    return outputs["hull_energy"].astype(np.float64).round(6)


def learned_distances(
    registry: Registry,
    materials: Sequence[Material],
    energies: np.ndarray,
    estimates: Estimates | None,
    hull_energies: np.ndarray,
    hull_network: Model | None = None,
) -> Distances:
    """Distances with no reference phases: from the learnt hull, or from the paper's network."""
    if hull_network:
        values = hull_network.run(materials, formation_energy=energies)["hull_distance"]
        return Distances(values.astype(np.float64), "learned", hull_network.card, estimates)
    card = estimates.card if estimates else registry[COMPOSITION_MODEL].card
    return Distances(energies - hull_energies, "learned", card, estimates)
