"""Results in the format that was asked for: by `format`, or else by a plain Accept header."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response

from hullcast.discovery.bundles import file_stem

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "zip": "application/zip",
    "png": "image/png",
    "svg": "image/svg+xml",
}
FORMAT = Query(alias="format", description="By default, the media type that is accepted")

ColumnsFlag = Annotated[bool, Query(description="Adds a table's own cells to each result in JSON")]


def format_parameter(formats: Sequence[str]) -> Any:
    return Annotated[Literal[*formats] | None, FORMAT]


def also_as(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI schema."""
    return {200: {"content": {_MEDIA_TYPES[name]: {} for name in formats if name != "json"}}}


def chosen_format(request: Request, given: str | None, formats: Sequence[str]) -> str:
    """The first is the default. A list of media types, as browsers send, counts as no choice."""
    accepted = request.headers.get("accept")
    return given or next((name for name in formats if _MEDIA_TYPES[name] == accepted), formats[0])


def reply(
    result: Any,
    wanted: str = "json",
    draw: Callable[..., bytes] | None = None,
    *,
    with_columns: bool = False,
) -> Response:
    """A lane calls this, since FastAPI would check the result again, and on the event loop."""
    if wanted == "json":
        return Response(result.to_json(with_columns=with_columns), media_type=_MEDIA_TYPES[wanted])
    name, disposition, headers = result.file_name, "attachment", {}
    if wanted == "csv":
        content = result.to_csv().encode()
        if passed_over := getattr(result, "passed_over", ()):
            headers["Hullcast-Passed-Over"] = str(len(passed_over))
    elif wanted == "zip":
        bundle = result.bundle()
        name, content = bundle.name, bundle.to_zip()
    else:
        assert draw
        disposition, content = "inline", draw(result, wanted)
    headers["Content-Disposition"] = f'{disposition}; filename="{file_stem(name)}.{wanted}"'
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[wanted])
