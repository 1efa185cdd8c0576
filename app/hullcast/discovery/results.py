"""What a screen answers. Energies are in eV/atom."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from hullcast.core.errors import Notice
from hullcast.discovery.bundles import Bundle
from hullcast.discovery.joint_hull import Competitor
from hullcast.prediction.results import (
    Ordering,
    PredictedStructure,
    Result,
    Results,
    TableRow,
    ordering_columns,
)
from hullcast.thermo.stability import Verdict

if TYPE_CHECKING:
    from pandas import DataFrame


class Structures(Result):
    formula: str
    verdict: Verdict = Field(
        description="Of the formula. It allows for a structure that was missed"
    )
    probability_stable: float | None
    tried: int = Field(description="Cells that were built")
    structures: list[PredictedStructure] = Field(
        description="All distinct, and the likeliest ground state first"
    )
    warnings: list[Notice]

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each structure."""
        return Results(self.structures).to_dataframe()

    def bundle(self) -> Bundle:
        return Bundle.of(self.formula, self.structures)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the table, and each structure's CIF and VASP inputs. No file is replaced."""
        return self.bundle().save(folder)


class LikelySpaceGroup(Result):
    number: int
    symbol: str
    probability: float = Field(description="That the lowest polymorph has it")
    formation_energy_per_atom: float = Field(description="Predicted")


class Candidate(Competitor):
    in_references: bool
    charge_neutral: bool = Field(description="With ordinary oxidation states. Alloys pass")
    space_groups: list[LikelySpaceGroup] = Field(
        description="The likeliest, then up to four more with a probability of 5% or over"
    )
    searched: bool = Field(default=False, description="Whether it got a structure search")
    structure: PredictedStructure | None = Field(
        default=None, description="The best that the search found, whose answer the candidate has"
    )
    ordering: Ordering | None = Field(default=None, description="That of its structure")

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
        """Without its structure's own answer, which is the same, or the CIF that few have."""
        left_out = ("cif", "structure_verdict", "structure_hull_distance")
        return {name: value for name, value in super().table_row().items() if name not in left_out}


class Screen(Result):
    system: str
    max_subscript: int
    evaluated: int = Field(description="Distinct compositions tried")
    matched: int = Field(description="Those that pass the filters, before the limit")
    searched: int = Field(description="Those that got a structure search")
    candidates: list[Candidate] = Field(description="Most promising first")

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each candidate."""
        return Results(self.candidates).to_dataframe()

    def bundle(self) -> Bundle:
        return Bundle.of(self.system, self.candidates)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the table, and each structure's CIF and VASP inputs. No file is replaced."""
        return self.bundle().save(folder)
