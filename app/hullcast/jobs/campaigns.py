"""What users do with jobs."""

import re
from datetime import UTC, datetime

from hullcast.core.errors import InputError, UnavailableError, quote
from hullcast.core.limits import UNFINISHED_JOBS
from hullcast.discovery.results import Candidate
from hullcast.discovery.screen import check_filters
from hullcast.discovery.searches import most_searches
from hullcast.io.requests import CampaignRequest
from hullcast.io.systems import system_name
from hullcast.jobs.plan import plan_campaign
from hullcast.jobs.results import Job, JobResults, Jobs, Progress
from hullcast.models.registry import COMPOSITION_MODEL
from hullcast.prediction.results import Version
from hullcast.storage.backend import Backend
from hullcast.storage.jobs import UNFINISHED, StoredJob

_JOB_ID = re.compile(r"[0-9a-f]{32}")
_SEARCH_COST = 700  # compositions that take as long as one structure search


def submit(backend: Backend, request: CampaignRequest) -> Job:
    plan = plan_campaign(backend.models, request)
    check_filters(backend.references.load(), request)
    stored = backend.jobs.add(
        list(map(system_name, plan.systems)),
        request=request.model_dump_json(),
        model_version=backend.models[COMPOSITION_MODEL].card.version,
        left_out=" ".join(plan.left_out),
        compositions=plan.compositions,
        most_kept=request.limit,
        structures=request.structures,
        most_unfinished=UNFINISHED_JOBS,
    )
    if stored is None:
        detail = f"{UNFINISHED_JOBS} jobs are unfinished. Wait for one to end, or cancel one."
        raise UnavailableError("overloaded", detail, retry_seconds=60)
    return _job(stored)


def check_id(job_id: str) -> None:
    if not _JOB_ID.fullmatch(job_id):
        raise _missing(job_id)


def find(backend: Backend, job_id: str) -> Job:
    check_id(job_id)
    if (stored := backend.jobs.find(job_id)) is None:
        raise _missing(job_id)
    return _job(stored)


def newest(backend: Backend, offset: int, limit: int) -> Jobs:
    return Jobs(jobs=list(map(_job, backend.jobs.newest(offset, limit))))


def results(backend: Backend, job_id: str, offset: int, limit: int) -> JobResults:
    # The status is read first, so that `finished` never comes with an earlier ranking.
    job = find(backend, job_id)
    # A few more are stored, in case searches take some off the list.
    total = min(backend.jobs.count_candidates(job_id), job.request.limit)
    candidates = backend.jobs.candidates(job_id, offset, max(min(limit, total - offset), 0))
    return JobResults(
        status=job.status,
        total=total,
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


def _missing(job_id: str) -> InputError:
    return InputError("no_such_job", f"There is no job {quote(job_id)}. GET /jobs lists them.")


def _progress(stored: StoredJob) -> float:
    if stored.status == "finished":
        return 1.0
    done = stored.evaluated + _SEARCH_COST * stored.searches_done
    return done / (stored.compositions + _SEARCH_COST * most_searches(stored.structures))


def _job(stored: StoredJob) -> Job:
    request = CampaignRequest.model_validate_json(stored.request)
    return Job(
        id=stored.id,
        status=stored.status,
        error=stored.error,
        # A job from before structure searches has no such field, and made none.
        request=request.model_copy(update={"structures": stored.structures}),
        warning=stored.warning,
        left_out=stored.left_out.split(),
        model=Version(name=COMPOSITION_MODEL, version=stored.model_version),
        created_at=datetime.fromtimestamp(stored.created_at, UTC),
        ended_at=None if stored.ended_at is None else datetime.fromtimestamp(stored.ended_at, UTC),
        progress=_progress(stored),
        searches=Progress(done=stored.searches_done, total=stored.searches),
        systems=Progress(done=stored.systems_done, total=stored.systems),
        compositions=Progress(done=stored.evaluated, total=stored.compositions),
        matched=stored.matched,
    )
