"""From a network's gradient along each bond to the forces on atoms and the stress of the cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Frame, JoinedFrames, starts


class NetworkOutputs(NamedTuple):
    energies: NDArray[np.float64]  # (centres,) eV
    gradients: NDArray[np.float64]  # (centres, bonds, 3) eV/Å, of the total by each bond's vector
    spreads: NDArray[np.float64] | float = 0.0  # (centres,) eV of error that the network expects


# Takes `JoinedFrames.tensors`.
Network = Callable[[Tensors], NetworkOutputs]


class Response(NamedTuple):
    """What a potential says of one frame, as uncorrected PBE(+U) would."""

    energy: float  # eV for the cell, relative to its elements in their ground states
    centre_forces: NDArray[np.float64]  # (orbits, 3) eV/Å; `Orbits.spread` gives every atom's
    virial: NDArray[np.float64]  # (3, 3) eV: the energy's slope by strain, or stress times volume
    spread: float = 0.0  # eV for the cell: the error to be expected, where the potential knows it


def respond(network: Network, frames: Sequence[Frame], run_bonds: int) -> list[Response]:
    """A response for each frame, from runs of about `run_bonds` bonds."""
    responses: dict[int, Response] = {}
    for rows in _runs(frames, run_bonds):
        joined = JoinedFrames.of([frames[row] for row in rows])
        responses.update(zip(rows, _run(network, joined), strict=True))
    return [responses[row] for row in range(len(frames))]


def _runs(frames: Sequence[Frame], run_bonds: int) -> Iterator[list[int]]:
    """Rows are padded to the longest in a run, so frames of like density go together."""
    widths = [int(np.bincount(frame.bonds.centre, minlength=1).max()) for frame in frames]
    run: list[int] = []
    centres = 0
    for row in sorted(range(len(frames)), key=widths.__getitem__):
        count = len(frames[row].orbits.centres)
        if run and (centres + count) * widths[row] > run_bonds:
            yield run
            run, centres = [], 0
        run.append(row)
        centres += count
    if run:
        yield run


def _run(network: Network, joined: JoinedFrames) -> Iterator[Response]:
    tensors, places = joined.tensors()
    energies, gradients, spreads = network(tensors)
    count, first = len(joined.numbers), starts(joined.centre_counts)

    on_sites = _sums(joined.bonds.site, gradients.reshape(-1, 3)[places], len(joined.site_centres))
    turned_back = (joined.site_rotations @ on_sites[..., None])[..., 0]
    on_orbits = np.einsum("cbx->cx", gradients) - _sums(joined.site_centres, turned_back, count)
    # Only the centres' bonds were seen, so only what has the cell's symmetry is meaningful.
    forces = (on_orbits[:, None] @ joined.site_projectors)[:, 0] / joined.orbit_sizes[:, None]
    virials = np.add.reduceat(tensors["bond_vectors"].transpose(0, 2, 1) @ gradients, first)
    virials = (virials.reshape(-1, 1, 9) @ joined.strain_projectors).reshape(-1, 3, 3)

    totals, errors = (np.add.reduceat(v * joined.orbit_sizes, first) for v in (energies, spreads))
    return map(Response, totals.tolist(), np.split(forces, first[1:]), virials, errors.tolist())


def _sums(rows: NDArray[np.int64], vectors: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    return np.stack([np.bincount(rows, along, count) for along in vectors.T], axis=1)
