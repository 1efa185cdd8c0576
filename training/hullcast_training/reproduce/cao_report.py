"""Sets a cross-validation beside Cao et al.'s figures, with their plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hullcast.features.orbital_field import ORBITALS
from hullcast_training.pages import markdown_table, save_image, write_sections
from hullcast_training.reproduce.cao import Validation
from hullcast_training.reproduce.cao_data import Sample
from hullcast_training.reproduce.cao_learners import LEARNERS
from hullcast_training.reproduce.scores import Scores, cells

_PAPER = {
    "svr-ofm": Scores(0.1950, 0.1000, 0.9790),
    "krr-ofm": Scores(0.2054, 0.1174, 0.9767),
    "rf-ofm": Scores(0.2075, 0.1103, 0.9762),
    "fnn-ofm": Scores(0.1941, 0.1037, 0.9791),
    "cnn-ofm": Scores(0.1800, 0.0911, 0.9821),
    "svr-magpie": Scores(0.2158, 0.1290, 0.9741),
    "krr-magpie": Scores(0.2580, 0.1849, 0.9630),
    "rf-magpie": Scores(0.1736, 0.0778, 0.9832),
    "fnn-magpie": Scores(0.1973, 0.1110, 0.9783),
    "cnn-magpie": Scores(0.1227, 0.0786, 0.9910),
    "hybrid": Scores(0.1062, 0.0700, 0.9920),
}
_SUBSHELL_STARTS = [ORBITALS.index(f"{subshell}1") for subshell in "spdf"]


def write_report(validation: Validation, sample: Sample, command: str, page: Path) -> None:
    method = f"From `{command}`, on {len(sample):,} crystals:"
    sections = {
        "cao": f"{method}\n\n{_scores_table(validation.tuned)}",
        "cao-published-settings": _published_settings_table(validation),
        "cao-curves": save_image(page, "cao-curves", _curves(validation.curves), "Learning curves"),
    }
    if "hybrid" in validation.errors:
        sections["cao-errors"] = _error_spread(validation.errors["hybrid"])
    if validation.first_filters is not None:
        figure = _matrices_and_filters(sample, validation.first_filters)
        description = "Orbital-field matrices beside the 32 first-layer filters"
        sections["cao-filters"] = save_image(page, "cao-filters", figure, description)
    write_sections(page, "The papers", sections)


def _mean(folds: Sequence[Scores]) -> Scores:
    return Scores(*np.mean(folds, axis=0))


def _scores_table(scores: Mapping[str, Sequence[Scores]]) -> str:
    def lead_of_hybrid(name: str) -> str:
        if name == "hybrid" or "hybrid" not in scores:
            return ""
        leads = [
            own.mae - hybrid.mae for own, hybrid in zip(scores[name], scores["hybrid"], strict=True)
        ]
        return f"{np.mean(leads):+.4f} ± {np.std(leads, ddof=1) / len(leads) ** 0.5:.4f}"

    headings = ["Model", "RMSE", "MAE", "R²", "Paper's RMSE", "MAE", "R²", "MAE less the hybrid's"]
    return markdown_table(
        headings,
        (
            [name, *cells(_mean(scores[name])), *cells(_PAPER[name]), lead_of_hybrid(name)]
            for name in _PAPER
            if name in scores
        ),
    )


def _error_spread(errors: np.ndarray) -> str:
    is_worst = errors > np.quantile(errors, 0.98)
    rest = errors[~is_worst]
    return (
        f"The hybrid's median error is {np.median(errors):.3f}. Its worst 2% of crystals hold "
        f"{(errors[is_worst] ** 2).sum() / (errors**2).sum():.0%} of its squared error.\n"
        f"Without them, its MAE is {rest.mean():.3f} and its RMSE {(rest**2).mean() ** 0.5:.3f}."
    )


def _published_settings_table(validation: Validation) -> str:
    published = validation.published
    return markdown_table(
        ["With the published settings", "RMSE", "MAE", "R²"],
        ([name, *cells(_mean(published[name]))] for name in _PAPER if name in published),
    )


def _curves(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, descriptor, title in zip(panels, ("ofm", "magpie"), ("OFM", "Magpie"), strict=True):
        for name, learner in LEARNERS.items():
            if name in curves and descriptor in learner.descriptors:
                label = "hybrid" if name == "hybrid" else learner.method.upper()
                axes.plot(list(curves[name]), list(curves[name].values()), marker="o", label=label)
        axes.set(title=title, xlabel="Training crystals", ylabel="MAE, eV/atom")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    return figure


def _matrices_and_filters(sample: Sample, filters: np.ndarray) -> Figure:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(1, 1.15))
    left, right = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    left.suptitle("Orbital-field matrices (square root)")
    for axes, formula, matrix in zip(
        left.subplots(2, 3).flat, sample.formulas, sample.descriptors["ofm"], strict=False
    ):
        axes.imshow(np.sqrt(matrix), cmap="Greys")
        axes.set_title(formula, fontsize=9)
        axes.set_xticks(_SUBSHELL_STARTS, "spdf", fontsize=7)
        axes.set_yticks(_SUBSHELL_STARTS, "spdf", fontsize=7)
    right.suptitle("The 32 first-layer filters of cnn-ofm (red is positive)")
    largest = np.abs(filters).max()
    for axes, kernel in zip(right.subplots(4, 8).flat, filters.transpose(2, 0, 1), strict=True):
        axes.imshow(kernel, cmap="RdBu_r", vmin=-largest, vmax=largest)
        axes.set(xticks=[], yticks=[])
    return figure
