"""From a network's gradient along each bond to the forces on atoms and the stress of the cell."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullcast.core.arrays import Floats, Integers
from hullcast.core.batch import CrystalBatch
from hullcast.core.interruption import checkpoint
from hullcast.core.kernels import kernel
from hullcast.core.neighbours import Bonds, bonds_of
from hullcast.features.descriptors import Tensors
from hullcast.features.frames import Cutoff, Frames, bond_offsets

# Gives each row's `energies`, any `dft_shifts` and `spreads`, all in eV, and the `gradients` of the
# total energy by each bond's vector.
FrameNetwork = Callable[[Frames], Tensors]


class Response(NamedTuple):
    """What a potential says of a batch, as uncorrected PBE(+U) would. Energies are in eV/atom."""

    energies: Floats  # relative to the elements in their ground states
    dft_shifts: Floats  # added to reach the Materials Project's energies; 0 if not predicted
    spreads: Floats  # the expected size of the energy's error; 0 if not predicted
    forces: Floats  # (centres, 3) eV/Å; `Orbits.spread` gives every atom's
    virials: Floats  # (crystals, 3, 3) the energy's slope by strain: stress times atomic volume
    bonds: Bonds


def respond(
    network: FrameNetwork,
    cutoff: Cutoff,
    run_bonds: int,
    batch: CrystalBatch,
    rows: Integers | None = None,
) -> Response:
    """Runs some `rows` (by default, all), about `run_bonds` bonds at a time. The rest read as 0."""
    rows = np.arange(len(batch)) if rows is None else rows
    is_asked = np.zeros(len(batch), dtype=bool)
    is_asked[rows] = True
    bonds = bonds_of(batch, cutoff.halves(batch.numbers), np.flatnonzero(is_asked[batch.owners]))
    firsts, widths = bond_offsets(batch, bonds)

    by_centre = np.zeros((3, len(batch.owners)))
    pulls, virials = np.zeros((len(batch.owners), 3)), np.zeros((len(batch), 3, 3))
    for run in _runs(batch, rows, widths, run_bonds):
        checkpoint()
        frames = Frames.of(batch, bonds, firsts, run, int(widths[run[-1]]))
        outputs = network(frames)
        for values, name in zip(by_centre, Response._fields, strict=False):
            values[frames.centres] = outputs.get(name, 0.0)
        _add_slopes(
            *(frames.centres, frames.vectors, frames.sites, outputs["gradients"]),
            *(batch.owners, batch.atom_centres, batch.rotations, pulls, virials),
        )

    # Only the centres' bonds were seen, so only what has the cell's symmetry is meaningful.
    atoms = batch.atom_counts
    forces = np.einsum("cx,cxy->cy", pulls, batch.site_projectors) / batch.orbit_sizes[:, None]
    virials = np.einsum("na,nab->nb", virials.reshape(-1, 9), batch.strain_projectors)
    totals = np.add.reduceat(by_centre * batch.orbit_sizes, batch.first_centres[:-1], axis=1)
    energies, shifts, spreads = totals / atoms
    virials = virials.reshape(-1, 3, 3) / atoms[:, None, None]
    return Response(energies, shifts, spreads, forces, virials, bonds)


def _runs(
    batch: CrystalBatch, rows: Integers, widths: Integers, run_bonds: int
) -> Iterator[Integers]:
    """Rows are padded to the longest in a run, so crystals of like density go together."""
    order = rows[np.argsort(widths[rows], stable=True)]
    centres = np.cumsum(batch.first_centres[order + 1] - batch.first_centres[order])
    start = done = 0
    while start < len(order):
        padded = (centres[start:] - done) * widths[order[start:]]
        # A small rest would cost a run of its own.
        fits = len(padded) if padded[-1] < 1.3 * run_bonds else np.searchsorted(padded, run_bonds)
        end = start + max(int(fits), 1)
        yield order[start:end]
        start, done = end, centres[end - 1]


@kernel
def _add_slopes(
    centres: Integers,
    vectors: NDArray[np.float32],
    sites: Integers,
    gradients: NDArray[np.float32],
    owners: Integers,
    atom_centres: Integers,
    rotations: Floats,
    pulls: Floats,
    virials: Floats,
) -> None:
    for row in range(len(centres)):
        centre = centres[row]
        for column in range(sites.shape[1]):
            site = sites[row, column]
            if site < 0:
                break
            for y in range(3):
                slope = gradients[row, column, y]
                pulls[centre, y] += slope
                for x in range(3):
                    pulls[atom_centres[site], x] -= rotations[site, x, y] * slope
                    virials[owners[centre], x, y] += vectors[row, column, x] * slope
