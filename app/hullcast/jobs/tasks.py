"""Does one task of a job. The service, the commands and Celery's workers all do it here."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from threading import Event

from hullcast.core.errors import InputError
from hullcast.core.interruption import AbandonedError, only_while
from hullcast.discovery.screen import Contender, bounded_candidates, screen_formulas, search
from hullcast.io.requests import ScreenRequest
from hullcast.io.systems import read_system
from hullcast.jobs import triage
from hullcast.jobs.campaigns import MODEL_OF_KIND
from hullcast.logs import log_fault
from hullcast.storage.backend import Backend
from hullcast.storage.database import DatabaseError
from hullcast.storage.jobs import Claim, JobTask, StoredJob, campaign_store
from hullcast.storage.migrations.older_formats import upgraded_request
from hullcast.storage.rankings import read_candidate
from hullcast.thermo.references import References

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 10
_RENEWAL_SECONDS = 2.0


def run_task(backend: Backend, task: JobTask, stopping: Event) -> bool:
    """False if the task is another worker's, or done. Running a task twice changes nothing."""
    if (claim := backend.jobs.claim(task)) is None:
        return False
    try:
        if fault := _reason_to_fail(backend, claim):
            backend.jobs.end(task.job_id, "failed", fault)
            return True
        # Never a stale copy, or none, because the database was down for a moment.
        references = backend.references.load()
        with only_while(_claim_renewer(backend, task, stopping)):
            if claim.job.kind == "triage":
                store = triage.work(backend, references, task, claim.job)
            else:
                store = campaign_store(task, references, *_work(backend, references, claim))
        review = partial(_review_references, versions=references.versions)
        if backend.jobs.finish(task, store, review):
            logger.info("Job %s is finished.", task.job_id)
    except AbandonedError:
        backend.jobs.release(task)
    except KeyboardInterrupt:
        backend.jobs.release(task)
        raise
    except DatabaseError as error:
        backend.jobs.release(task, f"The job waits for its database. {error.cause}")
        raise
    except InputError as error:
        backend.jobs.end(task.job_id, "failed", error.detail)
    except Exception as error:
        log_fault(logger, error)
        fault = f"hullcast failed on {_subject(claim)}. The log of its worker has the cause."
        backend.jobs.end(task.job_id, "failed", fault)
    return True


def _work(
    backend: Backend, references: References, claim: Claim
) -> tuple[int, int, Sequence[Contender]]:
    campaign, models = upgraded_request(claim.job.request), backend.models
    if claim.candidates:
        candidates = list(map(read_candidate, claim.candidates))
        return 0, 0, list(search(models, references, candidates, campaign))
    # A campaign's limits are wider than a screen's, and were checked when it was submitted.
    options = campaign.model_dump(exclude={"elements", "include_subsystems"})
    request = ScreenRequest.model_construct(system=claim.system, **options)
    _, matched, contenders = screen_formulas(models, references, request, claim.cutoffs)
    # As the plan counted them, without the references' own stoichiometries.
    planned = bounded_candidates(models, read_system(claim.system), request).count()
    return planned, matched, contenders


def _claim_renewer(backend: Backend, task: JobTask, stopping: Event) -> Callable[[], bool]:
    """Says whether the task is still wanted, and renews its claim now and then."""
    renewed = time.monotonic()

    def is_wanted() -> bool:
        nonlocal renewed
        if time.monotonic() - renewed < _RENEWAL_SECONDS:
            return not stopping.is_set()
        renewed = time.monotonic()
        return backend.jobs.renew(task)

    return is_wanted


def _reason_to_fail(backend: Backend, claim: Claim) -> str | None:
    version = backend.models[MODEL_OF_KIND[claim.job.kind]].card.version
    if version != claim.job.model_version:
        return (
            f"The job began with the model {claim.job.model_version}, and a worker has {version}. "
            "Give the service and its workers the same models, and submit it again."
        )
    if claim.attempts > _MOST_ATTEMPTS:
        return f"{_MOST_ATTEMPTS} workers died on {_subject(claim)}. They may be short of memory."
    return None


def _review_references(job: StoredJob, versions: Mapping[str, str]) -> dict[str, object]:
    """Fails the job if the references came or went meanwhile, and warns if they only changed."""
    before = json.loads(job.reference_versions) if job.reference_versions else versions
    if before.keys() - versions.keys() or (versions and not before):
        change = "removed" if before else "first imported"
        error = (
            f"Reference phases were {change} while the job ran, so the rest would meet another "
            "hull. The results so far are kept. Submit it again."
        )
        return {"status": "failed", "error": error}
    changes: dict[str, object] = {"reference_versions": json.dumps(versions)}
    if before != versions:
        changes["warning"] = (
            "The references changed while the job ran. Each candidate names those that it met."
        )
    return changes


def _subject(claim: Claim) -> str:
    formulas = ", ".join(json.loads(text)["formula"] for text in claim.candidates)
    return formulas or claim.system or "some of the cells"
