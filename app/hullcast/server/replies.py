"""Results in the format that was asked for: by `format`, or else by a plain Accept header."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query, Request, Response
from pydantic import BaseModel

from hullcast.discovery.bundles import Bundle, file_stem
from hullcast.discovery.triage import Triage
from hullcast.plotting.figures import ImageFormat
from hullcast.prediction.results import Results, RowResult

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "zip": "application/zip",
    "png": "image/png",
    "svg": "image/svg+xml",
}
FORMAT = Query(alias="format", description="By default, the media type that is accepted")

FormatT = TypeVar("FormatT", bound=str)
TableFormat = Annotated[Literal["json", "csv"] | None, FORMAT]
BundleFormat = Annotated[Literal["json", "csv", "zip"] | None, FORMAT]
PlotFormat = Annotated[Literal["json", "png", "svg"] | None, FORMAT]


def also_as(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI schema."""
    return {200: {"content": {_MEDIA_TYPES[name]: {} for name in formats}}}


def chosen_format(
    request: Request, given: FormatT | None, default: FormatT, *others: FormatT
) -> FormatT:
    """A list of media types, as browsers send, counts as no choice."""
    accepted = request.headers.get("accept")
    return given or next((name for name in others if _MEDIA_TYPES[name] == accepted), default)


def json_reply(result: BaseModel, status: int = 200, *, with_columns: bool = False) -> Response:
    """Lets a lane write the JSON, which FastAPI would check again and write on the event loop."""
    if with_columns and isinstance(result, Triage):
        rest = result.model_dump(mode="json", exclude={"results"})
        text = Results(result.results).to_json(with_columns=True, **rest)
    else:
        text = result.model_dump_json()
    return Response(text, status, media_type="application/json")


def started_reply(request: Request, job: BaseModel, job_id: str) -> Response:
    reply = json_reply(job, 202)
    reply.headers["Location"] = f"{request.scope['root_path']}/jobs/{job_id}"
    return reply


def csv_reply(results: Iterable[RowResult], name: str) -> Response:
    reply = _file_reply(Results(results).to_csv().encode(), name, "csv", "attachment")
    if isinstance(results, Results) and results.passed_over:
        reply.headers["Hullcast-Passed-Over"] = str(len(results.passed_over))
    return reply


def zip_reply(bundle: Bundle) -> Response:
    return _file_reply(bundle.to_zip(), bundle.name, "zip", "attachment")


def image_reply(image: bytes, name: str, image_format: ImageFormat) -> Response:
    return _file_reply(image, name, image_format, "inline")


def _file_reply(content: bytes, name: str, suffix: str, disposition: str) -> Response:
    headers = {"Content-Disposition": f'{disposition}; filename="{file_stem(name)}.{suffix}"'}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[suffix])
