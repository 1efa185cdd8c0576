"""Jobs, which run in the background: campaigns of many screens, and triages."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response

from hullcast.core.errors import check_limit
from hullcast.core.limits import SCREEN_RESULTS
from hullcast.jobs import campaigns, triage
from hullcast.jobs.operations import start_campaign, start_triage
from hullcast.jobs.results import Job, JobResults, Jobs, TriageJob, TriageResults
from hullcast.operations.declaration import operation_of
from hullcast.server.errors import PROBLEM_RESPONSES, problem_response
from hullcast.server.limited_route import LargeRoute, LimitedRoute
from hullcast.server.replies import FORMAT, ColumnsFlag, also_as, chosen_format, reply
from hullcast.server.routes.operations import add_routes
from hullcast.server.service import service_of
from hullcast.storage.backend import Backend

router = APIRouter(route_class=LimitedRoute, responses=PROBLEM_RESPONSES)
add_routes(router, operation_of(start_campaign))
add_routes(router, operation_of(start_triage), LargeRoute)

ResultT = TypeVar("ResultT")

_PAGE = 100
_MISSING: dict[int | str, dict[str, Any]] = {404: problem_response("No such job")}
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to skip")]


@router.get("/jobs", tags=["jobs"], summary="List the jobs")
async def jobs(
    request: Request, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=1000)] = _PAGE
) -> Jobs:
    """The jobs, newest first."""
    return await _from_records(request, campaigns.newest, offset, limit)


@router.get("/jobs/{job_id}", tags=["jobs"], summary="Follow a job", responses=_MISSING)
async def job(job_id: str, request: Request) -> Job | TriageJob:
    """A job's status and progress."""
    return await _from_records(request, campaigns.find, job_id)


@router.get(
    "/jobs/{job_id}/results",
    tags=["jobs"],
    summary="Get a job's results",
    response_model=JobResults | TriageResults,
    responses=_MISSING | also_as("csv", "zip"),
)
async def results(
    job_id: str,
    request: Request,
    offset: Offset = 0,
    limit: Annotated[
        int | None, Query(ge=1, le=SCREEN_RESULTS, description=f"{_PAGE}, or all in a download")
    ] = None,
    survivors: Annotated[
        bool, Query(description="Gives only a triage's survivors, and the best first")
    ] = False,
    columns: ColumnsFlag = False,
    output: Annotated[Literal["json", "csv", "zip"] | None, FORMAT] = None,
) -> Response:
    """A campaign's best candidates so far, most promising first, or a triage's cells in order."""
    wanted = chosen_format(request, output, ["json", "csv", "zip"])
    size = limit or (_PAGE if wanted == "json" else SCREEN_RESULTS)

    def work(backend: Backend) -> Response:
        if (stored := campaigns.stored_job(backend, job_id)).kind != "triage":
            return reply(campaigns.results(backend, job_id, offset, size), wanted)
        only = survivors or wanted == "zip"
        cells = triage.results(backend, stored, offset, size, only_survivors=only)
        if wanted != "json" and not limit:
            remedy = "Get them in parts, with `offset` and `limit`."
            check_limit(cells.total - offset, size, "The job", "results", remedy)
        return reply(cells, wanted, with_columns=columns)

    return await _from_records(request, work)


@router.post("/jobs/{job_id}/cancel", tags=["jobs"], summary="Stop a job", responses=_MISSING)
async def cancel(job_id: str, request: Request) -> Job | TriageJob:
    """Stops a job, and keeps its results so far."""
    return await _from_records(request, campaigns.cancel, job_id)


@router.delete(
    "/jobs/{job_id}",
    tags=["jobs"],
    summary="Delete a job",
    status_code=204,
    responses=_MISSING | {409: problem_response("Still running")},
)
async def delete(job_id: str, request: Request) -> None:
    """Deletes a job that has ended, with its results."""
    await _from_records(request, campaigns.delete, job_id)


async def _from_records(request: Request, work: Callable[..., ResultT], *given: object) -> ResultT:
    service = service_of(request)
    return await service.lanes["records"].run(lambda: work(service.backend, *given))
