"""`hullcast campaign`."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Annotated, Any

import typer
from tabulate import tabulate

from hullcast.cli.operations import with_parameters_of
from hullcast.cli.output import CsvFlag, JsonFlag, Out, check_one_format, show
from hullcast.cli.tables import printable
from hullcast.io.requests import CampaignRequest, request_from
from hullcast.jobs.handle import Campaign, CampaignError
from hullcast.jobs.operations import start_campaign
from hullcast.jobs.places import Local, Place, Remote
from hullcast.jobs.results import Job, TriageJob
from hullcast.operations.declaration import Report, operation_of
from hullcast.runtime import open_backend
from hullcast.settings import read_settings

app = typer.Typer(help="Screen many systems, here or on a server.", no_args_is_help=True)

Url = Annotated[
    str | None, typer.Option(help="A server to do the work. Its key goes in HULLCAST_API_KEY.")
]
JobId = Annotated[str, typer.Argument(metavar="ID")]

_START, _SHOWN = operation_of(start_campaign), 50


@app.command("run")
@with_parameters_of(_START)
def run(
    url: Url = None,
    detach: Annotated[bool, typer.Option("--detach", help="Print its id, and don't wait.")] = False,
    out: Out = None,
    as_csv: CsvFlag = False,
    **typed: Any,
) -> None:
    """Start a campaign, follow its progress, and show its best candidates."""
    if detach and (out or typed["as_json"] or as_csv):
        raise typer.BadParameter("With --detach, get the results from `hullcast campaign results`.")
    with place_at(url) as place:
        job = place.submit(request_from(CampaignRequest, _START.typed_options(typed)))
        if detach:
            typer.echo(job.id)
            return
        again = f"hullcast campaign results {job.id}" + (f" --url {url}" if url else "")
        typer.echo(printable(f"Started. If you stop waiting, go on with: {again}"), err=True)
        _show(place, job.id, typed | {"out": out, "as_csv": as_csv})


@app.command()
def results(
    job_id: JobId,
    wait: Annotated[bool, typer.Option(help="Else show the best so far.")] = True,
    url: Url = None,
    out: Out = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show a campaign's best candidates, once any work that is left is done."""
    check_one_format(as_json, as_csv)
    with place_at(url) as place:
        _show(place, job_id, locals())


@app.command("list")
def list_(url: Url = None) -> None:
    """Show the campaigns, newest first."""
    with place_at(url) as place:
        jobs = place.newest().jobs
    rows = [
        [
            job.id,
            job.status,
            f"{job.progress:.0%}",
            f"{job.created_at.astimezone():%Y-%m-%d %H:%M}",
            printable(_subject(job)),
        ]
        for job in jobs
    ]
    table = tabulate(rows, ["id", "status", "done", "started", "of"], disable_numparse=True)
    typer.echo(table if rows else "There are no campaigns.")


@app.command()
def cancel(job_id: JobId, url: Url = None) -> None:
    """Stop a campaign, and keep its results so far."""
    with place_at(url) as place:
        typer.echo(f"The campaign is {place.cancel(job_id).status}.")


@app.command()
def delete(job_id: JobId, url: Url = None) -> None:
    """Delete a campaign that has ended, with its results."""
    with place_at(url) as place:
        place.delete(job_id)
    typer.echo("Deleted.")


def _subject(job: Job | TriageJob) -> str:
    if isinstance(job, TriageJob):
        return f"a triage of {job.cells.total:,} cells"
    return " × ".join(c if isinstance(c, str) else ",".join(c) for c in job.request.elements)


@contextmanager
def place_at(url: str | None) -> Iterator[Place]:
    if url:
        yield Remote(url, read_settings().api_key)
    else:
        with closing(open_backend()) as backend:
            yield Local(backend)


def _show(place: Place, job_id: str, typed: Mapping[str, Any]) -> None:
    """Exits with 1 for a campaign that failed, after showing what it had found."""
    if typed.get("wait", True):
        with suppress(CampaignError):
            Campaign(place, job_id).wait(progress=sys.stderr.isatty())
    job, found = place.find(job_id), place.results(job_id)
    for remark in filter(None, (job.warning, job.error)):
        typer.echo(printable(remark), err=True)
    shown = found.candidates[:_SHOWN]
    remark = f"The campaign is {job.status}. These are the best {len(shown)} of {found.total:,}."
    show(found, Report(shown, remark, has_failed=job.status == "failed"), typed)
