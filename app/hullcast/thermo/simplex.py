"""The lower convex hull of formation energies, for many compositions at once."""

from typing import NamedTuple

import numpy as np

from hullcast.core.arrays import Floats, Integers

_TOLERANCE = 1e-10


class Mixtures(NamedTuple):
    """For each composition: the hull's energy, and the phases that mix to give it."""

    energies: Floats
    phases: Integers  # (compositions, elements) positions among the phases
    shares: Floats  # atomic fractions; zero for a phase that isn't needed
    potentials: Floats  # (compositions, elements) the elements' chemical potentials


def lowest_mixtures(phases: Floats, energies: Floats, targets: Floats) -> Mixtures:
    """The lowest-energy mixture at each of the `targets` (targets, elements), of its own `phases`
    (targets, phases, elements). Both hold atomic fractions.

    The first phases must be the pure elements, in order. This is the simplex method, run on all
    targets at once. Unlike building the hull's facets, it stays fast for any number of elements.
    """
    count, elements = targets.shape
    basis = np.tile(np.arange(elements), (count, 1))
    inverse = np.tile(np.eye(elements), (count, 1, 1))
    # Simple ratios lie exactly on tie lines, where pivots can cycle. Step just off them.
    nudged = (targets + 1e-11 * np.exp(np.sin(np.arange(1, elements + 1))))[..., None]
    active = np.arange(count)
    while True:
        potentials = energies[active[:, None], basis[active]][:, None] @ inverse[active]
        gains = energies[active] - np.einsum("te,tpe->tp", potentials[:, 0], phases[active])
        can_improve = gains.min(axis=1) < -_TOLERANCE
        active, entering = active[can_improve], gains.argmin(axis=1)[can_improve]
        if not len(active):
            break
        current, rows = inverse[active], np.arange(len(active))
        used = (current @ phases[active, entering][..., None])[..., 0]
        held = (current @ nudged[active])[..., 0]
        room = np.divide(held, used, out=np.full_like(held, np.inf), where=used > _TOLERANCE)
        leaving = room.argmin(axis=1)
        pivot = current[rows, leaving] / used[rows, leaving, None]
        current -= used[..., None] * pivot[:, None]
        current[rows, leaving] = pivot
        inverse[active] = current
        basis[active, leaving] = entering
    shares = (inverse @ targets[..., None])[..., 0]
    chosen = np.take_along_axis(energies, basis, axis=1)
    return Mixtures(
        (shares * chosen).sum(axis=1),
        basis,
        np.where(shares > 1e-9, shares, 0.0),
        (chosen[:, None] @ inverse)[:, 0],
    )
