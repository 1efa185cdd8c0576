"""What `train` says of the elements: which stand in for which, and how much room each takes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from hullcast.core.elements import MAX_ATOMIC_NUMBER
from hullcast.core.material import Crystal, Material
from hullcast.features.volumes import volume_shares


def swap_counts(train: Sequence[Material]) -> NDArray[np.float64]:
    """By two atomic numbers: how often two compounds differ in just those elements."""
    rivals = defaultdict(list)
    for material in train:
        parts = list(zip(material.composition.numbers, material.composition.counts, strict=True))
        for place, (z, count) in enumerate(parts):
            rivals[material.symmetry, count, *parts[:place], *parts[place + 1 :]].append(z)
    counts = np.zeros((MAX_ATOMIC_NUMBER + 1,) * 2)
    for group in rivals.values():
        if len(group) > 1:
            counts[np.ix_(group, group)] += len(group) ** -0.5
    np.fill_diagonal(counts, 0)
    return counts


def atomic_volumes(crystals: Sequence[Crystal]) -> NDArray[np.float64]:
    """In Å³, for `volume_shares`, with the least relative error."""
    shares = np.array([volume_shares(c.numbers) * len(c.numbers) / c.volume for c in crystals])
    # The small pull towards a typical volume settles the elements that are seldom seen.
    ridge = 1e-3 * np.eye(shares.shape[1])
    volumes, _ = nnls(shares.T @ shares + ridge, shares.sum(axis=0) + 20 * ridge.diagonal())
    return np.asarray(volumes.clip(min=3.0))
