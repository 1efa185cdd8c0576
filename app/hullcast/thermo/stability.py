"""From energies and hulls to distances, chances and verdicts.

Every array has a row for each material, and every energy is in eV/atom.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Mask
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import Weights
from hullcast.models.estimates import COVERAGE, weighted_sum
from hullcast.thermo.hull import ON_HULL, STABILITY_THRESHOLD

HullMethod = Literal["convex-hull", "learned"]
Verdict = Literal[
    "stable",
    "nearly_stable",
    "unstable",
    "likely_stable",
    "uncertain",
    "likely_unstable",
    "withheld",
]

FAVOURABLE: tuple[Verdict, ...] = ("stable", "nearly_stable", "likely_stable")
UNFAVOURABLE: tuple[Verdict, ...] = ("unstable", "likely_unstable")

# The least chances of the verdicts `uncertain` and `likely_stable`.
CHANCE_GRADES = (0.35, 0.8)
# References whose hull lies this far above the learned one seem to lack phases.
_GAP = 0.2
# About the learned hull's own error, which is all the error that an exact energy leaves.
_LEARNED_HULL_ERROR = 0.03
# With an interval of this half-width, a chance can be 0.75 at most.
_WIDE_INTERVAL = 0.2
# A prediction is called unlikely only where it clears the threshold by its interval, or by this.
# A formula's interval is so wide that asking for all of it would leave nearly everything open.
_CLEARANCE = 0.025
# By the atoms in a formula: how often a search misses a stable compound's structure.
_MISS_RATES = {8: 0.1, 20: 0.25, 40: 0.5}


class Energies(NamedTuple):
    """Formation energies. Both half-widths are of 90% intervals, and 0 for an exact energy."""

    values: Floats
    half_widths: Floats
    # Of the distance to the learned hull, whose errors may add to the energy's or cancel them.
    learned_half_widths: Floats
    # Further inputs to the fit that gives the chance of being stable.
    signals: Mapping[str, np.ndarray] = {}


class Hulls(NamedTuple):
    """The two hulls' energies at each composition. At least one of them must be a number."""

    references: Floats  # NaN where the references hold nothing with one of the elements
    learned: Floats  # NaN where it can't be trusted
    has_entry: Mask  # whether the references hold the composition itself
    is_database: bool = False  # whether they hold a whole database's stable phases
    # At a temperature: the half-width that heat adds to a distance's 90% interval, and how much
    # further than the threshold a material may lie from the other compositions' hull.
    half_widths: Any = 0.0
    leeways: Any = 0.0

    def exact_chances(self, distances: Floats) -> Floats:
        """The chances of being stable for exact formation energies. At 0 K they are 0 or 1."""
        if not np.any(self.half_widths):
            return np.asarray(1.0 * is_within_threshold(distances))
        room = STABILITY_THRESHOLD - distances + usable_leeways(self.leeways, distances)
        # Errors fall off about exponentially.
        tail = (1 - COVERAGE) ** (np.abs(room) / self.half_widths) / 2
        return np.asarray(np.where(room > 0, 1 - tail, tail))

    @property
    def has_gap(self) -> Mask:
        """Whether the references seem to lack phases there.

        Beside a whole database it is more often the learned hull that is wrong. So there the
        references stand where they hold the composition, and where nothing can check them.
        """
        is_high = is_gap(self.references, self.learned, unchecked=not self.is_database)
        return np.asarray(
            np.isnan(self.references) | is_high & ~(self.has_entry & self.is_database)
        )


class ChanceFits(NamedTuple):
    """Calibrations, each of which gives the log-odds of being stable from `Distances.signals`."""

    predicted_on_references: Weights
    predicted_on_learned: Weights
    exact_on_learned: Weights


class Distances(NamedTuple):
    """A row's distance, interval and chance all come from one hull."""

    values: Floats  # signed
    half_widths: Floats  # without what heat adds
    chances: Floats
    uses_references: Mask  # else the hull is the learned one
    signals: Tensors


def hull_distances(energies: Energies, hulls: Hulls, fits: ChanceFits) -> Distances:
    """Each material's distance to the hull, and its chance of lying within 0.025 of it or below.

    Here the references lack MgO, so an MgO2 that lies on their hull is far above the learned one:

    >>> exact = Energies(np.array([-1.4]), np.zeros(1), np.zeros(1))
    >>> hulls = Hulls(np.array([-1.4]), np.array([-2.04]), has_entry=np.array([True]))
    >>> distances = hull_distances(exact, hulls, ChanceFits({}, {}, {"margin": 3.0}))
    >>> distances.values.round(2), distances.chances.round(2), distances.uses_references
    (array([0.64]), array([0.]), array([False]))
    """
    # Against a hull with phases missing, any ordinary compound would look stable. A database that
    # alone shows one to be unstable is right whatever it lacks.
    is_unstable = energies.values - energies.half_widths - hulls.references > STABILITY_THRESHOLD
    uses_references = ~hulls.has_gap | np.isnan(hulls.learned) | is_unstable & hulls.is_database
    distances = energies.values - np.where(uses_references, hulls.references, hulls.learned)
    half_widths = np.where(uses_references, energies.half_widths, energies.learned_half_widths)
    is_exact = half_widths == 0

    scales = np.where(is_exact, _LEARNED_HULL_ERROR, half_widths / 2)
    room = STABILITY_THRESHOLD - distances
    if np.any(hulls.half_widths):
        # Heat's error counts only as far as it exceeds the leeway.
        leeways = usable_leeways(hulls.leeways, distances)
        scales = np.hypot(scales, (hulls.half_widths - leeways.clip(min=0)).clip(min=0) / 2)
        room = room + leeways.clip(max=0)
    # Errors have heavy tails, so the odds grow slower than the margin does.
    margins = np.arcsinh(room / scales)
    signals = {
        "margin": margins,
        "shortfall": np.minimum(margins, 0),
        "has_reference": hulls.has_entry,
        **energies.signals,
    }
    chances = hulls.exact_chances(distances)
    for rows, weights in (
        (~is_exact & uses_references, fits.predicted_on_references),
        (~is_exact & ~uses_references, fits.predicted_on_learned),
        (is_exact & ~uses_references, fits.exact_on_learned),
    ):
        if rows.any():
            fitted = np.exp(-np.logaddexp(0, -weighted_sum(weights, signals)))
            chances = np.where(rows, fitted, chances)

    # The odds were fitted on ordinary cases. A wide interval means that the model is lost.
    confidence = 1 / (1 + (half_widths / _WIDE_INTERVAL) ** 4)
    chances = np.minimum(chances, 0.5 + (chances - 0.5) * confidence)
    return Distances(distances, half_widths, chances, uses_references, signals)


def after_failed_search(chance: float, atoms: int) -> float:
    """By Bayes's rule, the chance that a formula has a stable structure which was not found."""
    unseen = chance * float(np.interp(atoms, list(_MISS_RATES), list(_MISS_RATES.values())))
    return unseen / (unseen + 1 - chance)


def is_gap(references: Any, learned: Any, *, unchecked: bool) -> Any:
    """Whether the references' hull lies far above the learned one, or `unchecked` without that."""
    return (references - learned > _GAP) | (np.isnan(learned) & unchecked)


def is_within_threshold(distance: Any) -> Any:
    return distance <= STABILITY_THRESHOLD + ON_HULL


def usable_leeways(leeways: Any, distances: Any) -> Floats:
    """A polymorph that is far above its composition's best gains nothing from that one's depth."""
    return np.asarray(np.where(is_within_threshold(distances), leeways, np.minimum(leeways, 0)))


def verdict_of(distance: float, half_width: float | None, chance: float | None) -> Verdict:
    """The verdict in words. `half_width` is None where neither energy nor hull is a model's.

    A low chance alone is no refusal, since few guesses are stable wherever they seem to lie:

    >>> verdict_of(0.019, None, 1.0), verdict_of(0.04, 0.1, 0.2), verdict_of(0.04, 0.01, 0.02)
    ('nearly_stable', 'uncertain', 'likely_unstable')
    """
    if chance is None:
        return "withheld"
    if half_width is None:
        return "unstable" if not chance else "stable" if distance <= ON_HULL else "nearly_stable"
    low, high = CHANCE_GRADES
    if chance >= high:
        return "likely_stable"
    is_near = is_within_threshold(distance - min(half_width, _CLEARANCE))
    return "uncertain" if chance >= low or is_near else "likely_unstable"
