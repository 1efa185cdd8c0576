"""What the models are asked about."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from hullcast.core.arrays import Floats, Integers
from hullcast.core.composition import Composition
from hullcast.core.errors import Notice
from hullcast.core.orbits import Orbits
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP, UNKNOWN_SYMMETRY, Symmetry


def volume_of(lattice: Floats) -> float:
    """In Å³. NumPy's determinant takes ten times as long."""
    (a, b, c), (d, e, f), (g, h, i) = lattice.tolist()
    return float(abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)))


@dataclass(frozen=True, eq=False)
class Crystal:
    """A fully ordered periodic cell."""

    lattice: Floats  # 3 row vectors, Å
    numbers: Integers
    frac_coords: Floats
    # Its sets of equivalent atoms, once its symmetry has been found and made exact.
    orbits: Orbits | None = None

    @cached_property
    def volume(self) -> float:
        return volume_of(self.lattice)

    @cached_property
    def composition(self) -> Composition:
        return Composition.of(Counter(self.numbers.tolist()))

    def scaled(self, factor: float) -> "Crystal":
        """With every length multiplied by the factor."""
        return Crystal(self.lattice * factor, self.numbers, self.frac_coords, self.orbits)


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

    @classmethod
    def of(cls, crystal: Crystal, space_group: int | None = None) -> Self:
        symmetry = SYMMETRY_OF_SPACE_GROUP[space_group] if space_group else UNKNOWN_SYMMETRY
        return cls(crystal.composition, symmetry, crystal)

    @property
    def cells(self) -> tuple[Crystal, ...]:
        """Its crystal, or else its random orderings. A formula has none."""
        return (self.crystal,) if self.crystal else self.orderings

    @property
    def is_formula_alone(self) -> bool:
        """Whether only the composition is known, which then stands for its lowest polymorph."""
        return self.crystal is None and self.symmetry == UNKNOWN_SYMMETRY and not self.is_disordered


@dataclass(frozen=True, slots=True)
class Reading:
    """What was understood from a user's input."""

    material: Material
    # Also set for a disordered structure, whose material is a composition alone.
    space_group: int | None
    notices: list[Notice]
    has_fixed_atoms: bool = False
    # The ideal entropy of filling its partly occupied sites at random, in eV/K for each atom.
    mixing_entropy: float = 0.0
    # The atomic numbers of each set of elements that share sites.
    mixtures: tuple[tuple[int, ...], ...] = ()
