"""Relaxes many formulas' trial cells together, and gives up those that fall behind their rivals."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Integers, Mask
from hullcast.core.batch import CrystalBatch
from hullcast.core.material import Crystal
from hullcast.features.vacuum import has_vacuum
from hullcast.models.potentials import PotentialModel
from hullcast.prediction.energies import formation_energies
from hullcast.relaxation.relax import RelaxedBatch, Status, relax
from hullcast.relaxation.starting_cells import is_jammed, uncrowded

# Two cells this alike in eV/atom, and in the logarithm of the volume, are one crystal.
_SAME_ENERGY, _SAME_VOLUME = 3e-4, 3e-3


class Trial(NamedTuple):
    """A cell that a search has built for one of its formulas."""

    formula: int  # an index among the formulas that are searched together
    crystal: Crystal
    # The structure type that it was built from, and its log-odds against the likeliest.
    kind: int | None = None
    log_odds: float = -np.inf
    energy: float = np.inf  # of formation, in eV/atom


class PruningRules(NamedTuple):
    # After so many steps, a cell that lies so many eV/atom above the leaders is given up.
    margins: Mapping[int, float]
    most_steps: int
    # How many cells of a formula stay at least, and what share may stay after each of those steps.
    fewest_kept: int = 1
    largest_share: float = 1.0


def race(trials: Sequence[Trial], potential: PotentialModel, rules: PruningRules) -> list[Trial]:
    """Relaxes the trials, and returns the distinct bulk crystals that were not given up."""
    if not trials:
        return []
    formulas = np.array([trial.formula for trial in trials])

    def energies_of(relaxed: RelaxedBatch) -> Floats:
        return formation_energies(relaxed.batch, relaxed.energies, relaxed.dft_shifts)

    def prune(step: int, relaxed: RelaxedBatch) -> Mask | None:
        if step not in rules.margins:
            return None
        energies, is_behind = energies_of(relaxed), np.ones(len(trials), dtype=bool)
        for rivals in _standings(relaxed, energies, formulas):
            # The second lowest sets the bar too, in case the lowest is an error of the potential.
            bar = energies[rivals[:2]].mean() + rules.margins[step]
            count = min((energies[rivals] < bar).sum(), int(rules.largest_share * len(rivals)))
            is_behind[rivals[: max(count, rules.fewest_kept)]] = False
        return is_behind

    batch = CrystalBatch.of(uncrowded(trial.crystal) for trial in trials)
    relaxed = relax(batch, potential, prune, most_steps=rules.most_steps)
    relaxed.statuses[is_jammed(relaxed.batch)] = Status.COLLAPSED
    energies = energies_of(relaxed)
    ends = [
        trials[row]._replace(crystal=relaxed.batch[row], energy=float(energies[row]))
        for rivals in _standings(relaxed, energies, formulas)
        for row in rivals.tolist()
    ]
    return ends and list(compress(ends, ~has_vacuum([end.crystal for end in ends])))


def _standings(relaxed: RelaxedBatch, energies: Floats, formulas: Integers) -> list[Integers]:
    """For each formula, the rows not yet given up, lowest first, with each crystal only once."""
    sizes = np.log(relaxed.batch.volumes / relaxed.batch.atom_counts)
    rows = np.flatnonzero(relaxed.statuses <= Status.CONVERGED)
    standings = []
    for formula in np.unique(formulas[rows]):
        own = rows[formulas[rows] == formula]
        is_same = np.abs(energies[own, None] - energies[own]) < _SAME_ENERGY
        is_same &= np.abs(sizes[own, None] - sizes[own]) < _SAME_VOLUME
        own = own[~np.tril(is_same, -1).any(axis=1)]
        standings.append(own[np.argsort(energies[own], stable=True)])
    return standings
