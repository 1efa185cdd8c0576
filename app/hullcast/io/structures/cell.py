"""Checks on the unit cell, made before any search for neighbours."""

import gemmi
import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Lattice

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import CELL_ATOMS, LONGEST_CELL_EDGE, SMALLEST_CELL_WIDTH

# Far beyond any real setting of a cell, and short enough for the reduction to stay exact.
_LONGEST_UNREDUCED_EDGE = 10 * LONGEST_CELL_EDGE
_UNITS = "Lengths must be in ångströms."


def refusal(detail: str) -> InputError:
    return InputError("invalid_structure", detail)


def check_atom_count(atoms: int) -> None:
    check_limit(
        atoms, CELL_ATOMS, "The cell", "atoms", "Send a smaller cell, such as the primitive one."
    )


def lattice_from_parameters(lengths: list[float], angles: list[float]) -> NDArray[np.float64]:
    if min(lengths) <= 0 or not all(0 < angle < 180 for angle in angles):
        raise refusal("The cell needs positive lengths, and angles between 0° and 180°.")
    if max(angles) < np.pi:
        raise refusal("The cell's angles look like radians. They must be in degrees.")
    if sum(angles) >= 360 or 2 * max(angles) >= sum(angles):
        raise refusal(f"No cell has the angles {', '.join(f'{a:g}°' for a in angles)}.")
    return np.array(Lattice.from_parameters(*lengths, *angles).matrix)


def reduced_lattice(lattice: NDArray[np.float64]) -> NDArray[np.float64]:
    """The Niggli cell of the same lattice, in the same orientation, if within the limits."""
    too_long = f"The cell has an edge over the limit of {LONGEST_CELL_EDGE:g} Å. {_UNITS}"
    too_thin = f"The cell is less than {SMALLEST_CELL_WIDTH:g} Å wide. {_UNITS}"
    if not np.isfinite(lattice).all():
        raise refusal("The cell's dimensions are not all finite numbers.")
    if np.abs(lattice).max() > _LONGEST_UNREDUCED_EDGE:
        raise refusal(too_long)
    volume = abs(np.linalg.det(lattice))
    if volume < SMALLEST_CELL_WIDTH**3:
        raise refusal(too_thin)
    cell = gemmi.UnitCell(*Lattice(lattice).parameters)
    reduction = gemmi.GruberVector(cell, "P", track_change_of_basis=True)
    reduction.niggli_reduce(epsilon=1e-6, iteration_limit=10_000)
    reduced = (np.array(reduction.change_of_basis.rot).T / gemmi.Op.DEN) @ lattice
    if np.linalg.norm(reduced, axis=1).max() > LONGEST_CELL_EDGE + 1e-6:
        raise refusal(too_long)
    widths = 1 / np.linalg.norm(np.linalg.inv(reduced), axis=0)
    if widths.min() < SMALLEST_CELL_WIDTH - 1e-6:
        raise refusal(too_thin)
    return np.asarray(reduced)
