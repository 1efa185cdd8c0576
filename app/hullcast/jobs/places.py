"""Where a job runs: in this process, on the user's own database, or on a server."""

import io
import tarfile
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

from pydantic import TypeAdapter

from hullcast.core.errors import InputError, SetupError, UnavailableError
from hullcast.core.limits import SCREEN_RESULTS
from hullcast.io.requests import CampaignRequest, TriageOptions
from hullcast.jobs import campaigns, triage
from hullcast.jobs.operations import start_triage
from hullcast.jobs.results import Job, JobResults, Jobs, TriageJob, TriageResults
from hullcast.jobs.tasks import run_task
from hullcast.prediction.results import Problem
from hullcast.storage.backend import Backend

_POLL_SECONDS = 0.5
_MOST_LISTED, _PAGE = 1000, 2000

AnyJob = Job | TriageJob
_ANY_JOB: TypeAdapter[AnyJob] = TypeAdapter(AnyJob)


class Local:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def submit(self, request: CampaignRequest) -> Job:
        return campaigns.submit(self._backend, request)

    def find(self, job_id: str) -> AnyJob:
        return campaigns.find(self._backend, job_id)

    def submit_triage(
        self, files: Sequence[Path], known: Sequence[Path], options: TriageOptions
    ) -> TriageJob:
        return start_triage(self._backend, files, known, **dict(options))

    def triaged(self, job_id: str, offset: int, *, only_survivors: bool) -> TriageResults:
        job = campaigns.stored_job(self._backend, job_id, "triage")
        return triage.results(self._backend, job, offset, _PAGE, only_survivors=only_survivors)

    def newest(self) -> Jobs:
        return campaigns.newest(self._backend, 0, _MOST_LISTED)

    def results(self, job_id: str) -> JobResults:
        return campaigns.results(self._backend, job_id, 0, SCREEN_RESULTS)

    def cancel(self, job_id: str) -> AnyJob:
        return campaigns.cancel(self._backend, job_id)

    def delete(self, job_id: str) -> None:
        campaigns.delete(self._backend, job_id)

    def advance(self, job_id: str) -> None:
        """Does a little of the job's work, or waits a moment for others to."""
        tasks = self._backend.jobs.unclaimed(1, job_id)
        if not (tasks and run_task(self._backend, tasks[0], Event())):
            time.sleep(_POLL_SECONDS)


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise SetupError("The server's URL must look like http://host:8000.")
        self._url, self._headers = url.rstrip("/"), {"X-API-Key": api_key} if api_key else {}

    def submit(self, request: CampaignRequest) -> Job:
        return Job.model_validate(self._call("POST", "/screen", json=request.model_dump()))

    def find(self, job_id: str) -> AnyJob:
        return _ANY_JOB.validate_python(self._call("GET", _path(job_id)))

    def submit_triage(
        self, files: Sequence[Path], known: Sequence[Path], options: TriageOptions
    ) -> TriageJob:
        named = (("files", files), ("known", known))
        uploads = [(field, _upload(path)) for field, paths in named for path in paths]
        query = options.model_dump(exclude_none=True)
        # The server reads every cell before it answers.
        job = self._call("POST", "/triage/files", files=uploads, params=query, timeout=1800)
        return TriageJob.model_validate(job)

    def triaged(self, job_id: str, offset: int, *, only_survivors: bool) -> TriageResults:
        query = {"offset": offset, "limit": _PAGE, "survivors": only_survivors, "columns": True}
        page = self._call("GET", f"{_path(job_id)}/results", params=query)
        if "summary" not in page:
            raise InputError("invalid_request", "That job is a screen, and not a triage.")
        return TriageResults.model_validate(page)

    def newest(self) -> Jobs:
        return Jobs.model_validate(self._call("GET", f"?limit={_MOST_LISTED}"))

    def results(self, job_id: str) -> JobResults:
        path = f"{_path(job_id)}/results?limit={SCREEN_RESULTS}"
        return JobResults.model_validate(self._call("GET", path))

    def cancel(self, job_id: str) -> AnyJob:
        return _ANY_JOB.validate_python(self._call("POST", f"{_path(job_id)}/cancel"))

    def delete(self, job_id: str) -> None:
        self._call("DELETE", _path(job_id))

    def advance(self, job_id: str) -> None:
        time.sleep(_POLL_SECONDS)

    def _call(self, method: str, path: str, timeout: int = 60, **content: Any) -> Any:
        import requests  # slow to import

        try:
            reply = requests.request(
                method,
                f"{self._url}/jobs{path}",
                **content,
                headers=self._headers,
                timeout=timeout,
                # A redirect would take the key to another host.
                allow_redirects=False,
            )
        except requests.RequestException as error:
            detail = f"The server can't be reached ({type(error).__name__})."
            raise UnavailableError("overloaded", detail, retry_seconds=2) from None
        try:
            if 200 <= reply.status_code < 300:
                return None if method == "DELETE" else reply.json()
            problem = Problem.model_validate_json(reply.content)
        except ValueError:
            detail = f"The URL gave HTTP {reply.status_code}, and no answer of hullcast's."
            if reply.status_code >= 500:
                raise UnavailableError("overloaded", detail, retry_seconds=2) from None
            raise SetupError(detail) from None
        if problem.status == 503:
            raise UnavailableError(problem.code, problem.detail, retry_seconds=2)
        raise InputError(problem.code, problem.detail)


Place = Local | Remote


def _upload(path: Path) -> tuple[str, bytes]:
    """A folder goes as a tar."""
    if not path.is_dir():
        return path.name, path.read_bytes()
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1, dereference=True) as tar:
        tar.add(path, "")
    return f"{path.name}.tgz", content.getvalue()


def _path(job_id: str) -> str:
    campaigns.check_id(job_id)
    return f"/{job_id}"
