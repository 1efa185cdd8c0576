"""`hullcast triage`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from hullcast.cli import options
from hullcast.cli.inputs import items_of, results_of
from hullcast.cli.output import (
    CsvFlag,
    JsonFlag,
    check_one_format,
    print_data,
    print_table,
    printable,
    save_bundle,
)
from hullcast.discovery.triage import Triage
from hullcast.discovery.triage import triage as triaged
from hullcast.io.files import FileReader
from hullcast.io.requests import TRIAGE_HULL_DISTANCE, RelaxationRequest, TriageOptions, validated
from hullcast.jobs.handle import TriageHandle
from hullcast.jobs.places import Local, Remote
from hullcast.prediction.results import Failure, Results
from hullcast.prediction.tasks import OrderedRelaxationTask
from hullcast.runtime import open_backend
from hullcast.settings import read_settings

_SHOWN = 50


def triage(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Structure files, or folders or archives of them.")
    ] = None,
    known: Annotated[
        list[Path] | None,
        typer.Option(help="Your own structures that aren't new. May be repeated."),
    ] = None,
    max_hull_distance: Annotated[
        float, typer.Option(help="Of a stable cell, in eV/atom.")
    ] = TRIAGE_HULL_DISTANCE,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for the survivors.")
    ] = None,
    model: options.Model = None,
    follow_soft_modes: options.SoftModes = False,
    cores: options.Cores = None,
    job: Annotated[bool, typer.Option("--job", help="As a job, which survives a kill.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with a job.")] = None,
    url: options.Url = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Find which cells are stable, unique and new. Exits with 1 if any input fails."""
    check_one_format(as_json, as_csv)
    if bool(files) == bool(resume):
        raise typer.BadParameter("Give either files or --resume.")
    how = {"model": model, "follow_soft_modes": follow_soft_modes}
    asked = validated(TriageOptions, how | {"max_hull_distance": max_hull_distance})
    if job or resume or url:
        answer = _as_job(files or [], known or [], asked, resume, url, whole=as_json or as_csv)
    else:
        reader = FileReader.for_many(RelaxationRequest, how)
        own, others = (
            results_of(OrderedRelaxationTask, items_of(paths or [], r), cores)
            for paths, r in ((files, reader), (known, FileReader.for_many(RelaxationRequest, how)))
        )
        answer = triaged(own, others, max_hull_distance, reader.passed_over)
    if as_json:
        print_data(answer.model_dump_json())
    elif as_csv:
        print_data(Results(answer.results).to_csv())
    else:
        failures = [row for row in answer.results if isinstance(row, Failure)]
        print_table([*answer.survivors[:_SHOWN], *failures])
    typer.echo(_counts(answer, max_hull_distance), err=as_json or as_csv)
    save_bundle(answer.bundle, out)
    raise typer.Exit(answer.summary.failed > 0)


def _as_job(
    files: list[Path],
    known: list[Path],
    asked: TriageOptions,
    job_id: str | None,
    url: str | None,
    *,
    whole: bool,
) -> Triage:
    with closing(open_backend()) as backend:
        place = Remote(url, read_settings().api_key) if url else Local(backend)
        if job_id is None:
            job = place.submit_triage(files, known, asked)
            job_id, again = (
                job.id,
                f"hullcast triage --resume {job.id}" + f" --url {url}" * bool(url),
            )
            started = f"{job.warning or ''} Started. If you stop waiting, go on with: {again}"
            typer.echo(printable(started.lstrip()), err=True)
        handle = TriageHandle(place, job_id).wait(progress=sys.stderr.isatty())
        return handle.triage(only_survivors=not whole)


def _counts(answer: Triage, max_hull_distance: float) -> str:
    summary = answer.summary
    counts = (
        f"Of {summary.total:,} cells, {summary.failed:,} failed, {summary.stable:,} are within "
        f"{max_hull_distance:g} eV/atom of the hull, and {summary.unique:,} are unique."
    )
    if summary.new is None:
        return f"{counts} To learn which are new, run `hullcast references fetch`."
    return (
        f"{counts} {summary.new:,} are new by formula and space group, since the public list has "
        f"no cells. {summary.stable_unique_new:,} are stable, unique and new."
    )
