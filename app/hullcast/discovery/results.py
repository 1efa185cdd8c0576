"""What a screen answers. Energies are in eV/atom."""

from typing import TYPE_CHECKING

from pydantic import Field

from hullcast.prediction.results import Cells, Result, Results, Stability

if TYPE_CHECKING:
    from pandas import DataFrame


class LikelySpaceGroup(Result):
    number: int
    symbol: str
    probability: float = Field(description="That the lowest polymorph has it")
    formation_energy_per_atom: float = Field(description="Predicted")


class Candidate(Stability):
    in_references: bool
    charge_neutral: bool = Field(description="By SMACT's rules, with mixed valence and alloys")
    space_groups: list[LikelySpaceGroup] = Field(
        description="The likeliest, then up to four more with a probability of 5% or over"
    )

    def _values(self) -> Cells:
        groups = ", ".join(f"{g.symbol} ({g.probability:.0%})" for g in self.space_groups)
        return super()._values() | {"charge_neutral": self.charge_neutral, "space_groups": groups}


class Screen(Result):
    system: str
    max_subscript: int
    evaluated: int = Field(description="Distinct compositions tried")
    matched: int = Field(description="Those that pass the filters, before the limit")
    candidates: list[Candidate] = Field(description="Most promising first")

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each candidate."""
        return Results(self.candidates).to_dataframe()
