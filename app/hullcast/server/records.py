"""Gives each request an id, a log line and its place in the metrics."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hullcast.logs import REQUEST_ID, log_fault
from hullcast.metrics import REQUEST_SECONDS, REQUESTS
from hullcast.server.errors import problem_reply

logger = logging.getLogger(__name__)

_PLAIN_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_METHODS = frozenset(HTTPMethod)


class RecordRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start = time.perf_counter()
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _PLAIN_ID.fullmatch(given) else secrets.token_hex(8)
        token = REQUEST_ID.set(request_id)
        status = None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
                # Counted before the reply leaves, so that its reader finds it in /metrics.
                _record(scope, status, time.perf_counter() - start)
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            log_fault(logger, error)
            if status is None:
                detail = f"hullcast failed. The server's log has the cause, under {request_id}."
                await problem_reply(500, "internal_error", detail)(scope, receive, send_with_id)
        finally:
            REQUEST_ID.reset(token)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, since the path itself may name a chemical system.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(route).observe(seconds)
    logger.info("%s %s %d %.1f ms", method, route, status, 1000 * seconds)
