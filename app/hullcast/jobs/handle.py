"""A job, as a Python caller or a command holds it."""

import time
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Self, TypeVar, cast

from hullcast.core.errors import UnavailableError
from hullcast.discovery.results import Candidate
from hullcast.discovery.triage import Triage
from hullcast.jobs.places import Place
from hullcast.jobs.results import Job, Progress, TriageJob
from hullcast.prediction.results import Results

if TYPE_CHECKING:
    from pandas import DataFrame

# A server may restart meanwhile, and the job goes on.
_PATIENCE_SECONDS = 120.0

JobT = TypeVar("JobT", Job, TriageJob)


class CampaignError(RuntimeError):
    """The job failed. Its results so far are kept."""


class _Handle(Generic[JobT]):
    def __init__(self, place: Place, job_id: str) -> None:
        self._place, self.id = place, job_id

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    @property
    def job(self) -> JobT:
        """Its status and progress, as they are now."""
        return cast("JobT", self._place.find(self.id))

    def wait(self, *, progress: bool = True) -> Self:
        """Until it ends, with a progress bar. Without a server, this does the work."""
        from tqdm.auto import tqdm  # in a notebook, importing it loads the widgets

        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
        with tqdm(total=1.0, bar_format=layout, delay=1, leave=False, disable=not progress) as bar:
            while (job := self._job_once_reachable()).ended_at is None:
                stage, count = _stage(job)
                bar.set_description_str(f"{count.done:,} of {count.total:,} {stage}", refresh=False)
                bar.update(job.progress - bar.n)
                self._place.advance(self.id)
        if job.status == "failed":
            raise CampaignError(f"Job {self.id} failed. {job.error}")
        return self

    def cancel(self) -> JobT:
        """Stops it, and keeps its results so far."""
        return cast("JobT", self._place.cancel(self.id))

    def delete(self) -> None:
        """Deletes a job that has ended, with its results."""
        self._place.delete(self.id)

    def _job_once_reachable(self) -> JobT:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self.job
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                time.sleep(error.retry_seconds)


class Campaign(_Handle[Job]):
    """It lives in a database, so `hullcast.open_campaign(id)` finds it again later."""

    @property
    def candidates(self) -> Results[Candidate]:
        """The best so far, most promising first."""
        return Results(self._place.results(self.id).candidates)

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each candidate."""
        return self.candidates.to_dataframe()

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the table, and each structure's CIF and VASP inputs. No file is replaced."""
        return self._place.results(self.id).save(folder)


class TriageHandle(_Handle[TriageJob]):
    """It lives in a database, so `hullcast.open_triage_job(id)` finds it again later."""

    def triage(self, *, only_survivors: bool = False) -> Triage:
        """The results so far. The counts are of all cells either way."""
        page = self._place.triaged(self.id, 0, only_survivors=only_survivors)
        results = list(page.results)
        while page.results and len(results) < page.total:
            page = self._place.triaged(self.id, len(results), only_survivors=only_survivors)
            results += page.results
        return Triage(results=results, summary=page.summary)


def _stage(job: Job | TriageJob) -> tuple[str, Progress]:
    if isinstance(job, TriageJob):
        return "cells", job.cells
    return ("searches", job.searches) if job.searches.total else ("systems", job.systems)
