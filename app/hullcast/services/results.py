"""What hullcast answers. Energies are in eV/atom."""

from collections.abc import Mapping
from datetime import datetime
from http import HTTPStatus
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.errors import ErrorCode, InputError, Notice
from hullcast.models.cards import Basis, Card
from hullcast.models.stability import HullMethod
from hullcast.services.requests import CampaignRequest
from hullcast.storage.jobs import JobStatus

Interval = tuple[float, float]
EnergySource = Literal["predicted", "given", "reference"]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)


class Source(Result):
    """Where in an upload the material came from."""

    file: str
    block: str | None = Field(default=None, description="The data block of a CIF")
    row: int | None = Field(default=None, description="The row of a table, as a spreadsheet counts")


class Sourced(Result):
    source: Source | None = Field(default=None, exclude_if=lambda source: source is None)


class Version(Result):
    name: str
    version: str

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls(name=card.name, version=card.version)

    @classmethod
    def of_sets(cls, versions: Mapping[str, str]) -> list[Self]:
        return [cls(name=name, version=version) for name, version in versions.items()]


class Answer(Sourced):
    formula: str
    composition: dict[str, float] = Field(description="What was understood, in atomic fractions")
    space_group: int | None
    basis: Basis = Field(description="What the prediction used")
    formation_energy_per_atom: float
    formation_energy_interval: Interval | None
    model: Version | None
    warnings: list[Notice]


class FormationEnergy(Answer):
    formation_energy_interval: Interval = Field(description="Holds the DFT value 90% of the time")
    model: Version


class Product(Result):
    formula: str
    fraction: float = Field(description="Of the atoms")
    formation_energy_per_atom: float


class ReferenceEntry(Result):
    formula: str
    formation_energy_per_atom: float = Field(description="From DFT")
    energy_above_hull: float
    is_stable: bool = Field(description="Whether it lies on the references' hull")
    set: str


class Stability(Answer):
    """`model` and the intervals are null unless the energy is predicted."""

    energy_source: EnergySource
    energy_above_hull: float = Field(description="Never negative")
    hull_distance: float = Field(description="Signed: negative lies below the known hull")
    hull_distance_interval: Interval | None
    hull_method: HullMethod
    hull_model: Version | None = Field(description="The model behind a learned hull")
    probability_stable: float = Field(
        description="The chance that DFT puts it within 0.025 eV/atom of the hull, or below it"
    )
    decomposition: list[Product] | None = Field(description="Null when the hull is learned")
    reference_sets: list[Version] = Field(description="The sets behind the hull")
    reference: ReferenceEntry | None = Field(
        description="The references' own entry. Null doesn't mean that the compound is new"
    )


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


class Screen(Result):
    system: str
    max_subscript: int
    evaluated: int = Field(description="Distinct compositions tried")
    matched: int = Field(description="Those that pass the filters, before the limit")
    candidates: list[Candidate] = Field(description="Most promising first")


class Progress(Result):
    done: int
    total: int


class Job(Result):
    id: str
    status: JobStatus
    error: str | None = Field(description="Why it failed")
    progress: float = Field(description="The share of the compositions that is done")
    systems: Progress
    compositions: Progress
    matched: int = Field(description="Those that have passed the filters, before the limit")
    request: CampaignRequest
    left_out: list[str] = Field(description="Members of a chosen group that the model lacks")
    model: Version
    created_at: datetime
    ended_at: datetime | None


class Jobs(Result):
    jobs: list[Job]


class JobResults(Result):
    status: JobStatus = Field(description="Only a finished job's results cover every system")
    total: int = Field(description="Candidates on all pages")
    offset: int
    candidates: list[Candidate] = Field(description="Most promising first")


class Problem(Result):
    """An error, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: ErrorCode

    @classmethod
    def of(cls, status: int, code: ErrorCode, detail: str) -> Self:
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)


class Failure(Sourced):
    """Stands in for the result of an item that can't be used."""

    error: Problem

    @classmethod
    def of(cls, error: InputError, source: Source | None) -> Self:
        return cls(error=Problem.of(error.status, error.code, error.detail), source=source)


def interval(centre: float, half_width: float) -> Interval:
    return round(centre - half_width, 6), round(centre + half_width, 6)
