"""Sets an experiment and its screen beside Torlao and Fajardo's figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hullcast_training.data import Rows
from hullcast_training.pages import draw_parity, markdown_table, save_image, write_sections
from hullcast_training.reproduce.scores import Scores, cells
from hullcast_training.reproduce.torlao import Experiment, Outcome
from hullcast_training.reproduce.torlao_screen import PaperScreen, Pick

Candidate = Mapping[str, Any]

_PAPER_ROWS = {
    "formula, duplicates kept": 153_229,
    "formula": 104_037,
    "crystal system": 122_303,
    "point group": 128_068,
    "space group": 133_260,
}
_PAPER_SCORES = {
    "formula, duplicates kept": Scores(0.4120, 0.1479, 0.8818),
    "hull, DFT energy": Scores(0.0679, 0.0311, 0.9722),
}
_PAPER_ENERGIES = {"Mn2Ni3O": -2.22, "Mn2Ni3O4": -2.42}
_SHOWN = 5
_FAR_BELOW = 0.1  # eV/atom
_RARE_GROUP_ROWS = 100


def write_report(
    experiment: Experiment,
    paper: PaperScreen,
    ours: Sequence[Candidate],
    phases: Rows,
    command: str,
    page: Path,
) -> None:
    by_formula = {candidate["formula"]: candidate for candidate in ours}
    pairs = [(pick, by_formula[pick.composition.formula]) for pick in paper.picks]
    shown = [
        pair
        for rank, pair in enumerate(pairs)
        if rank < _SHOWN or pair[0].written in _PAPER_ENERGIES
    ]
    parity = _parity_plots(experiment.outcomes)
    sections = {
        "torlao": f"From `{command}`:\n\n{_scores_table(experiment.outcomes)}",
        "torlao-parity": save_image(page, "torlao-parity", parity, "Parity plots"),
        "torlao-screen": f"Of {paper.formulas} formulas and {paper.pairs:,} pairs, {len(pairs)} "
        f"formulas are not in the data. For those:\n\n{_summary_table(pairs, phases)}",
        "torlao-picks": _picks_table(shown),
        "torlao-ours": _ours_table([c for c in ours if not c["in_references"]][:_SHOWN]),
    }
    write_sections(page, "The papers", sections)


def _scores_table(outcomes: Mapping[str, Outcome]) -> str:
    headings = ["Input", "Rows", "Epochs", "RMSE", "MAE", "R²", "Paper's rows", "RMSE", "MAE", "R²"]
    rows = (
        [
            name,
            f"{outcome.rows:,}",
            outcome.epochs,
            *cells(Scores.of(outcome.actual, outcome.predicted)),
            f"{_PAPER_ROWS[name]:,}" if name in _PAPER_ROWS else "",
            *cells(_PAPER_SCORES.get(name)),
        ]
        for name, outcome in outcomes.items()
    )
    return markdown_table(headings, rows)


def _hull_energy(candidate: Candidate) -> float:
    return float(candidate["formation_energy_per_atom"] - candidate["hull_distance"])


def _summary_table(pairs: Sequence[tuple[Pick, Candidate]], phases: Rows) -> str:
    group_rows = Counter(material.symmetry.space_group for material in phases)

    def column(distances: Sequence[float], groups: Sequence[int]) -> list[str]:
        commonest = Counter(groups).most_common(3)
        return [
            str(sum(distance < 0 for distance in distances)),
            str(sum(distance < -_FAR_BELOW for distance in distances)),
            f"{min(distances):+.3f}",
            f"{np.median(distances):+.3f}",
            str(sum(group_rows[group] < _RARE_GROUP_ROWS for group in groups)),
            ", ".join(f"{group} ({count})" for group, count in commonest),
        ]

    labels = [
        "Predicted below the known hull",
        f"Over {_FAR_BELOW} eV/atom below it",
        "Lowest distance to it",
        "Median distance to it",
        f"In a space group with under {_RARE_GROUP_ROWS} rows",
        "Commonest space groups (formulas)",
    ]
    paper = column(
        [pick.formation_energy - _hull_energy(ours) for pick, ours in pairs],
        [pick.space_group for pick, _ in pairs],
    )
    screen = column(
        [ours["hull_distance"] for _, ours in pairs],
        [ours["space_groups"][0]["number"] for _, ours in pairs],
    )
    headings = ["", "The paper's procedure", "`/screen`"]
    return markdown_table(headings, zip(labels, paper, screen, strict=True))


def _picks_table(pairs: Sequence[tuple[Pick, Candidate]]) -> str:
    headings = [
        "Formula",
        "Known hull",
        "Published energy",
        "Procedure: energy",
        "group",
        "above hull",
        "`/screen`: energy",
        "group",
        "hull distance",
    ]
    rows = (
        [
            pick.written,
            f"{_hull_energy(ours):.2f}",
            _PAPER_ENERGIES.get(pick.written, ""),
            f"{pick.formation_energy:.2f}",
            pick.space_group,
            f"{pick.energy_above_hull:.3f}",
            f"{ours['formation_energy_per_atom']:.2f}",
            ours["space_groups"][0]["number"],
            f"{ours['hull_distance']:+.3f}",
        ]
        for pick, ours in pairs
    )
    return markdown_table(headings, rows)


def _ours_table(candidates: Sequence[Candidate]) -> str:
    rows = (
        [
            candidate["formula"],
            candidate["space_groups"][0]["number"],
            f"{candidate['hull_distance']:+.3f}",
            f"{candidate['probability_stable']:.2f}",
        ]
        for candidate in candidates
    )
    return markdown_table(["Formula", "Likeliest group", "Hull distance", "P(stable)"], rows)


def _parity_plots(outcomes: Mapping[str, Outcome]) -> Figure:
    figure = Figure(figsize=(14, 7.2), layout="constrained")
    *panels, spare = figure.subplots(2, 4).flat
    spare.remove()
    for axes, (name, outcome) in zip(panels, outcomes.items(), strict=True):
        limits = (-0.3, 4.0) if name.startswith("hull") else (-4.5, 4.0)
        draw_parity(axes, outcome.actual, outcome.predicted, limits)
        axes.set_title(name.capitalize().replace("dft", "DFT"))
    return figure
