"""Runs a model on labelled rows."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from hullcast.core.symmetry import CLASS_COUNTS
from hullcast.models.cards import Card, Requirement
from hullcast.models.estimates import Estimates
from hullcast.models.model import Model
from hullcast.prediction.evaluation import Evaluation, evaluate
from hullcast.prediction.plans import Plan
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast.thermo.references import NO_REFERENCES, References
from hullcast_training.data import Rows, Split, check_row_count, read_rows


@dataclass(frozen=True)
class Run:
    """A model's evaluation of some rows, ready to meet any hull."""

    rows: Rows
    estimates: Estimates
    plan: Plan

    @classmethod
    def of(cls, model: Model, rows: Rows, *, relax: bool = True) -> "Run":
        plan = replace(Plan.of(model, relax=relax), prefers_dft=False)
        estimates = evaluate(rows.materials, plan, NO_REFERENCES).estimates
        assert estimates
        if estimates.hull_energies is None:
            hull = plan.hull_model.hull_energies(rows.materials)
            estimates = replace(estimates, hull_energies=hull)
        return cls(rows, estimates, plan)

    @property
    def errors(self) -> np.ndarray:
        return self.estimates.energies - self.rows.formation_energy

    @property
    def is_stable(self) -> np.ndarray:
        """By DFT."""
        return self.rows.energy_above_hull <= STABILITY_THRESHOLD

    def on_learned_hull(self, *, with_dft_energy: bool = False) -> Evaluation:
        given = self.rows.formation_energy if with_dft_energy else None
        return Evaluation(self.rows.materials, self.estimates, self.plan, NO_REFERENCES, given)

    def on_references(self, references: References, *, hides_own_entry: bool) -> Evaluation:
        materials, estimates = self.rows.materials, self.estimates
        return Evaluation(materials, estimates, self.plan, references, None, hides_own_entry)


def input_kinds(card: Card) -> list[Requirement]:
    """The kinds of input that the model tells apart, coarsest first."""
    levels = [level for level in CLASS_COUNTS if level in card.descriptors]
    return list(dict.fromkeys([card.requires, *levels]))


def known_rows(data: Path, split: Split, card: Card, kind: Requirement) -> Rows:
    """The split's rows for a kind of input, less those that the service would refuse."""
    usable = usable_rows(_all_rows(data, split, kind), card)
    check_row_count(len(usable), card.name, split)
    return usable


def usable_rows(rows: Rows, card: Card) -> Rows:
    groups = card.data.space_group_rows
    return rows.take(
        [
            row
            for row, material in enumerate(rows)
            if card.supports(material.composition.numbers)
            and (card.requires != "space_group" or material.symmetry.space_group in groups)
        ]
    )


def sample_of(rows: Rows, count: int) -> Rows:
    return rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:count]))


@cache
def _all_rows(data: Path, split: Split, kind: Requirement) -> Rows:
    rows = read_rows(data, split, structures=kind == "structure")
    return rows if kind == "structure" else rows.lowest(None if kind == "formula" else kind)
