"""Cao et al.'s three families of crystals, drawn from the structures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError
from hullcast.features.descriptors import Tensors, featurize
from hullcast_training.data import Rows, take_rows

PAPER_CRYSTALS = 4030
_FEWEST_CRYSTALS = 100

_TRANSITION_METALS = frozenset((*range(21, 31), *range(39, 49), *range(72, 80)))
_LANTHANIDES = frozenset(range(57, 72))
_LIGHT_ELEMENTS = frozenset(range(5, 9))
# How many elements come from each of those sets.
_FAMILIES = {(2, 0, 0): "T-T", (1, 1, 0): "Ln-T", (1, 1, 1): "Ln-T-X"}


@dataclass(frozen=True)
class Sample:
    """Crystals as both descriptors, with their formation energies."""

    formulas: NDArray[np.str_]
    descriptors: Tensors
    energies: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.energies)

    def take(self, rows: NDArray[np.intp]) -> "Sample":
        return Sample(self.formulas[rows], take_rows(self.descriptors, rows), self.energies[rows])


def family_of(composition: Composition) -> str | None:
    metals, lanthanides, light = (
        len(elements.intersection(composition.numbers))
        for elements in (_TRANSITION_METALS, _LANTHANIDES, _LIGHT_ELEMENTS)
    )
    is_whole = metals + lanthanides + light == len(composition.numbers)
    return _FAMILIES.get((metals, lanthanides, light)) if is_whole else None


def draw(structures: Rows) -> tuple[Sample, Sample]:
    """The crystals to score on, and the rest of their families, to tune on.

    The draw takes no seed, so that no run can score on what another was tuned on.
    """
    members = [row for row, material in enumerate(structures) if family_of(material.composition)]
    if len(members) < _FEWEST_CRYSTALS:
        raise InputError(
            "invalid_file",
            f"The data has {len(members)} structures in the paper's families, and "
            f"{_FEWEST_CRYSTALS} are needed.",
        )
    rows = structures.take(np.random.default_rng(0).permutation(members))
    sample = Sample(
        np.array([material.composition.formula for material in rows]),
        featurize(("ofm", "magpie"), rows.materials),
        rows.formation_energy,
    )
    # A table with fewer crystals still keeps a fifth for tuning.
    scored = min(PAPER_CRYSTALS, len(sample) * 4 // 5)
    return sample.take(np.arange(scored)), sample.take(np.arange(scored, len(sample)))
