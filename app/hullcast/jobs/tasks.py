"""Screens one system of a job. The service and Celery's workers both do it here."""

import logging
from threading import Event

from hullcast.logs import log_fault
from hullcast.models.registry import COMPOSITION_MODEL
from hullcast.services.engine import Engine
from hullcast.services.requests import CampaignRequest, ScreenRequest
from hullcast.services.results import Screen
from hullcast.services.screen import screen_system
from hullcast.storage.database import DatabaseError
from hullcast.storage.jobs import Claim, RankedCandidate, Task

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 10


class _AbandonedError(Exception):
    """The process is stopping, or the system is no longer wanted."""


def run_task(engine: Engine, task: Task, stopping: Event) -> bool:
    """False if the system is another worker's, or done. Running a task twice changes nothing."""
    if (claim := engine.jobs.claim(task)) is None:
        return False
    if fault := _reason_to_fail(engine, claim):
        engine.jobs.end(task.job_id, "failed", fault)
        return True
    try:
        screen = _screen(engine, task, claim, stopping)
    except _AbandonedError:
        engine.jobs.release(task)
    except DatabaseError:
        raise  # the claim lapses, and the system is tried again
    except Exception as error:
        log_fault(logger, error)
        fault = f"hullcast failed on {claim.system}. The log of its worker has the cause."
        engine.jobs.end(task.job_id, "failed", fault)
    else:
        best = [
            RankedCandidate(c.probability_stable, c.hull_distance, c.model_dump_json())
            for c in screen.candidates
        ]
        if engine.jobs.finish(task, screen.evaluated, screen.matched, best):
            logger.info("Job %s is finished.", task.job_id)
    return True


def _reason_to_fail(engine: Engine, claim: Claim) -> str | None:
    if (version := engine.models[COMPOSITION_MODEL].card.version) != claim.job.model_version:
        return (
            f"The job began with the model {claim.job.model_version}, and a worker has {version}. "
            "Give the service and its workers the same models, and submit it again."
        )
    if claim.attempts > _MOST_ATTEMPTS:
        return f"{_MOST_ATTEMPTS} workers died on {claim.system}. They may be short of memory."
    return None


def _screen(engine: Engine, task: Task, claim: Claim, stopping: Event) -> Screen:
    def keep_claim() -> None:
        if stopping.is_set() or not engine.jobs.renew(task):
            raise _AbandonedError

    campaign = CampaignRequest.model_validate_json(claim.job.request)
    options = campaign.model_dump(exclude={"elements", "include_subsystems"})
    return screen_system(
        engine.models,
        # Never a stale copy, or none, because the database was down for a moment.
        engine.references.load(),
        ScreenRequest(system=claim.system, **options),
        least_probability=claim.least_probability,
        between_chunks=keep_claim,
    )
