"""Formation energies, convex-hull stability and screens of crystals, in milliseconds."""

from hullcast.core.collector import without_collections

with without_collections():
    from hullcast.core.errors import InputError, SetupError, UnavailableError
    from hullcast.discovery.results import Candidate, Screen, Structures
    from hullcast.discovery.substitution import Substituted, Substitutions
    from hullcast.discovery.triage import Triage, Triaged
    from hullcast.jobs.handle import Campaign, CampaignError
    from hullcast.operations.diffraction import Pattern
    from hullcast.prediction.results import (
        Failure,
        FormationEnergy,
        PredictedStructure,
        RelaxedStructure,
        Results,
        Stability,
    )
    from hullcast.predictor import Predictor
    from hullcast.predictor.default import DEFAULT as _DEFAULT
    from hullcast.predictor.job_calls import (
        campaign,
        list_campaigns,
        open_campaign,
        open_triage_job,
        triage_job,
    )
    from hullcast.reactions.results import Reactions, Window
    from hullcast.synthesis.results import Synthesis

predict_formation_energy = _DEFAULT.predict_formation_energy
predict_formation_energy_batch = _DEFAULT.predict_formation_energy_batch
predict_ehull = _DEFAULT.predict_ehull
predict_ehull_batch = _DEFAULT.predict_ehull_batch
relax = _DEFAULT.relax
relax_batch = _DEFAULT.relax_batch
predict_structures = _DEFAULT.predict_structures
screen = _DEFAULT.screen
triage = _DEFAULT.triage
substitute = _DEFAULT.substitute
react = _DEFAULT.react
stability_window = _DEFAULT.stability_window
synthesis = _DEFAULT.synthesis
diffraction = _DEFAULT.diffraction
phase_diagram = _DEFAULT.phase_diagram
calculator = _DEFAULT.calculator

__all__ = [
    "Campaign",
    "CampaignError",
    "Candidate",
    "Failure",
    "FormationEnergy",
    "InputError",
    "Pattern",
    "PredictedStructure",
    "Predictor",
    "Reactions",
    "RelaxedStructure",
    "Results",
    "Screen",
    "SetupError",
    "Stability",
    "Structures",
    "Substituted",
    "Substitutions",
    "Synthesis",
    "Triage",
    "Triaged",
    "UnavailableError",
    "Window",
    "calculator",
    "campaign",
    "diffraction",
    "list_campaigns",
    "open_campaign",
    "open_triage_job",
    "phase_diagram",
    "predict_ehull",
    "predict_ehull_batch",
    "predict_formation_energy",
    "predict_formation_energy_batch",
    "predict_structures",
    "react",
    "relax",
    "relax_batch",
    "screen",
    "stability_window",
    "substitute",
    "synthesis",
    "triage",
    "triage_job",
]
