"""Every error, as an RFC 9457 problem."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hullcast.core.errors import OUT_OF_MEMORY, ErrorCode, InputError, UnavailableError
from hullcast.io.requests import invalid_request
from hullcast.prediction.results import Problem
from hullcast.storage.database import DatabaseError

MEDIA_TYPE = "application/problem+json"

logger = logging.getLogger(__name__)


def problem_response(description: str) -> dict[str, Any]:
    """For the OpenAPI schema."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {"description": description, "content": content}


PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    413: problem_response("Past a size limit"),
    422: problem_response("Input that can't be used"),
    503: problem_response("Busy, or without its database. See the header Retry-After"),
}


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def unusable_input(_: Request, error: InputError) -> Response:
        return problem_reply(None, error.code, error.detail)

    @app.exception_handler(RequestValidationError)
    async def invalid_fields(request: Request, error: RequestValidationError) -> Response:
        return await unusable_input(request, invalid_request(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused_by_framework(request: Request, error: HTTPException) -> Response:
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, InputError):
            return await unusable_input(request, error.__cause__)
        if isinstance(error.__cause__, UnavailableError):
            return await unavailable(request, error.__cause__)
        if error.status_code == 400:
            return problem_reply(422, "invalid_request", f"The body can't be read. {error.detail}")
        detail = f"{error.detail}. /docs lists the routes and their methods."
        return problem_reply(error.status_code, "no_such_route", detail, error.headers)

    @app.exception_handler(UnavailableError)
    async def unavailable(_: Request, error: UnavailableError) -> Response:
        return problem_reply(503, error.code, str(error), {"Retry-After": str(error.retry_seconds)})

    @app.exception_handler(MemoryError)
    async def without_memory(request: Request, _: MemoryError) -> Response:
        logger.warning("%s", OUT_OF_MEMORY)
        return await unavailable(request, UnavailableError("out_of_memory", OUT_OF_MEMORY, 30))

    @app.exception_handler(DatabaseError)
    async def without_database(request: Request, error: DatabaseError) -> Response:
        logger.warning("%s", error)
        detail = error.cause
        return await unavailable(request, UnavailableError("database_unavailable", detail, 10))


def problem_reply(
    status: int | None, code: ErrorCode, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    """With no `status`, the one that goes with the code."""
    problem = Problem.of(code, detail, status)
    if code == "request_timeout":
        headers = {"Connection": "close"}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)
