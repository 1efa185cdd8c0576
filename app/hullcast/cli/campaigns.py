"""`hullcast campaign`."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from hullcast.cli import options
from hullcast.cli.output import (
    CsvFlag,
    JsonFlag,
    check_one_format,
    print_answer,
    printable,
    save_bundle,
)
from hullcast.io.requests import CampaignRequest, validated
from hullcast.jobs.handle import Campaign, CampaignError
from hullcast.jobs.places import Local, Place, Remote
from hullcast.jobs.results import Job, TriageJob, campaign_bundle
from hullcast.runtime import open_backend
from hullcast.settings import read_settings

app = typer.Typer(help="Screen many systems, here or on a server.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="ID")]

_SHOWN = 50


@app.command()
def run(
    elements: Annotated[
        list[str], typer.Argument(help='2 to 6 choices, as in: Li "3d metals" P,Si,S O')
    ],
    max_subscript: options.MaxSubscript = None,
    max_atoms: options.MaxAtoms = None,
    include_subsystems: options.IncludeSubsystems = False,
    max_hull_distance: options.MaxHullDistance = None,
    min_probability: options.MinProbability = None,
    in_references: options.InReferences = None,
    computed: options.Computed = None,
    charge_neutral: options.ChargeNeutral = None,
    limit: Annotated[int, typer.Option(help="Most candidates to keep, in all.")] = 1000,
    structures: options.Structures = 10,
    url: options.Url = None,
    detach: Annotated[bool, typer.Option("--detach", help="Print its id, and don't wait.")] = False,
    out: options.Out = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Start a campaign, follow its progress, and show its best candidates."""
    fields = {
        name: value for name, value in locals().items() if name in CampaignRequest.model_fields
    }
    check_one_format(as_json, as_csv)
    if detach and (out or as_json or as_csv):
        raise typer.BadParameter("With --detach, get the results from `hullcast campaign results`.")
    with _place(url) as place:
        job = place.submit(validated(CampaignRequest, fields))
        if detach:
            typer.echo(job.id)
            return
        again = f"hullcast campaign results {job.id}" + (f" --url {url}" if url else "")
        typer.echo(printable(f"Started. If you stop waiting, go on with: {again}"), err=True)
        _show(place, job.id, wait=True, out=out, as_json=as_json, as_csv=as_csv)


@app.command()
def results(
    job_id: JobId,
    wait: Annotated[bool, typer.Option(help="Else show the best so far.")] = True,
    url: options.Url = None,
    out: options.Out = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show a campaign's best candidates, once any work that is left is done."""
    check_one_format(as_json, as_csv)
    with _place(url) as place:
        _show(place, job_id, wait=wait, out=out, as_json=as_json, as_csv=as_csv)


@app.command("list")
def list_(url: options.Url = None) -> None:
    """Show the campaigns, newest first."""
    with _place(url) as place:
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
def cancel(job_id: JobId, url: options.Url = None) -> None:
    """Stop a campaign, and keep its results so far."""
    with _place(url) as place:
        typer.echo(f"The campaign is {place.cancel(job_id).status}.")


@app.command()
def delete(job_id: JobId, url: options.Url = None) -> None:
    """Delete a campaign that has ended, with its results."""
    with _place(url) as place:
        place.delete(job_id)
    typer.echo("Deleted.")


def _subject(job: Job | TriageJob) -> str:
    if isinstance(job, TriageJob):
        return f"a triage of {job.cells.total:,} cells"
    return " × ".join(c if isinstance(c, str) else ",".join(c) for c in job.request.elements)


@contextmanager
def _place(url: str | None) -> Iterator[Place]:
    if url:
        yield Remote(url, read_settings().api_key)
    else:
        with closing(open_backend()) as backend:
            yield Local(backend)


def _show(
    place: Place, job_id: str, *, wait: bool, out: Path | None, as_json: bool, as_csv: bool
) -> None:
    """Exits with 1 for a campaign that failed, after showing what it had found."""
    if wait:
        with suppress(CampaignError):
            Campaign(place, job_id).wait(progress=sys.stderr.isatty())
    job, found = place.find(job_id), place.results(job_id)
    shown = found.candidates if as_csv else found.candidates[:_SHOWN]
    heading = f"The campaign is {job.status}. These are the best {len(shown)} of {found.total:,}."
    print_answer(found, shown, heading, as_json=as_json, as_csv=as_csv)
    for remark in filter(None, (job.warning, job.error)):
        typer.echo(printable(remark), err=True)
    save_bundle(lambda: campaign_bundle(job_id, found.candidates), out)
    raise typer.Exit(job.status == "failed")
