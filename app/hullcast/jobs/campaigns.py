"""What users do with jobs."""

import re
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, cast

from hullcast.core.errors import InputError, UnavailableError, quote
from hullcast.core.limits import UNFINISHED_JOBS
from hullcast.discovery.screen import check_filters
from hullcast.io.requests import CampaignRequest, Request, TriageOptions
from hullcast.io.systems import system_name
from hullcast.jobs.campaign_systems import campaign_systems
from hullcast.jobs.results import Job, JobResults, Jobs, Progress, TriageJob
from hullcast.models.registry import COMPOSITION_MODEL, POTENTIAL_MODEL
from hullcast.prediction.results import Version
from hullcast.storage.backend import Backend
from hullcast.storage.jobs import UNFINISHED, Fill, JobKind, StoredJob
from hullcast.storage.migrations.older_formats import upgraded_request

# A job's workers must all have the same version of this one.
MODEL_OF_KIND = {"screen": COMPOSITION_MODEL, "triage": POTENTIAL_MODEL}

_JOB_ID = re.compile(r"[0-9a-f]{32}")
_SEARCH_COST = 700  # compositions that take as long as one structure search


def submit(backend: Backend, request: CampaignRequest) -> Job:
    chosen = campaign_systems(backend.models, request)
    check_filters(backend.references.load(), request)
    stored = new_job(backend, "screen", request)._replace(
        left_out=" ".join(chosen.left_out),
        most_kept=request.limit,
        structures=request.structures,
        systems=len(chosen.systems),
        compositions=chosen.compositions,
    )
    return cast("Job", enqueue(backend, stored, list(map(system_name, chosen.systems))))


def new_job(backend: Backend, kind: JobKind, request: Request) -> StoredJob:
    version = backend.models[MODEL_OF_KIND[kind]].card.version
    return StoredJob(uuid.uuid4().hex, kind, request.model_dump_json(), version, time.time())


def enqueue(
    backend: Backend, job: StoredJob, systems: Sequence[str], fill: Fill | None = None
) -> Job | TriageJob:
    """Stores the job, with a task for each of the `systems`. A triage's are blank."""
    if not backend.jobs.add(job, systems, UNFINISHED_JOBS, fill):
        detail = f"{UNFINISHED_JOBS} jobs are unfinished. Wait for one to end, or cancel one."
        raise UnavailableError("overloaded", detail, retry_seconds=60)
    return described(job)


def check_id(job_id: str) -> None:
    if not _JOB_ID.fullmatch(job_id):
        raise _missing(job_id)


def find(backend: Backend, job_id: str) -> Job | TriageJob:
    return described(stored_job(backend, job_id))


def newest(backend: Backend, offset: int, limit: int) -> Jobs:
    return Jobs(jobs=list(map(described, backend.jobs.newest(offset, limit))))


def results(backend: Backend, job_id: str, offset: int, limit: int) -> JobResults:
    # The status is read first, so that `finished` never comes with an earlier ranking.
    job = stored_job(backend, job_id, "screen")
    total, candidates = backend.jobs.candidates(job, offset, limit)
    return JobResults(
        id=job.id, status=job.status, total=total, offset=offset, candidates=candidates
    )


def cancel(backend: Backend, job_id: str) -> Job | TriageJob:
    backend.jobs.end(find(backend, job_id).id, "cancelled")
    return find(backend, job_id)


def delete(backend: Backend, job_id: str) -> None:
    if find(backend, job_id).status in UNFINISHED:
        detail = f"The job has not ended. Stop it first, with POST /jobs/{job_id}/cancel."
        raise InputError("job_unfinished", detail)
    backend.jobs.delete(job_id)


def stored_job(backend: Backend, job_id: str, kind: JobKind | None = None) -> StoredJob:
    check_id(job_id)
    if (stored := backend.jobs.find(job_id)) is None:
        raise _missing(job_id)
    if kind not in (None, stored.kind):
        raise InputError("invalid_request", f"That job is a {stored.kind}, and not a {kind}.")
    return stored


def _missing(job_id: str) -> InputError:
    return InputError("no_such_job", f"There is no job {quote(job_id)}. GET /jobs lists them.")


def _progress(stored: StoredJob) -> float:
    if stored.status == "finished":
        return 1.0
    if stored.kind == "triage":
        # Finding the duplicates is about a tenth of the work.
        compared = max(stored.tasks_done - stored.tasks_per_round, 0)
        return 0.9 * stored.cells_relaxed / stored.cells + 0.1 * compared / stored.tasks_per_round
    done = stored.evaluated + _SEARCH_COST * stored.searches_done
    return done / (stored.compositions + _SEARCH_COST * stored.quotas.most_searches)


def described(stored: StoredJob) -> Job | TriageJob:
    ended_at = None if stored.ended_at is None else datetime.fromtimestamp(stored.ended_at, UTC)
    common: dict[str, Any] = {
        **{name: getattr(stored, name) for name in ("id", "status", "error", "warning")},
        "model": Version(name=MODEL_OF_KIND[stored.kind], version=stored.model_version),
        "created_at": datetime.fromtimestamp(stored.created_at, UTC),
        "ended_at": ended_at,
        "progress": _progress(stored),
    }
    if stored.kind == "triage":
        cells = Progress(done=stored.cells_relaxed, total=stored.cells)
        return TriageJob(
            **common, cells=cells, request=TriageOptions.model_validate_json(stored.request)
        )
    return Job(
        **common,
        request=upgraded_request(stored.request),
        left_out=stored.left_out.split(),
        searches=Progress(done=stored.searches_done, total=stored.searches),
        systems=Progress(done=stored.systems_done, total=stored.systems),
        compositions=Progress(done=stored.evaluated, total=stored.compositions),
        matched=stored.matched,
    )
