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
# In eV/atom. Outside this range, a cell is plainly at rest or plainly rough.
_TELLING_FALLS = (0.001, 0.05)
# Hardly any calibration row has a spread over 0.05 eV/atom. Beyond it, an interval widens at only
# this share of the fitted rate, which would soon make it several eV wide.
_LAST_FITTED_LOG_SPREAD, _UNFITTED_SLOPE = np.log(0.05), 0.25


class Opinions(NamedTuple):
    """What one model makes of some cells, in eV/atom."""

    energies: Column
    log_spreads: Column  # its own guess at its error


class Blend(NamedTuple):
    potential: Opinions
    structure: Opinions
    # Both are in eV/atom, and say whether a cell was given as DFT leaves it. See `RoughCell`.
    expected_falls: Column
    slides: Column

    def energies(self, weights: Weights) -> Column:
        """A weighted mean. The log-odds of the `structure` network's weight are a weighted sum."""
        log_odds = weighted_sum(weights, self.weight_signals())
        first, second = self.potential.energies, self.structure.energies
        return np.asarray(first + (second - first) / (1 + np.exp(-log_odds)))

    def weight_signals(self) -> Tensors:
        return {
            "log_spread": self.potential.log_spreads,
            "log_structure_spread": self.structure.log_spreads,
            "log_disagreement": log_disagreement(self.potential.energies, self.structure.energies),
            "log_expected_fall": np.log(self.expected_falls.clip(*_TELLING_FALLS)),
            "log_slide": np.log(self.slides + _LEAST_DISAGREEMENT),
        }

    def error_signals(self) -> Tensors:
        """Rest is no signal here: DFT's cell of a new compound is as hard as a rough one."""
        return {
            "log_spread": _tempered(self.potential.log_spreads),
            "log_structure_spread": _tempered(self.structure.log_spreads),
            "log_disagreement": log_disagreement(self.potential.energies, self.structure.energies),
        }


def log_disagreement(first: Column, second: Column) -> Column:
    return np.asarray(np.log(np.abs(first - second) + _LEAST_DISAGREEMENT))


def _tempered(log_spreads: Column) -> Column:
    excess = np.maximum(log_spreads - _LAST_FITTED_LOG_SPREAD, 0)
    return np.asarray(log_spreads - (1 - _UNFITTED_SLOPE) * excess)
