"""What a screen answers. Energies are in eV/atom."""

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.discovery.bundles import WithCells
from hullcast.discovery.joint_hull import Competitor
from hullcast.prediction.results import (
    Ordering,
    PredictedStructure,
    Result,
    StatedConditions,
    TableRow,
    conditions_field,
    ordering_columns,
)
from hullcast.thermo.stability import Verdict


class Structures(Result, WithCells):
    """The crystal structures that a search found for one formula."""

    formula: str
    verdict: Verdict = Field(
        description="The formula's verdict, which allows for a structure that the search missed"
    )
    probability_stable: float | None = Field(
        description="The chance that the formula has a structure within 0.025 eV/atom of the hull, "
        "or below it. Null where the verdict is withheld"
    )
    tried: int = Field(description="How many trial cells were built")
    structures: list[PredictedStructure] = Field(
        description="All distinct, and the likeliest ground state first"
    )
    warnings: list[Notice]

    @property
    def file_name(self) -> str:
        return self.formula

    @property
    def rows(self) -> list[PredictedStructure]:
        return self.structures


class LikelySpaceGroup(Result):
    number: int
    symbol: str
    probability: float = Field(description="The chance that the lowest polymorph has this group")
    formation_energy_per_atom: float = Field(description="Predicted in this group, in eV/atom")


class Candidate(Competitor):
    """One composition of a screen, with its stability."""

    in_references: bool = Field(description="Whether a reference set holds this composition")
    charge_neutral: bool = Field(
        description="Whether ordinary oxidation states can balance its charges. True for alloys"
    )
    space_groups: list[LikelySpaceGroup] = Field(
        description="The likeliest space group, then up to four more with a chance of 5% or over"
    )
    searched: bool = Field(default=False, description="Whether it got a structure search")
    structure: PredictedStructure | None = Field(
        default=None, description="The best structure that was found, where the answer is for it"
    )
    ordering: Ordering | None = Field(
        default=None, description="How easily the sites of its structure would disorder"
    )

    def _values(self) -> TableRow:
        groups = ", ".join(f"{g.symbol} ({g.probability:.0%})" for g in self.space_groups)
        return super()._values() | {
            "charge_neutral": self.charge_neutral,
            "space_groups": groups,
            "searched": self.searched,
            "structure_type": self.structure and self.structure.structure_type,
            **ordering_columns(self.ordering),
        }

    def table_row(self) -> TableRow:
        """Without the CIF, which few have, or its structure's verdict, which repeats its own."""
        left_out = ("cif", "structure_verdict", "structure_hull_distance")
        return {name: value for name, value in super().table_row().items() if name not in left_out}


class Screen(Result, WithCells):
    """The most promising compositions of one chemical system."""

    system: str
    max_subscript: int = Field(
        description="Every reduced formula with subscripts up to this was tried"
    )
    evaluated: int = Field(description="How many distinct compositions were tried")
    matched: int = Field(description="How many passed the filters, before `limit` cut the list")
    searched: int = Field(description="How many got a structure search")
    conditions: StatedConditions | None = conditions_field()
    candidates: list[Candidate] = Field(description="Most promising first")

    @property
    def file_name(self) -> str:
        return self.system

    @property
    def rows(self) -> list[Candidate]:
        return self.candidates
