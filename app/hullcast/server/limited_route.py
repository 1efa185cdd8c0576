"""Routes that limit their bodies, and stop working for a client that has left."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from hullcast.core.limits import JOB, REQUEST
from hullcast.server.bodies import LimitedRequest

# Quick requests are answered before anything watches them.
_WATCH_AFTER_SECONDS = 0.2
_CLIENT_LEFT = 499  # as nginx logs it


class LimitedRoute(APIRoute):
    limits = REQUEST

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, has_body = super().get_route_handler(), self.body_field is not None

        async def limited(given: Request) -> Response:
            request = LimitedRequest(given, self.limits)
            watch = _Watch(request, has_body)
            try:
                return await handle(request)
            except asyncio.CancelledError:
                if not watch.has_left:
                    raise
                watch.handler.uncancel()
                return Response(status_code=_CLIENT_LEFT)
            finally:
                watch.stop()
                request.release()

        return limited


class LargeRoute(LimitedRoute):
    limits = JOB


class _Watch:
    """Cancels the request's task when its client disconnects. The lanes then drop its work."""

    def __init__(self, request: LimitedRequest, has_body: bool) -> None:
        handler = asyncio.current_task()
        assert handler
        self.handler, self.has_left = handler, False
        self._request, self._has_body = request, has_body
        self._loop = asyncio.get_running_loop()
        self._pending: asyncio.Handle | asyncio.Task[None]
        self._pending = self._loop.call_later(_WATCH_AFTER_SECONDS, self._start)

    def stop(self) -> None:
        self._pending.cancel()

    def _start(self) -> None:
        self._pending = asyncio.create_task(self._await_leaving())

    async def _await_leaving(self) -> None:
        while self._has_body and not self._request.is_read:
            await asyncio.sleep(_WATCH_AFTER_SECONDS)
        while (await self._request.receive())["type"] != "http.disconnect":
            pass
        self.has_left = True
        self.handler.cancel()
