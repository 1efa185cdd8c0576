"""Request bodies, read only as far as the limits allow."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from hullcast.core.errors import InputError, check_limit
from hullcast.core.limits import REQUEST_BYTES, REQUEST_MATERIALS
from hullcast.io.items import check_material_count

# Far more objects, lists and fields than a full batch has. Parsed, 50 MB of them take gigabytes.
_MOST_JSON_PARTS = 50 * REQUEST_MATERIALS


class LimitedRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes, None]:
        declared = self.headers.get("content-length", "")
        _check_size(int(declared) if declared.isdecimal() else 0)
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            _check_size(size)
            self.state.body_bytes = size
            yield chunk

    async def json(self) -> Any:
        body = await self.body()
        parts = sum(body.count(mark) for mark in (b"{", b"[", b'",', b'":'))
        if parts > _MOST_JSON_PARTS:
            detail = (
                f"The request holds far more than the limit of {REQUEST_MATERIALS:,} materials."
            )
            raise InputError("too_large", detail)
        return await super().json()

    async def form(self, **_: Any) -> Any:  # type: ignore[override]
        try:
            return await super().form(max_files=REQUEST_MATERIALS)
        except HTTPException as error:
            if "Too many files" in error.detail:
                check_material_count(REQUEST_MATERIALS + 1)
            raise


class LimitedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def limited(request: Request) -> Response:
            return await handle(LimitedRequest(request.scope, request.receive))

        return limited


def _check_size(size: int) -> None:
    check_limit(size, REQUEST_BYTES, "The request", "bytes or more", "Send it in parts.")
