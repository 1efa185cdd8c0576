"""What reactions and windows answer. Energies are in eV/atom, and chemical potentials in eV."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.io.spreadsheet import FlatRow, Tabular
from hullcast.prediction.results import (
    Interval,
    Product,
    Result,
    Stability,
    StatedConditions,
    Version,
    conditions_field,
    unless_null,
)

Treatment = Literal["on_hull", "added_to_hull", "moved_to_hull"]
_IN_BAR = "For oxygen at a temperature: the range as pressures of O2 in bar, from low to high"


class Reactant(Stability):
    treatment: Treatment = Field(
        description="How it entered the phase diagram: a material below the known hull is added to "
        "it, and one above it is moved down to it"
    )


class Reaction(Result):
    equation: str
    fraction: float = Field(description="The share of the atoms that come from the first reactant")
    energy_per_atom: float = Field(description="The reaction energy, in eV per atom of the mixture")
    energy_interval: Interval | None = unless_null("At a temperature, its 90% interval")
    products: list[Product]


class Reactions(Result, Tabular):
    """What two materials form where they touch, with no kinetics."""

    reaction_energy: float = Field(
        description="The most negative over all mixing ratios, in eV/atom. 0 if they don't react"
    )
    reactions: list[Reaction] = Field(
        description="One for each ratio at which the products change, in order of `fraction`"
    )
    reactants: list[Reactant]
    conditions: StatedConditions | None = conditions_field()
    reference_sets: list[Version] = Field(description="The sets of phases that make up the hull")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return "+".join(reactant.formula for reactant in self.reactants)

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        return _flat_rows(Reaction, self.reactions, self.conditions)


class Step(Result):
    """A range of the element's chemical potential in which the products stay the same."""

    range: tuple[float, float | None] = Field(
        description="From and to, in eV below the pure element's chemical potential. Null is open"
    )
    oxygen_range: Interval | None = unless_null(_IN_BAR)
    start_interval: Interval | None = unless_null("At a temperature, the 90% interval of its start")
    uptake: float = Field(
        description="Atoms of the element gained per formula unit, or lost if negative"
    )
    equation: str
    products: list[Product]


class PhaseField(Result):
    oxygen_range: Interval = Field(description="In bar of O2, from low to high")
    uptake: float = Field(description="Atoms of O gained per formula unit, or lost if negative")
    phases: list[str]
    holds: bool = Field(description="Whether the material neither gains nor loses anything here")


class Isotherm(Result):
    """What a material turns into at one temperature, from the most oxygen to the least."""

    temperature: float = Field(description="In K")
    fields: list[PhaseField]


class Window(Result, Tabular):
    """The chemical potentials at which a material survives, with no kinetics."""

    formula: str
    element: str = Field(description="The element that it may gain or lose")
    window: tuple[float, float | None] | None = Field(
        description="The range in which it neither gains nor loses the element, in eV below the "
        "pure element's chemical potential. Null where there is none, and a null end is open"
    )
    window_intervals: tuple[Interval | None, Interval | None] | None = unless_null(
        "At a temperature, the 90% intervals of its two ends, in eV. Null for an open end"
    )
    oxygen_range: Interval | None = unless_null(_IN_BAR)
    voltage_window: tuple[float, float | None] | None = Field(
        description="The window in V against the metal. Null unless the element is a battery's ion"
    )
    ion_charge: int | None = Field(
        description="That ion's charge. A step's range divided by it is in V"
    )
    steps: list[Step] = Field(description="From the pure element's chemical potential downwards")
    oxygen_map: list[Isotherm] | None = unless_null(
        "For oxygen at a temperature: its phases at each 100 K", repr=False
    )
    material: Reactant
    conditions: StatedConditions | None = conditions_field()
    reference_sets: list[Version] = Field(description="The sets of phases that make up the hull")
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return f"{self.formula}-{self.element}"

    def flat_rows(self) -> tuple[list[FlatRow], list[str]]:
        return _flat_rows(Step, self.steps, self.conditions)


def _flat_rows(
    kind: type[Reaction | Step],
    rows: Sequence[Reaction | Step],
    conditions: StatedConditions | None,
) -> tuple[list[FlatRow], list[str]]:
    stated = conditions.columns() if conditions else {}
    flat: list[FlatRow] = [
        dict(row) | {"products": " + ".join(p.formula for p in row.products)} | stated
        for row in rows
    ]
    fields = kind.model_fields.items()
    names = [name for name, field in fields if not field.exclude_if or any(r[name] for r in flat)]
    return [{name: row[name] for name in (*names, *stated)} for row in flat], [*names, *stated]
