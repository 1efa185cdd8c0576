"""One energy for a relaxed cell, from the opinions of `potential` and of the `structure` network.

The one learnt mostly from new compounds and the other from DFT alone, so their errors differ.
"""

from typing import NamedTuple

import numpy as np

from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Weights
from hullcast.models.estimates import Column, weighted_sum

# In eV/atom. Keeps the logarithm of two models' chance agreement from narrowing an interval.
_LEAST_DISAGREEMENT = 0.01


class Opinions(NamedTuple):
    """What one model makes of some cells, in eV/atom."""

    energies: Column
    log_spreads: Column  # its own guess at its error


class Blend(NamedTuple):
    potential: Opinions
    structure: Opinions
    # From 0 for a rough cell to 1 for one that was given at rest, as DFT leaves a cell.
    rests: Column

    def energies(self, weights: Weights) -> Column:
        """A weighted mean. The log-odds of the `structure` network's weight are a weighted sum."""
        log_odds = weighted_sum(weights, self.weight_signals())
        first, second = self.potential.energies, self.structure.energies
        return np.asarray(first + (second - first) / (1 + np.exp(-log_odds)))

    def weight_signals(self) -> Tensors:
        return {**self.error_signals(), "rest": self.rests}

    def error_signals(self) -> Tensors:
        """Rest is no signal here: DFT's cell of a new compound is as hard as a rough one."""
        return {
            "log_spread": self.potential.log_spreads,
            "log_structure_spread": self.structure.log_spreads,
            "log_disagreement": log_disagreement(self.potential.energies, self.structure.energies),
        }


def log_disagreement(first: Column, second: Column) -> Column:
    return np.asarray(np.log(np.abs(first - second) + _LEAST_DISAGREEMENT))
