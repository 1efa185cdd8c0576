"""Formation energies, convex-hull stability and screens of crystals, in milliseconds."""

from hullcast.core.errors import InputError, SetupError
from hullcast.library import (
    predict_ehull,
    predict_ehull_batch,
    predict_formation_energy,
    predict_formation_energy_batch,
    screen,
)
from hullcast.services.results import Candidate, Failure, FormationEnergy, Screen, Stability

__all__ = [
    "Candidate",
    "Failure",
    "FormationEnergy",
    "InputError",
    "Screen",
    "SetupError",
    "Stability",
    "predict_ehull",
    "predict_ehull_batch",
    "predict_formation_energy",
    "predict_formation_energy_batch",
    "screen",
]
