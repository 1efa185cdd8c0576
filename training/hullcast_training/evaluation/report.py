"""Writes a scorecard's tables and plots into the accuracy page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from hullcast.models.registry import COMPOSITION_MODEL, POTENTIAL_MODEL, STRUCTURE_MODEL
from hullcast_training.evaluation.evaluate import Figures, Scorecard, classification_figures
from hullcast_training.pages import draw_parity, markdown_table, save_image, write_sections

_HEADLINE_TASKS = (
    (POTENTIAL_MODEL, "structure"),
    (COMPOSITION_MODEL, "space_group"),
    (COMPOSITION_MODEL, "formula"),
)
# Each figure's heading and format.
_COLUMNS = {
    "rows": ("Rows", ",.0f"),
    "share": ("Share of rows", ".1%"),
    "mae": ("MAE", ".4f"),
    "rmse": ("RMSE", ".3f"),
    "r2": ("R²", ".3f"),
    "coverage": ("In the interval", ".1%"),
    "median_half_width": ("Median half-width", ".3f"),
    "mae_random": ("MAE, `random`", ".4f"),
    "coverage_random": ("In the interval, `random`", ".1%"),
    "f1_on_hull": ("F1", ".3f"),
    "confident": ("Given over 0.9", ".0f"),
    "confident_stable": ("Of those, stable", ".0f"),
    "ehull_mae": ("MAE, predicted energy", ".4f"),
    "ehull_coverage": ("In the interval", ".1%"),
    "ehull_mae_given_energy": ("MAE, DFT energy", ".4f"),
    "hull_energy_mae": ("MAE of the hull's energy", ".4f"),
    "space_group_top_1": ("Space group, top 1", ".1%"),
    "space_group_top_5": ("Space group, top 5", ".1%"),
    "stable": ("Stable", ".1%"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "f1": ("F1", ".3f"),
    "brier": ("Brier score", ".3f"),
}


def write_report(scorecard: Scorecard, page: Path) -> None:
    write_sections(page, "Accuracy", _tables(scorecard))
    if _headline_tasks(scorecard):
        save_image(page, "parity", _parity_plots(scorecard))
        save_image(page, "reliability", _reliability_plot(scorecard))


def _headline_tasks(scorecard: Scorecard) -> list[tuple[str, str]]:
    keys = [key for key in _HEADLINE_TASKS if key in scorecard.runs]
    # In a folder with no potential of its own, `structure` gives the energies of structures.
    fallback = STRUCTURE_MODEL, "structure"
    return (
        keys if _HEADLINE_TASKS[0] in keys or fallback not in scorecard.runs else [fallback, *keys]
    )


def _tables(scorecard: Scorecard) -> dict[str, str]:
    figures = scorecard.figures
    by_task = {
        (f"`{model}`", _spelt(task)): figures[model, task]
        for model, task in sorted(figures, key=lambda key: figures[key].get("mae", 1))
    }
    groups = {
        (_spelt(key[1]), name): group
        for key in _headline_tasks(scorecard)
        for name, group in scorecard.groups[key].items()
    }
    stability = {
        (_spelt(key[1]), f"`{method}`"): classification_figures(
            verdicts.chances, scorecard.runs[key].is_stable
        )
        for key in _headline_tasks(scorecard)
        for method, verdicts in scorecard.verdicts[key].items()
    }
    new = {
        (f"`{model}`", cell): scorecard.new_compounds[model, kind]
        for kind, cell in (("new_unrelaxed", "unrelaxed"), ("new_dft_cell", "DFT's, as given"))
        for model, scored_kind in scorecard.new_compounds
        if scored_kind == kind
    }
    new_tables = {
        "new-compounds": _table(("Model", "Cell"), new, "mae_random mae f1_on_hull"),
        "new-intervals": _table(
            ("Model", "Cell"),
            new,
            "coverage_random coverage median_half_width confident confident_stable",
        ),
    }
    return (new_tables if new else {}) | {
        "formation-energy": _table(
            ("Model", "Input"), by_task, "rows mae rmse r2 coverage median_half_width"
        ),
        "learned-hull": _table(
            ("Model", "Input"), by_task, "ehull_mae ehull_coverage ehull_mae_given_energy"
        ),
        "space-groups": _table(
            ("Model", "Input"), by_task, "hull_energy_mae space_group_top_1 space_group_top_5"
        ),
        "groups": _table(("Input", "Compounds"), groups, "share mae coverage"),
        "stability": _table(("Input", "Hull"), stability, "stable precision recall f1 brier"),
    }


def _table(labels: Sequence[str], rows: Mapping[Any, Figures], columns: str) -> str:
    names = columns.split()
    cells = [
        [*key, *(format(figures[name], _COLUMNS[name][1]) for name in names)]
        for key, figures in rows.items()
        if all(name in figures for name in names)
    ]
    headings = [*labels, *(_COLUMNS[name][0] for name in names)]
    return markdown_table(headings, cells)


def _parity_plots(scorecard: Scorecard) -> Figure:
    keys = _headline_tasks(scorecard)
    figure = Figure(figsize=(4 * len(keys), 8), layout="constrained")
    columns = figure.subplots(2, len(keys), squeeze=False).T
    for (top, bottom), key in zip(columns, keys, strict=True):
        run = scorecard.runs[key]
        panels = (
            (top, "Formation energy", run.rows.formation_energy, run.estimates.energies, (-4.5, 3)),
            (
                bottom,
                "Energy above hull",
                run.rows.energy_above_hull,
                scorecard.verdicts[key]["learned"].values.clip(min=0),
                (-0.1, 4),
            ),
        )
        for axes, quantity, truth, predicted, limits in panels:
            draw_parity(axes, truth, predicted, limits)
            axes.set_title(f"{quantity} from {_spelt(key[1])}")
    return figure


def _reliability_plot(scorecard: Scorecard) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    exact_axes, learned_axes = figure.subplots(1, 2)
    for key in _headline_tasks(scorecard):
        is_stable = scorecard.runs[key].is_stable
        for axes, verdicts in zip(
            (exact_axes, learned_axes), scorecard.verdicts[key].values(), strict=True
        ):
            observed, predicted = calibration_curve(
                is_stable, np.nan_to_num(verdicts.chances), n_bins=10
            )
            axes.plot(predicted, observed, marker="o", label=f"from {_spelt(key[1])}")
    for axes, title in (
        (exact_axes, "Convex hull, own entry hidden"),
        (learned_axes, "Learned hull"),
    ):
        axes.plot((0, 1), (0, 1), color="grey", linewidth=0.6)
        axes.set(title=title, xlabel="probability_stable", ylabel="Share that DFT finds stable")
        axes.legend()
    return figure


def _spelt(task: str) -> str:
    return task.replace("_", " ")
