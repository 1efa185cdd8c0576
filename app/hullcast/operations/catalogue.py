"""Every operation. A line here gives it its routes, its command and its method of `Predictor`."""

from inspect import isfunction

from hullcast.operations import (
    batches,
    diffraction,
    predictions,
    reactions,
    screens,
    structures,
    substitution,
    synthesis,
    triage,
)
from hullcast.operations.context import Context
from hullcast.operations.declaration import operation_of


class Operations(Context):
    predict_formation_energy = predictions.predict_formation_energy
    predict_formation_energy_batch = batches.predict_formation_energy_batch
    predict_ehull = predictions.predict_ehull
    predict_ehull_batch = batches.predict_ehull_batch
    relax = predictions.relax
    relax_batch = batches.relax_batch
    predict_structures = structures.predict_structures
    screen = screens.screen
    triage = triage.triage
    substitute = substitution.substitute
    react = reactions.react
    stability_window = reactions.stability_window
    synthesis = synthesis.synthesis
    diffraction = diffraction.diffraction


OPERATIONS = [operation_of(member) for member in vars(Operations).values() if isfunction(member)]
