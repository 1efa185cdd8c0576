"""Screens one system of a job. The service and Celery's workers both do it here."""

import logging
from threading import Event

from hullcast.discovery.results import Screen
from hullcast.discovery.screen import screen_system
from hullcast.io.requests import CampaignRequest, ScreenRequest
from hullcast.logs import log_fault
from hullcast.models.registry import COMPOSITION_MODEL
from hullcast.storage.backend import Backend
from hullcast.storage.database import DatabaseError
from hullcast.storage.jobs import Claim, RankedCandidate, Task

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 10


class _AbandonedError(Exception):
    """The process is stopping, or the system is no longer wanted."""


def run_task(backend: Backend, task: Task, stopping: Event) -> bool:
    """False if the system is another worker's, or done. Running a task twice changes nothing."""
    if (claim := backend.jobs.claim(task)) is None:
        return False
    if fault := _reason_to_fail(backend, claim):
        backend.jobs.end(task.job_id, "failed", fault)
        return True
    try:
        screen = _screen(backend, task, claim, stopping)
    except _AbandonedError:
        backend.jobs.release(task)
    except DatabaseError:
        raise  # the claim lapses, and the system is tried again
    except Exception as error:
        log_fault(logger, error)
        fault = f"hullcast failed on {claim.system}. The log of its worker has the cause."
        backend.jobs.end(task.job_id, "failed", fault)
    else:
        best = [
            RankedCandidate(c.probability_stable, c.hull_distance, c.model_dump_json())
            for c in screen.candidates
        ]
        if backend.jobs.finish(task, screen.evaluated, screen.matched, best):
            logger.info("Job %s is finished.", task.job_id)
    return True


def _reason_to_fail(backend: Backend, claim: Claim) -> str | None:
    if (version := backend.models[COMPOSITION_MODEL].card.version) != claim.job.model_version:
        return (
            f"The job began with the model {claim.job.model_version}, and a worker has {version}. "
            "Give the service and its workers the same models, and submit it again."
        )
    if claim.attempts > _MOST_ATTEMPTS:
        return f"{_MOST_ATTEMPTS} workers died on {claim.system}. They may be short of memory."
    return None


def _screen(backend: Backend, task: Task, claim: Claim, stopping: Event) -> Screen:
    def keep_claim() -> None:
        if stopping.is_set() or not backend.jobs.renew(task):
            raise _AbandonedError

    campaign = CampaignRequest.model_validate_json(claim.job.request)
    options = campaign.model_dump(exclude={"elements", "include_subsystems"})
    return screen_system(
        backend.models,
        # Never a stale copy, or none, because the database was down for a moment.
        backend.references.load(),
        ScreenRequest(system=claim.system, **options),
        least_probability=claim.least_probability,
        between_chunks=keep_claim,
    )
