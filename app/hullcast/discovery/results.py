"""What a screen answers. Energies are in eV/atom."""

from typing import TYPE_CHECKING

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.prediction.results import Cells, RelaxedStructure, Result, Results, Stability

if TYPE_CHECKING:
    from pandas import DataFrame


class PredictedStructure(RelaxedStructure):
    """A cell of a known structure type, relaxed."""

    structure_type: str = Field(description="The type that it was built from")

    def _values(self) -> Cells:
        return super()._values() | {"structure_type": self.structure_type}


class Structures(Result):
    formula: str
    tried: int = Field(description="Cells that were built")
    structures: list[PredictedStructure] = Field(description="All distinct, and the lowest first")
    warnings: list[Notice]

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each structure."""
        return Results(self.structures).to_dataframe()


class LikelySpaceGroup(Result):
    number: int
    symbol: str
    probability: float = Field(description="That the lowest polymorph has it")
    formation_energy_per_atom: float = Field(description="Predicted")


class Candidate(Stability):
    in_references: bool
    charge_neutral: bool = Field(description="With ordinary oxidation states. Alloys pass")
    space_groups: list[LikelySpaceGroup] = Field(
        description="The likeliest, then up to four more with a probability of 5% or over"
    )
    searched: bool = Field(default=False, description="Whether it got a structure search")
    structure: PredictedStructure | None = Field(
        default=None, description="The best that the search found, whose energy the candidate has"
    )

    def _values(self) -> Cells:
        groups = ", ".join(f"{g.symbol} ({g.probability:.0%})" for g in self.space_groups)
        return super()._values() | {
            "charge_neutral": self.charge_neutral,
            "space_groups": groups,
            "searched": self.searched,
            "structure_type": self.structure and self.structure.structure_type,
        }


class Screen(Result):
    system: str
    max_subscript: int
    evaluated: int = Field(description="Distinct compositions tried")
    matched: int = Field(description="Those that pass the filters, before the limit")
    candidates: list[Candidate] = Field(description="Most promising first")

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each candidate."""
        return Results(self.candidates).to_dataframe()
