"""Scores the models, and writes the figures into their cards."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import brier_score_loss, precision_recall_fscore_support, r2_score

from hullcast.core.families import families
from hullcast.core.material import Crystal
from hullcast.models.estimates import estimate
from hullcast.models.registry import COMPOSITION_MODEL, STRUCTURE_MODEL, Model, Registry
from hullcast.models.stability import Distances
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast_training.data import Rows, Split, read_rows
from hullcast_training.tasks import ReferenceHull, Run, task_rows, tasks_of

logger = logging.getLogger(__name__)

Figures = dict[str, float]

# Volume as a multiple of the relaxed one, and noise in Å on each coordinate.
_DISTORTIONS = {
    "none": (1.0, 0.0),
    "volume -5%": (0.95, 0.0),
    "volume +5%": (1.05, 0.0),
    "lengths -5%": (0.95**3, 0.0),
    "lengths +5%": (1.05**3, 0.0),
    "volume -20%": (0.8, 0.0),
    "volume +20%": (1.2, 0.0),
    "noise 0.05 Å": (1.0, 0.05),
}
_DISTORTED_ROWS = 1000
_FAR_FROM_HULL = 0.5  # eV/atom


@dataclass
class Evaluation:
    """Everything is keyed by model and task, or by a distortion's name."""

    runs: dict[tuple[str, str], Run] = field(default_factory=dict)
    figures: dict[tuple[str, str], Figures] = field(default_factory=dict)
    groups: dict[tuple[str, str], dict[str, Figures]] = field(default_factory=dict)
    # With each compound's own reference entry hidden.
    exact: dict[tuple[str, str], Distances] = field(default_factory=dict)
    distortions: dict[str, Figures] = field(default_factory=dict)


def evaluate_models(data: Path, models: Path, split: Split) -> Evaluation:
    registry = Registry(models)
    registry.check_calibrated()
    hull = ReferenceHull(data)
    evaluation = Evaluation()
    for model in registry.own:
        card = model.card
        for task in tasks_of(card):
            key = card.name, task
            run = evaluation.runs[key] = Run.of(model, task_rows(data, split, card, task))
            figures = evaluation.figures[key] = _hull_figures(run)
            if card.predicts == "formation_energy":
                figures |= _energy_figures(run)
            if card.name in (COMPOSITION_MODEL, STRUCTURE_MODEL):
                evaluation.exact[key] = hull.distances(run.estimates, hide_own=True)
                evaluation.groups[key] = _figures_by_group(run)
            if key == (COMPOSITION_MODEL, "formula"):
                figures |= _space_group_figures(run, read_rows(data, split, structures=False))
            if card.name == STRUCTURE_MODEL:
                evaluation.distortions = _distortion_figures(model, run.rows)
            logger.info("%s, %s: %s", card.name, task, {k: round(v, 4) for k, v in figures.items()})
        if split == "test":
            rounded = {
                task: {
                    name: round(value, 4)
                    for name, value in evaluation.figures[card.name, task].items()
                }
                for task in tasks_of(card)
            }
            card.model_copy(update={"test_figures": rounded}).write_to(model.network.parent)
    return evaluation


def classification_figures(distances: Distances, rows: Rows) -> Figures:
    is_stable = rows.energy_above_hull <= STABILITY_THRESHOLD
    probabilities = distances.probabilities()
    precision, recall, f1, _ = precision_recall_fscore_support(
        is_stable, probabilities > 0.5, average="binary", zero_division=0
    )
    brier = brier_score_loss(is_stable, probabilities)
    return {
        "stable": is_stable.mean(),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "brier": brier,
    }


def _energy_figures(run: Run) -> Figures:
    errors = run.estimates.energies - run.rows.formation_energy
    widths = run.estimates.half_widths()
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "r2": float(r2_score(run.rows.formation_energy, run.estimates.energies)),
        "coverage": float(np.mean(np.abs(errors) <= widths)),
        "median_half_width": float(np.median(widths)),
    }


def _hull_figures(run: Run) -> Figures:
    """With no references loaded."""
    truth = run.rows.energy_above_hull
    return {
        "rows": len(truth),
        "ehull_mae": float(np.abs(run.learned.values.clip(min=0) - truth).mean()),
        "ehull_coverage": float(
            np.mean(np.abs(run.learned.values - truth) <= run.learned.half_widths())
        ),
        "ehull_mae_given_energy": float(
            np.abs(run.learned_given.values.clip(min=0) - truth).mean()
        ),
    }


def _space_group_figures(run: Run, phases: Rows) -> Figures:
    ground_states = phases.ground_state_groups()
    truth = np.array([ground_states[material.composition] for material in run.rows])
    hits = run.estimates.outputs["top_space_groups"] == truth[:, None]
    return {
        "hull_energy_mae": float(np.abs(run.hull_energies - run.rows.hull_energy).mean()),
        "space_group_top_1": float(hits[:, 0].mean()),
        "space_group_top_5": float(hits.any(axis=1).mean()),
    }


def _figures_by_group(run: Run) -> dict[str, Figures]:
    errors = np.abs(run.estimates.energies - run.rows.formation_energy)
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


def _distortion_figures(model: Model, rows: Rows) -> dict[str, Figures]:
    """Errors are against the relaxed cell's energy, the only one that is known."""
    rng = np.random.default_rng(0)
    rows = rows.take(rng.permutation(len(rows))[:_DISTORTED_ROWS])
    figures = {}
    for name, (volume, noise) in _DISTORTIONS.items():
        distorted = [
            replace(m, crystal=_distort(m.crystal, volume, noise, rng)) for m in rows if m.crystal
        ]
        estimates = estimate(model, distorted)
        errors, widths = np.abs(estimates.energies - rows.formation_energy), estimates.half_widths()
        warned = [any(n.code == "strained_cell" for n in notices) for notices in estimates.notices]
        figures[name] = {
            "mae": errors.mean(),
            "median_half_width": float(np.median(widths)),
            "coverage": float(np.mean(errors <= widths)),
            "warned": float(np.mean(warned)),
        }
    return figures


def _distort(crystal: Crystal, volume: float, noise: float, rng: np.random.Generator) -> Crystal:
    lattice = crystal.lattice * volume ** (1 / 3)
    shifts = rng.normal(0, noise, crystal.frac_coords.shape) @ np.linalg.inv(lattice)
    return Crystal(lattice, crystal.numbers, crystal.frac_coords + shifts)
