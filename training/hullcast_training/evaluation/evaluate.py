"""Scores the models, and writes the figures into their cards."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.metrics import brier_score_loss, f1_score, precision_recall_fscore_support, r2_score

from hullcast.core.families import families
from hullcast.models.model import Model
from hullcast.models.networks import CompositionNetwork, HullNetwork, StructureNetwork
from hullcast.models.potentials import NequixPotential, PotentialModel
from hullcast.models.registry import Registry
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast.thermo.references import References
from hullcast.thermo.stability import Distances
from hullcast_training.data import Rows, Split, read_references, read_rows
from hullcast_training.evaluation.runs import Run, input_kinds, known_rows, sample_of
from hullcast_training.new_compounds import NewCompounds, read_new_compounds

logger = logging.getLogger(__name__)

Figures = dict[str, float]
# A model's name, and a kind of input.
Key = tuple[str, str]

_FAR_FROM_HULL = 0.5  # eV/atom
_CONFIDENT = 0.9
# Nequix has learnt from the Materials Project, so its slow run there only checks the intervals.
_NEQUIX_KNOWN_CELLS = 1000


@dataclass
class Scorecard:
    runs: dict[Key, Run] = field(default_factory=dict)
    figures: dict[Key, Figures] = field(default_factory=dict)
    groups: dict[Key, dict[str, Figures]] = field(default_factory=dict)
    # By the hull's method. On the references, each compound's own entry is hidden.
    verdicts: dict[Key, dict[str, Distances]] = field(default_factory=dict)
    new_compounds: dict[Key, Figures] = field(default_factory=dict)


def evaluate_models(
    data: Path, registry: Registry, split: Split, names: Collection[str] = ()
) -> Scorecard:
    """The named models of the folder or, by default, all."""
    registry.check_calibrated()
    references = read_references(data)
    new = read_new_compounds(data, split, references)
    scorecard = Scorecard()
    for model in (m for m in registry.energy_models if not names or m.card.name in names):
        _score_known(scorecard, model, data, split, references)
        if new and isinstance(model, PotentialModel | StructureNetwork):
            _score_new(scorecard, model, new, references)
        own = {
            kind: {name: round(float(value), 4) for name, value in figures.items()}
            for (name_of_model, kind), figures in (
                scorecard.figures | scorecard.new_compounds
            ).items()
            if name_of_model == model.card.name
        }
        logger.info("%s: %s", model.card.name, own)
        if split == "test":
            model.card.model_copy(update={"test_figures": own}).write_to(model.network.parent)
    return scorecard


def classification_figures(probabilities: np.ndarray, is_stable: np.ndarray) -> Figures:
    """A chance that is withheld counts as 0."""
    probabilities = np.nan_to_num(probabilities)
    precision, recall, f1, _ = precision_recall_fscore_support(
        is_stable, probabilities > 0.5, average="binary", zero_division=0
    )
    return {
        "stable": is_stable.mean(),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "brier": brier_score_loss(is_stable, probabilities),
    }


def _score_known(
    scorecard: Scorecard, model: Model, data: Path, split: Split, references: References
) -> None:
    for kind in input_kinds(model.card):
        key, rows = (model.card.name, kind), known_rows(data, split, model.card, kind)
        if isinstance(model, NequixPotential):
            rows = sample_of(rows, _NEQUIX_KNOWN_CELLS)
        run = scorecard.runs[key] = Run.of(model, rows)
        figures = scorecard.figures[key] = _learned_hull_figures(run)
        if not isinstance(model, HullNetwork):
            figures |= _energy_figures(run)
        if isinstance(model, CompositionNetwork | StructureNetwork | PotentialModel):
            scorecard.groups[key] = _figures_by_group(run)
            scorecard.verdicts[key] = {
                "convex-hull": run.on_references(references, hides_own_entry=True).distances,
                "learned": run.on_learned_hull().distances,
            }
        if isinstance(model, CompositionNetwork) and kind == "formula":
            figures |= _space_group_figures(run, read_rows(data, split, structures=False))


def _score_new(
    scorecard: Scorecard, model: Model, new: NewCompounds, references: References
) -> None:
    if not all(model.card.supports(material.composition.numbers) for material in new.starts):
        logger.info(
            "%s lacks elements of the new compounds, and is not scored on them.", model.card.name
        )
        return
    for kind, run in (
        ("new_unrelaxed", Run.of(model, new.starts)),
        ("new_dft_cell", Run.of(model, new.relaxed, relax=False)),
    ):
        verdicts = run.on_references(references, hides_own_entry=False).distances
        errors, is_random = np.abs(run.errors), new.is_random_sample
        is_covered = errors <= run.estimates.half_widths()
        is_confident = verdicts.chances > _CONFIDENT
        scorecard.new_compounds[model.card.name, kind] = {
            "rows": len(errors),
            "mae_random": errors[is_random].mean(),
            "mae": errors.mean(),
            "f1_on_hull": f1_score(run.rows.energy_above_hull <= 0, verdicts.values <= 0),
            "coverage_random": is_covered[is_random].mean(),
            "coverage": is_covered.mean(),
            "median_half_width": float(np.median(run.estimates.half_widths())),
            "confident": is_confident.sum(),
            "confident_stable": run.is_stable[is_confident].sum(),
        }


def _energy_figures(run: Run) -> Figures:
    errors, widths = run.errors, run.estimates.half_widths()
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "r2": float(r2_score(run.rows.formation_energy, run.estimates.energies)),
        "coverage": float(np.mean(np.abs(errors) <= widths)),
        "median_half_width": float(np.median(widths)),
    }


def _learned_hull_figures(run: Run) -> Figures:
    truth = run.rows.energy_above_hull
    predicted = run.on_learned_hull().distances
    given = run.on_learned_hull(with_dft_energy=True).distances
    return {
        "rows": len(truth),
        "ehull_mae": float(np.abs(predicted.values.clip(min=0) - truth).mean()),
        "ehull_coverage": float(np.mean(np.abs(predicted.values - truth) <= predicted.half_widths)),
        "ehull_mae_given_energy": float(np.abs(given.values.clip(min=0) - truth).mean()),
    }


def _space_group_figures(run: Run, phases: Rows) -> Figures:
    assert run.estimates.likely_groups
    assert run.estimates.hull_energies is not None
    ground_states = phases.ground_state_groups()
    truth = np.array([ground_states[material.composition] for material in run.rows])
    hits = run.estimates.likely_groups.numbers == truth[:, None]
    return {
        "hull_energy_mae": float(np.abs(run.rows.hull_energy - run.estimates.hull_energies).mean()),
        "space_group_top_1": float(hits[:, 0].mean()),
        "space_group_top_5": float(hits.any(axis=1).mean()),
    }


def _figures_by_group(run: Run) -> dict[str, Figures]:
    errors = np.abs(run.errors)
    is_covered = errors <= run.estimates.half_widths()
    groups = families([material.composition for material in run.rows]) | {
        "with a warning": np.array([bool(notices) for notices in run.estimates.notices]),
        "near the hull": run.rows.energy_above_hull <= STABILITY_THRESHOLD,
        f"over {_FAR_FROM_HULL} eV/atom above it": run.rows.energy_above_hull > _FAR_FROM_HULL,
    }
    return {
        name: {
            "share": rows.mean(),
            "mae": errors[rows].mean(),
            "coverage": is_covered[rows].mean(),
        }
        for name, rows in groups.items()
        if rows.any()
    }
