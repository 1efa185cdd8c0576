"""What users do with jobs."""

import re
from datetime import UTC, datetime

from hullcast.core.errors import InputError, UnavailableError, quote
from hullcast.core.limits import UNFINISHED_JOBS
from hullcast.discovery.results import Candidate
from hullcast.io.requests import CampaignRequest
from hullcast.io.systems import system_name
from hullcast.jobs.plan import plan_campaign
from hullcast.jobs.results import Job, JobResults, Jobs, Progress
from hullcast.models.registry import COMPOSITION_MODEL
from hullcast.prediction.results import Version
from hullcast.storage.backend import Backend
from hullcast.storage.jobs import UNFINISHED, StoredJob

_JOB_ID = re.compile(r"[0-9a-f]{32}")


def submit(backend: Backend, request: CampaignRequest) -> Job:
    card = backend.models[COMPOSITION_MODEL].card
    plan = plan_campaign(card, request)
    if backend.jobs.count_unfinished() >= UNFINISHED_JOBS:
        detail = f"{UNFINISHED_JOBS} jobs are unfinished. Wait for one to end, or cancel one."
        raise UnavailableError("overloaded", detail, retry_seconds=60)
    settled = request.model_copy(update={"max_subscript": plan.max_subscript})
    stored = backend.jobs.add(
        list(map(system_name, plan.systems)),
        request=settled.model_dump_json(),
        model_version=card.version,
        left_out=" ".join(plan.left_out),
        compositions=plan.compositions,
        most_kept=request.limit,
    )
    return _job(stored)


def find(backend: Backend, job_id: str) -> Job:
    if not _JOB_ID.fullmatch(job_id) or (stored := backend.jobs.find(job_id)) is None:
        raise InputError("no_such_job", f"There is no job {quote(job_id)}. GET /jobs lists them.")
    return _job(stored)


def newest(backend: Backend, offset: int, limit: int) -> Jobs:
    return Jobs(jobs=list(map(_job, backend.jobs.newest(offset, limit))))


def results(backend: Backend, job_id: str, offset: int, limit: int) -> JobResults:
    # The status is read first, so that `finished` never comes with an earlier ranking.
    status = find(backend, job_id).status
    candidates = backend.jobs.candidates(job_id, offset, limit)
    return JobResults(
        status=status,
        total=backend.jobs.count_candidates(job_id),
        offset=offset,
        candidates=list(map(Candidate.model_validate_json, candidates)),
    )


def cancel(backend: Backend, job_id: str) -> Job:
    backend.jobs.end(find(backend, job_id).id, "cancelled")
    return find(backend, job_id)


def delete(backend: Backend, job_id: str) -> None:
    if find(backend, job_id).status in UNFINISHED:
        detail = f"The job has not ended. Stop it first, with POST /jobs/{job_id}/cancel."
        raise InputError("job_unfinished", detail)
    backend.jobs.delete(job_id)


def _job(stored: StoredJob) -> Job:
    return Job(
        id=stored.id,
        status=stored.status,
        error=stored.error,
        request=CampaignRequest.model_validate_json(stored.request),
        left_out=stored.left_out.split(),
        model=Version(name=COMPOSITION_MODEL, version=stored.model_version),
        created_at=datetime.fromtimestamp(stored.created_at, UTC),
        ended_at=None if stored.ended_at is None else datetime.fromtimestamp(stored.ended_at, UTC),
        progress=stored.evaluated / stored.compositions,
        systems=Progress(done=stored.systems_done, total=stored.systems),
        compositions=Progress(done=stored.evaluated, total=stored.compositions),
        matched=stored.matched,
    )
