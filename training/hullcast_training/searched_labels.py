"""The searched energies that `composition` learns from, and the rounds that make them.

In each round a briefly trained network, the scout, proposes formulas as a screen would, and a
structure search labels them. The second scout has learnt from the first round, so its proposals
are the mistakes that remain.
"""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hullcast.models.cards import CARD_FILE, Card
from hullcast.models.networks import CompositionNetwork
from hullcast.models.registry import (
    COMPOSITION_MODEL,
    POTENTIAL_MODEL,
    TYPES_MODEL,
    Registry,
)
from hullcast_training.data import (
    PHASES_FILE,
    Searched,
    composition_of,
    held_out_compositions,
    read_phases,
)
from hullcast_training.networks.composition_training import composition_setup
from hullcast_training.proposals import Proposals
from hullcast_training.recipes import RECIPES
from hullcast_training.taught_labels import Taught, taught_labels
from hullcast_training.train import train_model

logger = logging.getLogger(__name__)

_ROUNDS = 2
_SHARD_FORMULAS = 250
_SCOUT_EPOCHS = 5


@dataclass(frozen=True)
class SearchedLabels:
    """Whatever its folder holds already is not made again."""

    data: Path
    checkpoints: Path
    searcher: Registry
    searches: int
    epochs: int
    seed: int

    def make_composition(self, models: Path, teacher: CompositionNetwork | None = None) -> Card:
        searched, taught = self.label(), None
        credit = bool(searched) * (
            f" It also learnt from {len(searched):,} formulas that structure searches "
            f"model-labelled, with {POTENTIAL_MODEL} {self.searcher.potential.card.version}."
        )
        if teacher:
            train, held_out = read_phases(self.data, "train"), held_out_compositions(self.data)
            taught = taught_labels(train, held_out, teacher, self.seed)
            credit += (
                f" {len(taught.rows):,} formulas of the train split with an element swapped were "
                f"model-labelled by its teacher, {COMPOSITION_MODEL} {teacher.card.version}."
            )
        card = self._train(searched, models, self.epochs, taught)
        options = f" --searches {self.searches}" + " --teacher MODELS" * bool(teacher)
        update = {
            "training_command": card.training_command + options,
            "data": card.data.model_copy(update={"source": card.data.source + credit}),
        }
        card = card.model_copy(update=update)
        card.write_to(models / card.name)
        return card

    def label(self, part: int = 0, parts: int = 1) -> list[Searched]:
        """Of the rounds that are complete. Only the first part trains the scouts."""
        searched: list[Searched] = []
        for number in range(1, _ROUNDS + 1):
            shards = self._shards(number)
            has_scout = (self._folder / f"scout{number}" / COMPOSITION_MODEL / CARD_FILE).exists()
            for path, count in list(shards.items())[part::parts]:
                if not path.exists() and (has_scout or part == 0):
                    rng = np.random.default_rng([self.seed, *path.stem.encode()])
                    scout = self._scout(number, searched).composition
                    _write(self._proposals.searched(scout, count, rng), path)
                    logger.info("%s: %d formulas", path.name, count)
            if not all(path.exists() for path in shards):
                break
            searched += (row for path in shards for row in _read(path))
        return searched

    def _shards(self, number: int) -> dict[Path, int]:
        formulas = (self.searches + number - 1) // _ROUNDS
        return {
            self._folder / f"round{number}-{start:06}-{count}.parquet": count
            for start in range(0, formulas, _SHARD_FORMULAS)
            for count in [min(_SHARD_FORMULAS, formulas - start)]
        }

    def _scout(self, number: int, searched: Sequence[Searched]) -> Registry:
        folder = self._folder / f"scout{number}"
        if not (folder / COMPOSITION_MODEL / CARD_FILE).exists():
            self._train(searched, folder, min(self.epochs, _SCOUT_EPOCHS))
        return Registry(folder)

    def _train(
        self, searched: Sequence[Searched], models: Path, epochs: int, taught: Taught | None = None
    ) -> Card:
        recipe = replace(
            RECIPES[COMPOSITION_MODEL],
            setup=lambda _, train, validation: composition_setup(
                train, validation, searched, taught
            ),
        )
        lessons = f"-and-{taught.rows.formation_energy.sum():.3f}" if taught else ""
        return train_model(
            recipe,
            data=self.data,
            models=models,
            checkpoints=self._folder / f"with-{len(searched)}{lessons}",
            epochs=epochs,
            seed=self.seed,
        )

    @cached_property
    def _folder(self) -> Path:
        """Only the same run, on the same data and with the same searches, resumes."""
        versions = [self.searcher[name].card.version for name in (TYPES_MODEL, POTENTIAL_MODEL)]
        facts = f"{versions} {min(self.epochs, _SCOUT_EPOCHS)}".encode()
        digest = hashlib.sha256((self.data / PHASES_FILE).read_bytes() + facts).hexdigest()[:8]
        return self.checkpoints / f"composition-seed{self.seed}-{self.searches}searches-{digest}"

    @cached_property
    def _proposals(self) -> Proposals:
        train = read_phases(self.data, "train")
        return Proposals(train, held_out_compositions(self.data), self.searcher)


def _write(searched: Sequence[Searched], path: Path) -> None:
    rows = [(row.composition.formula, *row[1:]) for row in searched]
    partial = path.with_suffix(".partial")
    pd.DataFrame(rows, columns=Searched._fields).to_parquet(partial)
    partial.replace(path)


def _read(path: Path) -> list[Searched]:
    rows = pd.read_parquet(path).itertuples(index=False)
    return [Searched(composition_of(formula), *rest) for formula, *rest in rows]
