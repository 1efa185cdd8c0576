"""`hullcast triage`, which can run as a job too."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hullcast.cli.campaigns import Url, place_at
from hullcast.cli.operations import run, with_parameters_of
from hullcast.cli.output import show
from hullcast.cli.tables import printable
from hullcast.io.requests import TriageOptions, request_from
from hullcast.jobs.handle import TriageHandle
from hullcast.operations.catalogue import Operations
from hullcast.operations.declaration import operation_of

_TRIAGE = operation_of(Operations.triage)


@with_parameters_of(_TRIAGE)
def triage(
    structures: Annotated[
        list[Path] | None, typer.Argument(help="Structure files, tables, archives or folders.")
    ] = None,
    job: Annotated[bool, typer.Option("--job", help="As a job, which survives a kill.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with a job.")] = None,
    url: Url = None,
    **typed: Any,
) -> None:
    if bool(structures) == bool(resume):
        raise typer.BadParameter("Give either files or --resume.")
    if not (job or resume or url):
        return run(_TRIAGE, typed | {"structures": structures})
    with place_at(url) as place:
        if resume is None:
            options = request_from(TriageOptions, typed)
            started = place.submit_triage(structures or [], typed["known"] or [], options)
            resume = started.id
            again = f"hullcast triage --resume {resume}" + f" --url {url}" * bool(url)
            remark = f"{started.warning or ''} Started. If you stop waiting, go on with: {again}"
            typer.echo(printable(remark.lstrip()), err=True)
        handle = TriageHandle(place, resume).wait(progress=sys.stderr.isatty())
        found = handle.triage(only_survivors=not (typed["as_json"] or typed["as_csv"]))
    return show(found, _TRIAGE.report(found), typed)
