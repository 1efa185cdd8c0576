"""Every error, as an RFC 9457 problem."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hullcast.problems import ErrorCode, InputError
from hullcast.services.requests import invalid_request
from hullcast.services.results import Problem

MEDIA_TYPE = "application/problem+json"

_CONTENT = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    413: {"description": "Past a size limit", "content": _CONTENT},
    422: {"description": "Input that can't be used", "content": _CONTENT},
}


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def unusable_input(_: Request, error: InputError) -> Response:
        return _reply(error.status, error.code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def invalid_fields(request: Request, error: RequestValidationError) -> Response:
        return await unusable_input(request, invalid_request(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused_by_framework(request: Request, error: HTTPException) -> Response:
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, InputError):
            return await unusable_input(request, error.__cause__)
        if error.status_code == 400:
            return _reply(422, "invalid_request", f"The body can't be read. {error.detail}")
        detail = f"{error.detail}. /docs lists the routes and their methods."
        return _reply(error.status_code, "no_such_route", detail, error.headers)

    @app.exception_handler(Exception)
    async def fault(_: Request, __: Exception) -> Response:
        return _reply(500, "internal_error", "hullcast failed. The server's log has the cause.")


def _reply(
    status: int, code: ErrorCode, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(Problem.of(status, code, detail).model_dump_json(), status, headers, MEDIA_TYPE)
