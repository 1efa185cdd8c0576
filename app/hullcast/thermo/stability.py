"""Stability, as one pure function. Serving, screens, calibration and evaluation all call it.

Every array has a row for each material, and every energy is in eV/atom.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Weights
from hullcast.models.estimates import Column, weighted_sum
from hullcast.thermo.hull import STABILITY_THRESHOLD

HullMethod = Literal["convex-hull", "learned"]
Mask = NDArray[np.bool_]

# The highest probability that an answer gets where there is reason to doubt it.
NO_VERDICT = 0.3

# References whose hull lies this far above the learned one seem to lack phases.
GAP = 0.2
# About the learned hull's own error, which is all the error that an exact energy leaves.
_LEARNED_HULL_ERROR = 0.03
# With an interval of this half-width, a probability gets only halfway from 0.5 to 1.
_WIDE_INTERVAL = 0.2


class Energies(NamedTuple):
    """Formation energies. Both half-widths are of 90% intervals, and 0 for an exact energy."""

    values: Column
    half_widths: Column
    # Of the distance to the learned hull, whose errors may add to the energy's or cancel them.
    learned_half_widths: Column
    # The highest probability that each may get.
    ceilings: Column | float = 1.0
    # What else the model knows that bears on stability.
    signals: Mapping[str, np.ndarray] = {}


class Hulls(NamedTuple):
    """The two hulls' energies at each composition. At least one of them must be a number."""

    references: Column  # NaN where the references hold nothing with one of the elements
    learned: Column  # NaN where the models don't know one of the elements
    has_entry: Mask  # whether the references hold the composition itself
    is_database: bool = False  # whether they hold a whole database's stable phases


class Odds(NamedTuple):
    """Calibrations, each of which gives the log-odds of being stable from `Verdicts.signals`."""

    predicted_on_references: Weights
    predicted_on_learned: Weights
    exact_on_learned: Weights


class Verdicts(NamedTuple):
    """A row's distance, interval and probability all come from one hull."""

    distances: Column  # signed
    half_widths: Column
    probabilities: Column
    uses_references: Mask  # else the hull is the learned one
    has_gap: Mask  # whether the references seem to lack phases there
    signals: Tensors


def stability(energies: Energies, hulls: Hulls, odds: Odds) -> Verdicts:
    """Each material's distance to the hull, and its chance of lying within 0.025 of it or below.

    Here the references lack MgO, so an MgO2 that lies on their hull is far above the learned one:

    >>> exact = Energies(np.array([-1.4]), np.zeros(1), np.zeros(1))
    >>> hulls = Hulls(np.array([-1.4]), np.array([-2.04]), has_entry=np.array([True]))
    >>> verdicts = stability(exact, hulls, Odds({}, {}, {"margin": 3.0}))
    >>> verdicts.distances.round(2), verdicts.probabilities.round(2), verdicts.has_gap
    (array([0.64]), array([0.]), array([ True]))
    """
    uses_references, has_gap = _choose_hull(energies, hulls)
    distances = energies.values - np.where(uses_references, hulls.references, hulls.learned)
    half_widths = np.where(uses_references, energies.half_widths, energies.learned_half_widths)
    is_exact = half_widths == 0

    scales = np.where(is_exact, _LEARNED_HULL_ERROR, half_widths / 2)
    # Errors have heavy tails, so the odds grow slower than the margin does.
    margins = np.arcsinh((STABILITY_THRESHOLD - distances) / scales)
    signals = {
        "margin": margins,
        "shortfall": np.minimum(margins, 0),
        "has_reference": hulls.has_entry,
        **energies.signals,
    }
    probabilities = (distances <= STABILITY_THRESHOLD).astype(float)
    for rows, weights in (
        (~is_exact & uses_references, odds.predicted_on_references),
        (~is_exact & ~uses_references, odds.predicted_on_learned),
        (is_exact & ~uses_references, odds.exact_on_learned),
    ):
        if rows.any():
            chances = np.exp(-np.logaddexp(0, -weighted_sum(weights, signals)))
            probabilities = np.where(rows, chances, probabilities)

    # The odds were fitted on ordinary cases. A wide interval means that the model is lost.
    confidence = 1 / (1 + (half_widths / _WIDE_INTERVAL) ** 4)
    probabilities = np.minimum(probabilities, 0.5 + (probabilities - 0.5) * confidence)
    ceilings = np.minimum(energies.ceilings, np.where(has_gap & uses_references, NO_VERDICT, 1))
    probabilities = np.minimum(probabilities, ceilings)
    return Verdicts(distances, half_widths, probabilities, uses_references, has_gap, signals)


def _choose_hull(energies: Energies, hulls: Hulls) -> tuple[Mask, Mask]:
    """Against a hull with phases missing, any ordinary compound would look stable."""
    is_covered, is_checked = ~np.isnan(hulls.references), ~np.isnan(hulls.learned)
    is_high = hulls.references - hulls.learned > GAP
    if not hulls.is_database:
        return is_covered & ~is_high, ~is_covered | ~is_checked | is_high
    # Beside a whole database, it is more often the learned hull that is wrong. So the references
    # stand where they hold the composition, and where they alone show it to be unstable.
    is_high &= ~hulls.has_entry
    may_be_stable = energies.values - energies.half_widths - hulls.references <= STABILITY_THRESHOLD
    return is_covered & ~(is_high & may_be_stable), ~is_covered | is_high
