"""Runs a model on labelled rows."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from hullcast.core.symmetry import CLASS_COUNTS
from hullcast.models.cards import Card, Requirement
from hullcast.models.estimates import Estimates
from hullcast.models.model import EnergyModel, Model
from hullcast.models.networks import EnergyNetwork, HullNetwork
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import ENERGY_MODEL_OF_HULL_NETWORK
from hullcast.prediction.hull_distances import HullDistances, HullSources, hull_distances
from hullcast.prediction.questions import with_potential
from hullcast.thermo.hull import STABILITY_THRESHOLD
from hullcast.thermo.references import NO_REFERENCES, References
from hullcast_training.data import Rows, Split, check_row_count, read_rows


@dataclass(frozen=True)
class Run:
    """A model's estimates for some rows, ready to meet a hull."""

    rows: Rows
    estimates: Estimates
    sources: HullSources

    @classmethod
    def of(cls, model: Model, rows: Rows, *, relax: bool = True) -> "Run":
        network = model if isinstance(model, HullNetwork) else None
        sources = HullSources(NO_REFERENCES, model.registry.composition, network)
        estimates = _energy_model(model, relax=relax).estimate(rows.materials)
        if estimates.hull_energies is None:
            hull = sources.composition_model.hull_energies(rows.materials)
            estimates = replace(estimates, hull_energies=hull)
        return cls(rows, estimates, sources)

    @property
    def errors(self) -> np.ndarray:
        return self.estimates.energies - self.rows.formation_energy

    @property
    def is_stable(self) -> np.ndarray:
        """By DFT."""
        return self.rows.energy_above_hull <= STABILITY_THRESHOLD

    def on_learned_hull(self, *, with_dft_energy: bool = False) -> HullDistances:
        given = self.rows.formation_energy if with_dft_energy else None
        return hull_distances(self.rows.materials, self.estimates, self.sources, given)

    def on_references(self, references: References, *, hides_own_entry: bool) -> HullDistances:
        sources = self.sources._replace(references=references, hides_own_entry=hides_own_entry)
        return hull_distances(self.rows.materials, self.estimates, sources)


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


def _energy_model(model: Model, *, relax: bool) -> EnergyModel:
    if isinstance(model, PotentialModel):
        return with_potential(model, relax=relax)
    name = ENERGY_MODEL_OF_HULL_NETWORK if isinstance(model, HullNetwork) else model.card.name
    return model.registry.get(name, EnergyNetwork)
