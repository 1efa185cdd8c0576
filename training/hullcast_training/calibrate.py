"""Fits each model's intervals and its probability of stability, on the validation split."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError
from hullcast.core.material import Material
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP
from hullcast.models.cards import Calibration, Card, Weights
from hullcast.models.estimates import COVERAGE, Estimates
from hullcast.models.novelty import strain_energy, widening
from hullcast.models.registry import COMPOSITION_MODEL, Model, Registry
from hullcast.models.stability import Distances
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast_training.data import Rows, read_rows
from hullcast_training.negatives import absent_compositions
from hullcast_training.tasks import ReferenceHull, Run, task_rows, tasks_of

logger = logging.getLogger(__name__)

# Where `train` has this many compounds of a system, a composition that it lacks is not stable.
_WELL_STUDIED = 8
# More would make the probabilities too low for compounds that somebody thought plausible.
_NEGATIVES_PER_ROW = 0.4


def calibrate_models(data: Path, models: Path) -> None:
    registry = Registry(models)
    hull = ReferenceHull(data)
    # The hull network's intervals build on another model's.
    for model in sorted(registry.own, key=lambda model: model.card.predicts == "hull_distance"):
        model.card = model.card.model_copy(update={"calibration": Calibration()})
        tasks = tasks_of(model.card)
        # Coarser symmetry shares the calibration of the finest.
        for task in dict.fromkeys((tasks[0], tasks[-1])):
            rows = task_rows(data, "validation", model.card, task)
            run = Run.of(model, rows)
            absent = _absent_run(data, model, run) if model.card.name == COMPOSITION_MODEL else None
            _calibrate_task(model.card, run, absent, hull)
        model.card.write_to(model.network.parent)
        logger.info("calibrated %s", model.card.name)


def _calibrate_task(card: Card, run: Run, absent: Run | None, hull: ReferenceHull) -> None:
    """Fills the card's calibration in order: the odds of stability depend on the widths."""
    widths, logits = card.calibration.log_half_widths, card.calibration.stable_logits
    estimates, rows = run.estimates, run.rows
    is_stable = rows.energy_above_hull <= STABILITY_THRESHOLD
    runs = [(run, is_stable)] + (
        [(absent, np.zeros(len(absent.rows), dtype=bool))] if absent else []
    )

    if card.predicts == "formation_energy":
        widths[estimates.basis] = fit_widths(estimates, estimates.energies - rows.formation_energy)
        cases = [(hull.distances(r.estimates, hide_own=True), labels) for r, labels in runs]
        # A formula alone that the references hold is never predicted.
        if estimates.basis != "formula":
            cases.append((hull.distances(estimates, hide_own=False), is_stable))
        logits[cases[0][0].calibration_key] = _fit_logits(cases)

    key = run.learned.calibration_key
    widths[key] = fit_widths(estimates, run.learned.values - rows.energy_above_hull)
    logits[key] = _fit_logits([(r.learned, labels) for r, labels in runs])
    if run.learned_given.card is card:
        logits[run.learned_given.calibration_key] = _fit_logits([(run.learned_given, is_stable)])


def fit_widths(estimates: Estimates, errors: np.ndarray) -> Weights:
    """Quantile regression of the error's logarithm, less what novelty will add to the width."""
    signals = estimates.error_signals
    usual = (np.abs(errors) - strain_energy(estimates.outputs)) / widening(estimates.notices)
    regression = QuantileRegressor(quantile=COVERAGE, alpha=0, fit_intercept=False)
    regression.fit(np.column_stack(list(signals.values())), np.log(usual.clip(min=1e-4)))
    return _named(list(signals), regression.coef_)


def _fit_logits(cases: Sequence[tuple[Distances, np.ndarray]]) -> Weights:
    signals = [distances.stability_signals() for distances, _ in cases]
    features = np.vstack([np.column_stack(list(case.values())) for case in signals])
    is_stable = np.concatenate([labels for _, labels in cases])
    if is_stable.all() or not is_stable.any():
        detail = "The validation split needs both stable and unstable compounds, to fit their odds."
        raise InputError("invalid_file", detail)
    regression = LogisticRegression(fit_intercept=False, max_iter=1000)
    regression.fit(features, is_stable)
    return _named(list(signals[0]), regression.coef_[0])


def _named(names: Sequence[str], coefficients: np.ndarray) -> Weights:
    return dict(zip(names, coefficients.round(5).tolist(), strict=True))


def _absent_run(data: Path, model: Model, run: Run) -> Run:
    """The model on compositions that well-studied systems lack, on the same basis as `run`."""
    known: set[Composition] = {m.composition for m in read_rows(data, "train", structures=False)}
    studied = Counter(composition.numbers for composition in known)
    threshold = min(_WELL_STUDIED, max(studied.values()))
    systems = sorted(system for system, count in studied.items() if count >= threshold)
    known |= {material.composition for material in run.rows}
    draws = int(_NEGATIVES_PER_ROW * len(run.rows))
    materials = list(
        map(Material, absent_compositions(systems, known, draws, np.random.default_rng(1)))
    )
    if run.estimates.basis == "symmetry":
        groups = model.run(materials)["top_space_groups"][:, 0]
        materials = [
            replace(m, symmetry=SYMMETRY_OF_SPACE_GROUP[g])
            for m, g in zip(materials, groups, strict=True)
        ]
    unlabelled = np.full(len(materials), np.nan)
    return Run.of(model, Rows(materials, unlabelled, unlabelled))
