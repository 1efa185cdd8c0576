"""What the job routes answer."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from hullcast.discovery.bundles import Bundle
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
    progress: float = Field(description="The share of the work that is done")
    model: Version
    created_at: datetime
    ended_at: datetime | None


class Job(_AnyJob):
    """A campaign."""

    kind: Literal["screen"] = "screen"
    systems: Progress
    compositions: Progress
    searches: Progress = Field(description="The total grows as candidates fall")
    matched: int = Field(description="Those that have passed the filters, before the limit")
    request: CampaignRequest
    left_out: list[str] = Field(description="Members of a chosen group that the model lacks")


class TriageJob(_AnyJob):
    kind: Literal["triage"] = "triage"
    cells: Progress = Field(description="Those that are relaxed, with the known ones")
    request: TriageOptions


class Jobs(Result):
    jobs: list[Job | TriageJob]


class TriageResults(Triage):
    """In order, but survivors best first. Until the job has finished, only finished cells count."""

    status: JobStatus
    total: int = Field(description="Results on all pages")
    offset: int


class JobResults(Result):
    status: JobStatus = Field(description="Only a finished job's results cover every system")
    total: int = Field(description="Candidates on all pages")
    offset: int
    candidates: list[Candidate] = Field(description="Most promising first")


def campaign_bundle(job_id: str, candidates: Sequence[Candidate]) -> Bundle:
    return Bundle.of(f"campaign-{job_id[:8]}", candidates)
