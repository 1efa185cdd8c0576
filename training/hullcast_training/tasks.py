"""Runs shipped models on labelled rows, through the same code as the service."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.symmetry import CLASS_COUNTS
from hullcast.models.cards import Card, Requirement
from hullcast.models.estimates import Estimates, estimate
from hullcast.models.registry import Model
from hullcast.models.stability import (
    Distances,
    learned_distances,
    learned_hull_energies,
    model_roles,
)
from hullcast.thermo.phases import PhaseTable
from hullcast_training.data import Rows, Split, check_row_count, read_reference_phases, read_rows


def tasks_of(card: Card) -> list[Requirement]:
    """The kinds of input that the model tells apart, coarsest first."""
    levels = [level for level in CLASS_COUNTS if level in card.descriptors]
    return list(dict.fromkeys([card.requires, *levels]))


def task_rows(data: Path, split: Split, card: Card, task: Requirement) -> Rows:
    """The split's rows for a task, less those that the service would refuse."""
    rows = _all_task_rows(data, split, task)
    supported = {ATOMIC_NUMBERS[symbol] for symbol in card.supported_elements}
    groups = card.data.space_group_rows
    usable = rows.take(
        [
            row
            for row, material in enumerate(rows)
            if supported.issuperset(material.composition.numbers)
            and (card.requires != "space_group" or material.symmetry.space_group in groups)
        ]
    )
    check_row_count(len(usable), card.name, split)
    return usable


@cache
def _all_task_rows(data: Path, split: Split, task: Requirement) -> Rows:
    rows = read_rows(data, split, structures=task == "structure")
    return rows if task == "structure" else rows.lowest(None if task == "formula" else task)


class ReferenceHull:
    """The public stable phases: a hull to measure against, and never a source of labels."""

    def __init__(self, data: Path) -> None:
        phases = read_reference_phases(data)
        self._table = PhaseTable(phases)
        self._own = {phase.composition: phase.formation_energy for phase in phases}
        self._without_own: dict[Composition, float] = {}

    def distances(self, estimates: Estimates, *, hide_own: bool) -> Distances:
        compositions = [material.composition for material in estimates.materials]
        new = list({c for c in compositions if c not in self._without_own})
        points = self._table.hull_at(new, hide_own=True)
        self._without_own |= {c: point.energy for c, point in zip(new, points, strict=True)}
        own = np.array([np.inf if hide_own else self._own.get(c, np.inf) for c in compositions])
        hull = np.minimum([self._without_own[c] for c in compositions], own)
        values = estimates.energies - hull
        return Distances(values, "convex-hull", estimates.card, estimates, np.isfinite(own))


@dataclass(frozen=True)
class Run:
    """A model's answers for some rows."""

    rows: Rows
    estimates: Estimates
    hull_energies: np.ndarray
    learned: Distances
    learned_given: Distances  # with the DFT formation energy in place of the predicted one

    @classmethod
    def of(cls, model: Model, rows: Rows) -> "Run":
        registry = model.registry
        energy_model, hull_network = model_roles(model)
        estimates = estimate(energy_model, rows.materials)
        hull = learned_hull_energies(registry, estimates)
        cases: Sequence[tuple[np.ndarray, Estimates | None]] = (
            (estimates.energies, estimates),
            (rows.formation_energy, None),
        )
        predicted, given = (
            learned_distances(registry, rows.materials, energies, source, hull, hull_network)
            for energies, source in cases
        )
        return cls(rows, estimates, hull, predicted, given)
