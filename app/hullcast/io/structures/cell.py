"""Checks on the unit cell, made before any search for neighbours."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import gemmi
import numpy as np
from numpy.typing import NDArray

from hullcast.core.errors import InputError, check_limit, quote
from hullcast.core.limits import CELL_ATOMS, LONGEST_CELL_EDGE, SMALLEST_CELL_WIDTH
from hullcast.core.material import volume_of

# Far beyond any real setting of a cell, and short enough for the reduction to stay exact.
_LONGEST_UNREDUCED_EDGE = 10 * LONGEST_CELL_EDGE
_UNITS = "Lengths must be in ångströms."


def refusal(detail: str) -> InputError:
    return InputError("invalid_structure", detail)


@contextmanager
def refusing_failures(kind: str) -> Iterator[None]:
    """Makes whatever a reader raises the fault of that one file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # on a strange file, readers raise errors of every kind
        detail = f"The {kind} is damaged, cut short, or in a form that hullcast doesn't read."
        # Python's other errors say nothing that a user could act on.
        is_telling = type(error).__module__ != "builtins" or type(error) in (ValueError, KeyError)
        reason = f" Its reader stopped at {quote(error)}." if is_telling and str(error) else ""
        raise refusal(detail + reason) from None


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
    # As pymatgen orients it, with c along z and a in the xz plane.
    (a, b, c), (alpha, beta, gamma) = lengths, map(math.radians, angles)
    turn = (math.cos(gamma) - math.cos(alpha) * math.cos(beta)) / (math.sin(alpha) * math.sin(beta))
    across = b * math.sin(alpha)
    return np.array(
        [
            [a * math.sin(beta), 0.0, a * math.cos(beta)],
            [across * turn, across * math.sqrt(max(1 - turn * turn, 0.0)), b * math.cos(alpha)],
            [0.0, 0.0, c],
        ]
    )


def cell_parameters(lattice: NDArray[np.float64]) -> list[float]:
    """The lengths in Å and the angles in degrees. pymatgen's take ten times as long."""
    metric = (lattice @ lattice.T).tolist()
    lengths = [math.sqrt(metric[axis][axis]) for axis in range(3)]
    cosines = (metric[i][j] / (lengths[i] * lengths[j]) for i, j in ((1, 2), (0, 2), (0, 1)))
    return [*lengths, *(math.degrees(math.acos(max(-1.0, min(c, 1.0)))) for c in cosines)]


def reduced_lattice(lattice: NDArray[np.float64]) -> NDArray[np.float64]:
    """The Niggli cell of the same lattice, in the same orientation, if within the limits."""
    return _reduced(np.asarray(lattice, dtype=float).tobytes()).copy()


# A file's cell is checked before its atoms are read, and again with them.
@lru_cache(maxsize=4)
def _reduced(vectors: bytes) -> NDArray[np.float64]:
    lattice = np.frombuffer(vectors).reshape(3, 3)
    too_long = f"The cell has an edge over the limit of {LONGEST_CELL_EDGE:g} Å. {_UNITS}"
    too_thin = f"The cell is less than {SMALLEST_CELL_WIDTH:g} Å wide. {_UNITS}"
    if not math.isfinite(longest := np.abs(lattice).max()):
        raise refusal("The cell's dimensions are not all finite numbers.")
    if longest > _LONGEST_UNREDUCED_EDGE:
        raise refusal(too_long)
    if volume_of(lattice) < SMALLEST_CELL_WIDTH**3:
        raise refusal(too_thin)
    cell = gemmi.UnitCell(*cell_parameters(lattice))
    reduction = gemmi.GruberVector(cell, "P", track_change_of_basis=True)
    reduction.niggli_reduce(epsilon=1e-6, iteration_limit=10_000)
    reduced = reduction.get_cell()
    if max(reduced.parameters[:3]) > LONGEST_CELL_EDGE + 1e-6:
        raise refusal(too_long)
    if 1 / max(reduced.reciprocal().parameters[:3]) < SMALLEST_CELL_WIDTH - 1e-6:
        raise refusal(too_thin)
    return np.asarray((np.array(reduction.change_of_basis.rot).T / gemmi.Op.DEN) @ lattice)
