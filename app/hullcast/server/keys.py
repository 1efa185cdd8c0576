"""The optional API key, which is checked before a request's body is read."""

import secrets
from typing import Any

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hullcast.server.errors import problem_reply
from hullcast.server.page import PAGE_FILES

HEADER = "X-API-Key"
STATIC_FILES = "/static-offline-docs"

# Probes have no key, and the two pages must load before they can ask for one.
_OPEN_PATHS = frozenset({"/", "/docs", "/openapi.json", "/health/live", "/health/ready"})
_OPEN_FOLDERS = (f"{STATIC_FILES}/", f"{PAGE_FILES}/")
_LACKS_KEY = "hullcast.lacks_key"


def may_know(scope: Scope) -> bool:
    """Whether the request has the key, or needs none."""
    return not scope.get(_LACKS_KEY)


def require_key(app: FastAPI, key: str) -> None:
    app.add_middleware(_RequireKey, key=key)
    describe = app.openapi

    def describe_with_key() -> dict[str, Any]:
        schema = describe()
        scheme = {"type": "apiKey", "in": "header", "name": HEADER}
        schema["components"]["securitySchemes"] = {"key": scheme}
        for path in schema["paths"].keys() - _OPEN_PATHS:
            for operation in schema["paths"][path].values():
                operation["security"] = [{"key": []}]
        return schema

    app.openapi = describe_with_key  # type: ignore[method-assign]


class _RequireKey:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[_LACKS_KEY] = scope["type"] == "http" and not self._has_key(scope)
        if (
            may_know(scope)
            or scope["path"] in _OPEN_PATHS
            or scope["path"].startswith(_OPEN_FOLDERS)
        ):
            await self._app(scope, receive, send)
        else:
            detail = f"This service needs its key, in the header {HEADER}."
            reply = problem_reply(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
            await reply(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        # Prometheus and most HTTP clients have a setting for a bearer token.
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = headers.get(HEADER) or (token if scheme.lower() == "bearer" else "")
        return secrets.compare_digest(offered.encode(), self._key)
