"""A campaign, as a Python caller or a command holds it."""

import time
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hullcast.core.errors import UnavailableError
from hullcast.discovery.results import Candidate
from hullcast.jobs.places import Place
from hullcast.jobs.results import Job, campaign_bundle
from hullcast.prediction.results import Results

if TYPE_CHECKING:
    from pandas import DataFrame

# A server may restart meanwhile, and the job goes on.
_PATIENCE_SECONDS = 120.0


class CampaignError(RuntimeError):
    """The campaign failed. Its results so far are kept."""


class Campaign:
    """It lives in a database, so `hullcast.open_campaign(id)` finds it again later."""

    def __init__(self, place: Place, job_id: str) -> None:
        self._place, self.id = place, job_id

    def __repr__(self) -> str:
        return f"Campaign({self.id!r})"

    @property
    def job(self) -> Job:
        """Its status and progress, as they are now."""
        return self._place.find(self.id)

    @property
    def candidates(self) -> Results[Candidate]:
        """The best so far, most promising first."""
        return Results(self._place.results(self.id).candidates)

    def wait(self, *, progress: bool = True) -> Self:
        """Until it ends, with a progress bar. Without a server, this does the work."""
        from tqdm.auto import tqdm  # in a notebook, importing it loads the widgets

        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
        with tqdm(total=1.0, bar_format=layout, delay=1, leave=False, disable=not progress) as bar:
            while (job := self._job_once_reachable()).ended_at is None:
                stage, count = (
                    ("searches", job.searches) if job.searches.total else ("systems", job.systems)
                )
                bar.set_description_str(f"{count.done:,} of {count.total:,} {stage}", refresh=False)
                bar.update(job.progress - bar.n)
                self._place.advance(self.id)
        if job.status == "failed":
            raise CampaignError(f"Campaign {self.id} failed. {job.error}")
        return self

    def to_dataframe(self) -> "DataFrame":
        """A flat row for each candidate."""
        return self.candidates.to_dataframe()

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the table, and a CIF and a POSCAR for each structure. No file is replaced."""
        return campaign_bundle(self.id, self.candidates).save(folder)

    def cancel(self) -> Job:
        """Stops it, and keeps its results so far."""
        return self._place.cancel(self.id)

    def delete(self) -> None:
        """Deletes a campaign that has ended, with its results."""
        self._place.delete(self.id)

    def _job_once_reachable(self) -> Job:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self.job
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                time.sleep(error.retry_seconds)
