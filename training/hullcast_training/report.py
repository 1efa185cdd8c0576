"""Writes an evaluation's tables and plots into the accuracy page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from hullcast.models.registry import COMPOSITION_MODEL, STRUCTURE_MODEL
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast_training.evaluate import Evaluation, Figures, classification_figures
from hullcast_training.pages import draw_parity, markdown_table, save_image, write_sections

_HEADLINE_TASKS = (
    (STRUCTURE_MODEL, "structure"),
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
    "warned": ("Warned of strain", ".1%"),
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


def write_report(evaluation: Evaluation, page: Path) -> None:
    write_sections(page, "Accuracy", _tables(evaluation))
    if _headline_tasks(evaluation):
        save_image(page, "parity", _parity_plots(evaluation))
        save_image(page, "reliability", _reliability_plot(evaluation))


def _headline_tasks(evaluation: Evaluation) -> list[tuple[str, str]]:
    return [key for key in _HEADLINE_TASKS if key in evaluation.runs]


def _tables(evaluation: Evaluation) -> dict[str, str]:
    figures = evaluation.figures
    by_task = {
        (f"`{model}`", _spelt(task)): figures[model, task]
        for model, task in sorted(figures, key=lambda key: figures[key].get("mae", 1))
    }
    groups = {
        (_spelt(key[1]), name): group
        for key in _headline_tasks(evaluation)
        for name, group in evaluation.groups[key].items()
    }
    stability = {
        (_spelt(key[1]), f"`{distances.method}`"): classification_figures(
            distances, evaluation.runs[key].rows
        )
        for key in _headline_tasks(evaluation)
        for distances in (evaluation.exact[key], evaluation.runs[key].learned)
    }
    distortions = {(name,): values for name, values in evaluation.distortions.items()}
    return {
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
        "distortions": _table(
            ("Distortion",), distortions, "mae median_half_width coverage warned"
        ),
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


def _parity_plots(evaluation: Evaluation) -> Figure:
    keys = _headline_tasks(evaluation)
    figure = Figure(figsize=(4 * len(keys), 8), layout="constrained")
    columns = figure.subplots(2, len(keys), squeeze=False).T
    for (top, bottom), key in zip(columns, keys, strict=True):
        run = evaluation.runs[key]
        panels = (
            (top, "Formation energy", run.rows.formation_energy, run.estimates.energies, (-4.5, 3)),
            (
                bottom,
                "Energy above hull",
                run.rows.energy_above_hull,
                run.learned.values.clip(min=0),
                (-0.1, 4),
            ),
        )
        for axes, quantity, truth, predicted, limits in panels:
            draw_parity(axes, truth, predicted, limits)
            axes.set_title(f"{quantity} from {_spelt(key[1])}")
    return figure


def _reliability_plot(evaluation: Evaluation) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    exact_axes, learned_axes = figure.subplots(1, 2)
    for key in _headline_tasks(evaluation):
        run = evaluation.runs[key]
        is_stable = run.rows.energy_above_hull <= STABILITY_THRESHOLD
        for axes, distances in ((exact_axes, evaluation.exact[key]), (learned_axes, run.learned)):
            observed, predicted = calibration_curve(is_stable, distances.probabilities(), n_bins=10)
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
