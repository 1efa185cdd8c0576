"""What reactions and windows answer. Energies are in eV/atom, and chemical potentials in eV."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.prediction.results import Product, Result, Stability, Version

if TYPE_CHECKING:
    from pandas import DataFrame

Treatment = Literal["on_hull", "added_to_hull", "moved_to_hull"]


class Reactant(Stability):
    treatment: Treatment = Field(
        description="One below the known hull is added to it. One above it is moved down to it"
    )


class Reaction(Result):
    equation: str
    fraction: float = Field(description="Of the atoms that come from the first reactant")
    energy_per_atom: float
    products: list[Product]


class Reactions(Result):
    """At 0 K, with no entropy or kinetics."""

    reaction_energy: float = Field(description="The most negative over all mixtures, or 0")
    reactions: list[Reaction] = Field(description="One for each kink in the energy, by fraction")
    reactants: list[Reactant]
    reference_sets: list[Version]
    warnings: list[Notice]

    def to_dataframe(self) -> "DataFrame":
        """A row for each reaction."""
        return _table(self.reactions)


class Step(Result):
    range: tuple[float, float | None] = Field(description="As `window`")
    uptake: float = Field(
        description="Atoms of the element for each formula unit. Negative is loss"
    )
    equation: str
    products: list[Product]


class Window(Result):
    """At 0 K, with no entropy or kinetics."""

    formula: str
    element: str
    window: tuple[float, float | None] | None = Field(
        description="In eV below the element's own chemical potential: volts, for Li or Na. "
        "Null where there is none, and a null end is open"
    )
    voltage_window: tuple[float, float | None] | None = Field(
        description="In V against the metal, for an ion that batteries move"
    )
    ion_charge: int | None = Field(description="Divide a step's range by it to get volts")
    steps: list[Step] = Field(description="From the element's own chemical potential downwards")
    material: Reactant
    reference_sets: list[Version]
    warnings: list[Notice]

    def to_dataframe(self) -> "DataFrame":
        """A row for each step."""
        return _table(self.steps)


def _table(rows: list[Reaction] | list[Step]) -> "DataFrame":
    from pandas import DataFrame  # slow to import

    return DataFrame(
        [dict(row) | {"products": " + ".join(p.formula for p in row.products)} for row in rows]
    )
