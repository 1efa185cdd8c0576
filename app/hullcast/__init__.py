"""Formation energies, convex-hull stability and screens of crystals, in milliseconds."""

from hullcast.core.errors import InputError, SetupError
from hullcast.default_predictor import DEFAULT as _DEFAULT
from hullcast.discovery.results import Candidate, Screen
from hullcast.prediction.results import (
    Failure,
    FormationEnergy,
    RelaxedStructure,
    Results,
    Stability,
)
from hullcast.predictor import Predictor

predict_formation_energy = _DEFAULT.predict_formation_energy
predict_formation_energy_batch = _DEFAULT.predict_formation_energy_batch
predict_ehull = _DEFAULT.predict_ehull
predict_ehull_batch = _DEFAULT.predict_ehull_batch
relax = _DEFAULT.relax
relax_batch = _DEFAULT.relax_batch
screen = _DEFAULT.screen
calculator = _DEFAULT.calculator

__all__ = [
    "Candidate",
    "Failure",
    "FormationEnergy",
    "InputError",
    "Predictor",
    "RelaxedStructure",
    "Results",
    "Screen",
    "SetupError",
    "Stability",
    "calculator",
    "predict_ehull",
    "predict_ehull_batch",
    "predict_formation_energy",
    "predict_formation_energy_batch",
    "relax",
    "relax_batch",
    "screen",
]
