"""What the models are asked about."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullcast.core.composition import Composition
from hullcast.core.errors import Notice
from hullcast.core.symmetry import UNKNOWN_SYMMETRY, Symmetry


@dataclass(frozen=True, slots=True, eq=False)
class Crystal:
    """A fully ordered periodic cell."""

    lattice: NDArray[np.float64]  # 3 row vectors, Å
    numbers: NDArray[np.int64]
    frac_coords: NDArray[np.float64]

    @property
    def volume(self) -> float:
        return abs(float(np.linalg.det(self.lattice)))

    @property
    def composition(self) -> Composition:
        return Composition.of(Counter(self.numbers.tolist()))


@dataclass(frozen=True, slots=True)
class Material:
    """A composition, with whatever else is known of it."""

    composition: Composition
    symmetry: Symmetry = UNKNOWN_SYMMETRY
    crystal: Crystal | None = None
    # From a structure with partly occupied or missing sites, which has no one `crystal`.
    is_disordered: bool = False
    # Random ways to fill such sites, where a small supercell allows any.
    orderings: tuple[Crystal, ...] = ()

    @property
    def cells(self) -> tuple[Crystal, ...]:
        return (self.crystal,) if self.crystal else self.orderings

    @property
    def is_formula_alone(self) -> bool:
        """Such a material means the composition's lowest polymorph."""
        return self.crystal is None and self.symmetry == UNKNOWN_SYMMETRY and not self.is_disordered


@dataclass(frozen=True, slots=True)
class Reading:
    """What was understood from a user's input."""

    material: Material
    # Also set for a disordered structure, whose material is a composition alone.
    space_group: int | None
    notices: list[Notice]
