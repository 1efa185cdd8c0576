"""What reactions and windows answer. Energies are in eV/atom, and chemical potentials in eV."""

from typing import Literal

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.io.spreadsheet import FlatRow, Tabular
from hullcast.prediction.results import Product, Result, Stability, Version

Treatment = Literal["on_hull", "added_to_hull", "moved_to_hull"]


class Reactant(Stability):
    treatment: Treatment = Field(
        description="How it entered the phase diagram: a material below the known hull is added to "
        "it, and one above it is moved down to it"
    )


class Reaction(Result):
    equation: str
    fraction: float = Field(description="The share of the atoms that come from the first reactant")
    energy_per_atom: float = Field(description="The reaction energy, in eV per atom of the mixture")
    products: list[Product]


class Reactions(Result, Tabular):
    """What two materials form where they touch, at 0 K, with no entropy or kinetics."""

    reaction_energy: float = Field(
        description="The most negative over all mixing ratios, in eV/atom. 0 if they don't react"
    )
    reactions: list[Reaction] = Field(
        description="One for each ratio at which the products change, in order of `fraction`"
    )
    reactants: list[Reactant]
    reference_sets: list[Version] = Field(description="The sets of phases that make up the hull")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return "+".join(reactant.formula for reactant in self.reactants)

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        return _flat_rows(self.reactions), list(Reaction.model_fields)


class Step(Result):
    """A range of the element's chemical potential in which the products stay the same."""

    range: tuple[float, float | None] = Field(
        description="From and to, in eV below the pure element's chemical potential. Null is open"
    )
    uptake: float = Field(
        description="Atoms of the element gained per formula unit, or lost if negative"
    )
    equation: str
    products: list[Product]


class Window(Result, Tabular):
    """The chemical potentials at which a material survives, at 0 K with no entropy or kinetics."""

    formula: str
    element: str = Field(description="The element that it may gain or lose")
    window: tuple[float, float | None] | None = Field(
        description="The range in which it neither gains nor loses the element, in eV below the "
        "pure element's chemical potential. Null where there is none, and a null end is open"
    )
    voltage_window: tuple[float, float | None] | None = Field(
        description="The window in V against the metal. Null unless the element is a battery's ion"
    )
    ion_charge: int | None = Field(
        description="That ion's charge. A step's range divided by it is in V"
    )
    steps: list[Step] = Field(description="From the pure element's chemical potential downwards")
    material: Reactant
    reference_sets: list[Version] = Field(description="The sets of phases that make up the hull")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return f"{self.formula}-{self.element}"

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        return _flat_rows(self.steps), list(Step.model_fields)


def _flat_rows(rows: list[Reaction] | list[Step]) -> list[FlatRow]:
    return [dict(row) | {"products": " + ".join(p.formula for p in row.products)} for row in rows]
