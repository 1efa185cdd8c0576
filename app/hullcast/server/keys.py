"""The optional API key, which is checked before a request's body is read."""

import secrets
from typing import Any

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hullcast.server.errors import problem_reply

HEADER = "X-API-Key"
STATIC_FILES = "/static-offline-docs"

# Probes have no key, and Swagger UI must load before it can ask for one.
_OPEN_PATHS = frozenset({"/", "/docs", "/openapi.json", "/health/live", "/health/ready"})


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
        if scope["type"] != "http" or self._may_pass(scope):
            await self._app(scope, receive, send)
        else:
            detail = f"This service needs its key, in the header {HEADER}."
            reply = problem_reply(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
            await reply(scope, receive, send)

    def _may_pass(self, scope: Scope) -> bool:
        if scope["path"] in _OPEN_PATHS or scope["path"].startswith(f"{STATIC_FILES}/"):
            return True
        headers = Headers(scope=scope)
        # Prometheus and most HTTP clients have a setting for a bearer token.
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = headers.get(HEADER) or (token if scheme.lower() == "bearer" else "")
        return secrets.compare_digest(offered.encode(), self._key)
