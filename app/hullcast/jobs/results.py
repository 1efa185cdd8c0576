"""What the job routes answer."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from hullcast.discovery.bundles import WithCells
from hullcast.discovery.results import Candidate
from hullcast.discovery.triage import Triage
from hullcast.io.requests import CampaignRequest, TriageOptions
from hullcast.prediction.results import Result, Version
from hullcast.storage.jobs import JobStatus


class Progress(Result):
    done: int
    total: int


class _AnyJob(Result):
    id: str
    status: JobStatus
    error: str | None = Field(description="Why it failed, or why it waits")
    warning: str | None
    progress: float = Field(description="The share of the work that is done, from 0 to 1")
    model: Version = Field(description="The model that all of the job's workers must have")
    created_at: datetime
    ended_at: datetime | None


class Job(_AnyJob):
    """A campaign."""

    kind: Literal["screen"] = "screen"
    systems: Progress = Field(description="Chemical systems screened")
    compositions: Progress = Field(description="Compositions evaluated")
    searches: Progress = Field(
        description="Structure searches. More are added as candidates prove unstable"
    )
    matched: int = Field(description="How many compositions have passed the filters so far")
    request: CampaignRequest
    left_out: list[str] = Field(description="Elements of a chosen group that the model lacks")


class TriageJob(_AnyJob):
    kind: Literal["triage"] = "triage"
    cells: Progress = Field(description="Cells relaxed, the `known` ones included")
    request: TriageOptions


class Jobs(Result):
    jobs: list[Job | TriageJob]


class TriageResults(Triage):
    """One page of a triage's finished cells: in the order given, or survivors best first."""

    status: JobStatus
    total: int = Field(description="How many results all pages hold")
    offset: int = Field(description="How many results come before this page")


class JobResults(Result, WithCells):
    id: str = Field("", description="The campaign's")
    status: JobStatus = Field(description="Only a finished job's results cover every system")
    total: int = Field(description="How many candidates all pages hold")
    offset: int = Field(description="How many candidates come before this page")
    candidates: list[Candidate] = Field(description="Most promising first")

    @property
    def file_name(self) -> str:
        return f"campaign-{self.id[:8]}"

    @property
    def rows(self) -> list[Candidate]:
        return self.candidates
