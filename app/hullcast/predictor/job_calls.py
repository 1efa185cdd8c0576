"""Jobs from Python, on this machine or on a server."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hullcast.io.objects import as_list
from hullcast.io.requests import TRIAGE_HULL_DISTANCE, CampaignRequest, TriageOptions, request_from
from hullcast.jobs.handle import Campaign, TriageHandle
from hullcast.jobs.places import Local, Place, Remote
from hullcast.jobs.results import Job
from hullcast.operations.declaration import documented
from hullcast.operations.triage import TriageRequest
from hullcast.predictor.default import DEFAULT
from hullcast.settings import read_settings

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@documented(CampaignRequest)
def campaign(
    elements: Sequence[str | Sequence[str]],
    *,
    max_subscript: int | None = None,
    max_atoms: int | None = None,
    include_subsystems: bool = False,
    max_hull_distance: float | None = None,
    min_probability: float | None = None,
    in_references: bool | None = None,
    computed: bool | None = None,
    charge_neutral: bool | None = None,
    limit: int = 1000,
    structures: int = 10,
    url: str | None = None,
    api_key: str | None = None,
    wait: bool = True,
    progress: bool = True,
) -> Campaign:
    """Screen every system that takes one element from each choice, and keep the best of all.

    >>> import hullcast
    >>> salts = hullcast.campaign(["Na", "halogens"], max_subscript=2, structures=1)
    >>> sorted(candidate.formula for candidate in salts.candidates[:4])
    ['NaBr', 'NaCl', 'NaF', 'NaI']
    """
    choices = [choice if isinstance(choice, str) else list(map(str, choice)) for choice in elements]
    request = request_from(
        CampaignRequest, locals(), elements=elements if isinstance(elements, str) else choices
    )
    place = _place(url, api_key)
    started = Campaign(place, place.submit(request).id)
    return started.wait(progress=progress) if wait else started


@documented()
def open_campaign(job_id: str, *, url: str | None = None, api_key: str | None = None) -> Campaign:
    """Open a campaign that was started before. Its `wait` goes on with any work that is left.

    >>> import hullcast
    >>> started = hullcast.campaign(["K", "Cl"], structures=0, wait=False)
    >>> hullcast.open_campaign(started.id).wait().job.status
    'finished'
    """
    place = _place(url, api_key)
    return Campaign(place, place.find(job_id).id)


@documented()
def list_campaigns(*, url: str | None = None, api_key: str | None = None) -> list[Job]:
    """List the newest thousand campaigns, newest first.

    >>> import hullcast
    >>> started = hullcast.campaign(["K", "Br"], max_subscript=1, structures=0)
    >>> hullcast.list_campaigns()[0].id == started.id
    True
    """
    return [job for job in _place(url, api_key).newest().jobs if isinstance(job, Job)]


@documented(TriageRequest)
def triage_job(
    files: Paths,
    *,
    known: Paths = (),
    max_hull_distance: float = TRIAGE_HULL_DISTANCE,
    ordering: bool = True,
    model: str | None = None,
    follow_soft_modes: bool | None = None,
    url: str | None = None,
    api_key: str | None = None,
    wait: bool = True,
    progress: bool = True,
) -> TriageHandle:
    """Triage the cells in files and folders, in a job that survives a kill.

    >>> import hullcast, pathlib, tempfile
    >>> from ase.build import bulk
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bulk("Cu").write(pathlib.Path(folder, "copper.cif"))
    ...     hullcast.triage_job(folder).triage().summary.stable
    1
    """
    options = request_from(TriageOptions, locals())
    own, others = ([Path(str(p)).expanduser() for p in as_list(given)] for given in (files, known))
    place = _place(url, api_key)
    started = TriageHandle(place, place.submit_triage(own, others, options).id)
    return started.wait(progress=progress) if wait else started


@documented()
def open_triage_job(
    job_id: str, *, url: str | None = None, api_key: str | None = None
) -> TriageHandle:
    """Open a triage that was started before. Its `wait` goes on with any work that is left.

    >>> import hullcast
    >>> hullcast.open_triage_job("0" * 32)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    hullcast.core.errors.InputError: There is no job ...
    """
    place = _place(url, api_key)
    return TriageHandle(place, place.find(job_id).id)


def _place(url: str | None, api_key: str | None) -> Place:
    return Remote(url, api_key or read_settings().api_key) if url else Local(DEFAULT.backend)
